"""Every figure, by the section of the report and the table that it is drawn from. Dagster's pages show the same."""

from collections.abc import Callable, Collection, Iterator, Mapping

from releve.warehouse.report.figure import Figure
from releve.warehouse.report.figures import accuracy, areas, change, comparisons, ecology, features, reference, spectra
from releve.warehouse.report.subject import Subject

Draw = Callable[[Subject], Iterator[Figure]]
SECTIONS: Mapping[str, Mapping[str, Draw]] = {
    "Areas": {
        "area_estimates": reference.area_estimates,
        "class_areas": areas.class_areas,
        "unclassified_areas": areas.unclassified_areas,
        "class_shares": areas.class_shares,
    },
    "Change": {"area_change": change.area_change, "transitions": change.transitions},
    "Accuracy": {
        "class_accuracy": accuracy.class_accuracy,
        "accuracy": accuracy.overall_accuracy,
        "accuracy_by_year": accuracy.accuracy_by_year,
        "accuracy_by_coverage": accuracy.accuracy_by_coverage,
        "inapplicable_areas": accuracy.inapplicable_areas,
        "accuracy_estimates": reference.accuracy_estimates,
        "agreement": reference.agreement,
        "disagreement": reference.disagreement,
        "correction_rounds": reference.correction_rounds,
    },
    "Ecology": {
        "diversity": ecology.diversity,
        "abundance": ecology.abundance,
        "abundance_differences": ecology.abundance_differences,
        "elevation_areas": ecology.elevation_areas,
        "forest_limit_shifts": ecology.forest_limit_shifts,
        "forest_limits": ecology.forest_limits,
        "habitat_indicators": ecology.habitat_indicators,
    },
    "Features": {
        "class_spectra": spectra.class_spectra,
        "importance": features.importance,
        "selected_features": features.selected_features,
        "separating_features": features.separating_features,
        "separability": features.separability,
        "best_subsets": features.best_subsets,
        "accuracy_curve": features.accuracy_curve,
    },
    "Comparisons": {"comparisons": comparisons.comparisons, "model_choice": comparisons.model_choice},
}


def figures_of(subject: Subject, section: str, tables: Collection[str] | None = None) -> list[Figure]:
    """By default, from all the tables that the study has."""
    return [
        figure
        for table, draw in SECTIONS[section].items()
        if table in (subject.results if tables is None else tables)
        for figure in draw(subject)
    ]
