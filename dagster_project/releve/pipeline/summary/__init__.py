"""What `releve run` ends with: accuracy, areas, and where the files are. It reads what the report reads."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from releve.pipeline.summary import accuracy, areas
from releve.warehouse.export.folder import REPORT
from releve.warehouse.export.results import open_results
from releve.warehouse.report.subject import Subject
from releve.warehouse.storage.layout import CATALOG
from releve.warehouse.study import Study

_PARTS = {
    "model_choice": accuracy.print_choice,
    "accuracy": accuracy.print_accuracy,
    "inapplicable_areas": accuracy.print_applicability,
    "agreement": accuracy.print_agreement,
    "correction_rounds": accuracy.print_rounds,
    "class_areas": areas.print_areas,
    "area_estimates": areas.print_estimates,
    "diversity": areas.print_diversity,
    "forest_limit_shifts": areas.print_forest_limit,
}
"""Each is printed where the experiment has that table."""


def print_summary(study: Study, folder: Path, files: Sequence[Path], console: Console) -> None:
    shown = study.manifest.shown()
    with open_results(study) as results:
        for experiment, own in study.experiments.items():
            tables = {name for key, entry in shown.items() if key.startswith(f"{experiment}/") for name in entry.files}
            if own.is_mapped and tables & {"accuracy", "map"}:
                console.print(f"Experiment {experiment}", style="bold")
                tables -= {"accuracy", "model_choice"} if own.settings.trained else set()
                subject = Subject(results, experiment)
                for print_part in (own for table, own in _PARTS.items() if table in tables):
                    print_part(subject, console)
        accuracy.print_comparisons(results, study, console)
    maps = [path for path in files if path.suffix == ".tif" and path.parent.name == "maps"]
    if REPORT in files:
        console.print(f"Report:  {folder / REPORT}")
    if maps:
        console.print(f"Maps:    {folder / maps[0]}" + (f" and {len(maps) - 1} more" if maps[1:] else ""))
    console.print(f"Tables:  {folder / 'out' / 'tables'}\nCatalog: {folder / CATALOG}")
