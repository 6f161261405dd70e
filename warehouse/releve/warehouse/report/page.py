"""Putting the report together."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

from markupsafe import Markup

from releve.warehouse.export.results import Results
from releve.warehouse.report.figures import SECTIONS, figures_of
from releve.warehouse.report.findings import cards, findings
from releve.warehouse.report.methods import changed_settings, methods
from releve.warehouse.report.problems import notes_of, problem_figures
from releve.warehouse.report.rendering import render
from releve.warehouse.report.subject import Subject
from releve.warehouse.report.viewer import Viewer
from releve.warehouse.report.words import span
from releve.warehouse.study import Study

_DEMO_NOTE = Path("simulated", "README.txt")


def write_report(path: Path, study: Study, results: Results, notice: str) -> None:
    """The maps must have been exported. A variant without a map appears only among the comparisons."""
    subjects = [Subject(results, name) for name, own in study.experiments.items() if own.is_mapped]
    viewer = Viewer(study, results).data([subject.name for subject in subjects])
    style, script = _inlined(["report.css"]), _inlined(["map.js", "controls.js"])
    page = render(
        "report.html",
        title=study.root.name,
        years=span(year for subject in subjects for year, _ in subject.areas),
        is_simulated=(study.root / _DEMO_NOTE).is_file(),
        notice=notice,
        experiments=[_experiment(study, subject) for subject in subjects],
        sections=SECTIONS,
        viewer=viewer,
        style=style,
        script=script,
        policy=(
            f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
            "base-uri 'none'; form-action 'none'"
        ),
    )
    path.write_bytes(page.encode())


def _experiment(study: Study, subject: Subject) -> dict[str, Any]:
    return {
        "name": subject.name,
        "cards": list(cards(subject)),
        "findings": list(findings(subject)),
        "figures": {section: figures_of(subject, section) for section in SECTIONS},
        "notes": notes_of(study, subject.name),
        "problems": list(problem_figures(subject)),
        "methods": methods(subject),
        "settings": changed_settings(subject),
    }


def _inlined(names: Sequence[str]) -> Markup:
    return Markup("\n".join((files(__package__) / "templates" / name).read_text(encoding="utf-8") for name in names))


def _digest(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
