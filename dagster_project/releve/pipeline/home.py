"""Dagster's own folder within a study, which `releve run` and `releve ui` share."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from releve.warehouse.storage.layout import WORKING

STUDY_VARIABLE = "RELEVE_STUDY"
_SETTINGS = """\
telemetry: {enabled: false}
nux: {enabled: false}
# Each run already uses every core.
concurrency:
  runs: {max_concurrent_runs: 2}
# Steps print nothing, and capturing that would start two processes for each run.
compute_logs: {module: dagster._core.storage.noop_compute_log_manager, class: NoOpComputeLogManager}
"""


def dagster_home(root: Path) -> Path:
    """Settings that an operator has edited are kept."""
    home = root / WORKING / "dagster"
    home.mkdir(parents=True, exist_ok=True)
    if not (home / "dagster.yaml").exists():
        (home / "dagster.yaml").write_text(_SETTINGS)
    return home


def serve_ui(root: Path, port: int) -> NoReturn:
    """Become the web server and daemon. They have no login, so they listen on loopback only."""
    home = dagster_home(root)
    environment = {
        STUDY_VARIABLE: str(root),
        "DAGSTER_HOME": str(home),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "PYTHONWARNINGS": "ignore:Function `dev_command`",
    }
    command = ["-m", "dagster", "dev", "--host", "127.0.0.1", "--port", str(port), "--log-level", "warning"]
    # Dagster imports from its working directory and reads a .env there, and a study may be someone else's.
    os.chdir(sys.prefix)
    os.execve(
        sys.executable,
        [sys.executable, "-P", *command, "-m", "releve.pipeline.definitions"],
        os.environ | environment,
    )
