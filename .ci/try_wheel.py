"""Run by .ci/wheel, in a folder where the wheel is installed. The argument is the checkout."""

import sys
from pathlib import Path

import dagster as dg

import releve
from releve.pipeline.cli import app
from releve.pipeline.definitions import study_definitions
from studies import rows, small_study

checkout, installed = Path(sys.argv[1]), Path("installed/releve").resolve()
assert [Path(path).resolve() for path in releve.__path__] == [installed], f"Also importing from {releve.__path__}"

sources = [
    path.relative_to(root)
    for root in checkout.glob("*/releve")
    for path in root.rglob("*.*")
    if "__pycache__" not in path.parts and not path.name.startswith(".")
]
missing = [str(path) for path in sources if not (installed / path).is_file()]
assert sources and not missing, f"The wheel lacks {missing}"
assert (installed.parent / "bin" / "releve").is_file(), "The wheel has no command"

# A discriminant has no kernel to compile.
study = small_study(Path("study").resolve(), main__learners={"lda": {}})
assert not app(["run", str(study)], standalone_mode=False), "The run failed"
assert rows(study, "select count(distinct class) from map") == [(3,)]
assert "beech" in (study / "out" / "report.html").read_text(encoding="utf-8")
dg.Definitions.validate_loadable(study_definitions(study))
print(f"The wheel holds all {len(sources)} files, runs a study to its report, and loads in Dagster.")
