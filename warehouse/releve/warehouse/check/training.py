"""Checks of how an experiment trains, and an estimate of the work."""

import fnmatch

from releve.sql import query
from releve.udfs.compound.mixing import MOST_PARTS
from releve.warehouse.check.findings import Findings
from releve.warehouse.errors import StudyError, counted, did_you_mean, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.modelling.blending import feature_sets
from releve.warehouse.modelling.budget import BUDGETS, is_tuned
from releve.warehouse.modelling.cleaning import Cleaner
from releve.warehouse.steps.objects import objects_in_year


def check(findings: Findings, experiment: Experiment) -> None:
    study, settings = experiment.study, experiment.settings
    if settings.unit == "object" and not settings.objects.are_delineated:
        from releve.warehouse.units.drawn import no_polygons

        if given := settings.objects.polygons:
            study.inputs.digest(given.path)
        elif not (study.labels.objects.area > 0).any():
            raise no_polygons(experiment)
    _require_prerequisites(experiment)
    for group, patterns in settings.training.optional_features.items():
        if not any(fnmatch.filter(experiment.feature_names, pattern) for pattern in patterns):
            findings.notes.append(
                f"optional_features.{group} under {experiment.section} is {listing(patterns)}, which matches none of "
                f"{listing(experiment.feature_names, 12)}, and so does nothing."
            )
    classes, training, validation = _classes_by_year(experiment), settings.training, study.settings.validation
    years = sum(len(own) > 1 for own in classes.values()) or len(classes) if training.model_per_year else 1
    is_blend, budget = training.combine == "blend", BUDGETS[training.budget]
    per_fit = years * (1 if is_blend else len(settings.learners))
    models = per_fit * (validation.repeats if training.vote_across_repeats else 1)
    for key in ("accept_votes", "min_votes"):
        if (votes := getattr(settings.decision, key)) and votes > models:
            raise StudyError(
                f"{key} is {votes} under {experiment.section}, which has {counted(models, 'model')}. Lower it."
            )
    is_ranked = per_fit > 1 and not (is_blend or training.vote_across_repeats)
    searched = [(name, grid) for name, grid in settings.learners.items() if is_ranked or is_tuned(grid)]
    fits = per_fit * (MOST_PARTS if is_blend else 1) + years * sum(budget.fits_to_tune(*own) for own in searched)
    if is_blend or training.calibrate:
        sets = feature_sets(experiment.feature_names, training.optional_features)
        fits += years * budget.inner_folds * len(settings.learners) * len(sets)
    if training.selection == "vsurf":
        fits += budget.selection.fits(len(experiment.feature_names))
    fits *= validation.folds * validation.repeats + (not training.vote_across_repeats) + settings.analysis.random_split
    findings.say(
        f"  {'chooses among' if is_blend else 'trains'} {listing(settings.learners)} on {listing(sorted(classes))}: "
        f"{counted(models, 'model')}, up to {fits:,} fits with validation"
    )


def _require_prerequisites(experiment: Experiment) -> None:
    """What some choices need from elsewhere in the study."""
    study, training, section = experiment.study, experiment.settings.training, experiment.section
    if Cleaner(experiment).is_used and training.vote_across_repeats:
        raise StudyError(
            f"{section} has both vote_across_repeats and [cleaning]. Each sample is then tested by other "
            "models than its neighbours, so the accuracy of the cleaned map could not be measured. Remove one."
        )
    if training.vote_across_repeats and study.settings.validation.repeats < 2:
        raise StudyError(
            f"vote_across_repeats under {section} needs several repeats. Set repeats = 10 and folds = 2 under "
            "[validation]."
        )
    if training.hierarchy and not study.settings.parents:
        raise StudyError(
            f"hierarchy under {section} needs classes with a parent. Give them one under [legend], such as "
            '"dense forest" = { parent = "vegetation" }, or set hierarchy = false.'
        )
    if experiment.sees_images and experiment.settings.decision.needs_landscape:
        raise StudyError(f'distance_from = "map" under {section} needs learners of features. Use "samples".')


def _classes_by_year(experiment: Experiment) -> dict[int, set[str]]:
    """Those that can train, of which there must be two."""
    study, wanted = experiment.study, experiment.settings.classes
    known = sorted(set(study.labels.objects["class"]))
    for name in set(wanted or ()) - set(known):
        hint = did_you_mean(name, known) or f" The classes are {listing(known)}."
        raise StudyError(f'classes under {experiment.section} names "{name}", which no label has.{hint}')
    classes: dict[int, set[str]] = {}
    with study.cursor() as db:
        db.register("objects", study.labels.as_arrow())
        for partition in experiment.sampled_partitions:
            held = objects_in_year(db, study, partition)
            found = {name for (name,) in held.filter("is_on_imagery and not is_test_only").unique("class").fetchall()}
            if partition.year in experiment.train_years and (usable := found & set(wanted or known)):
                classes.setdefault(partition.year, set()).update(usable)
        (period,) = db.sql(query("labelled_period")).fetchall()[0]
    if len(names := set().union(*classes.values())) < 2:
        raise StudyError(
            f"{experiment.section} trains on {listing(experiment.train_years)}, when the labels have "
            f"{f'a single class, {names.pop()}' if names else 'nothing'}. They hold for {period}. To use them with "
            "another year's imagery, give that year under [[labels]], and remove any date_column or year_column."
        )
    return classes
