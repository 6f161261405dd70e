"""Dagster's own folder within a study, which `releve run` and `releve ui` share."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from releve.warehouse.errors import StudyError
from releve.warehouse.storage.layout import WORKING, replacing

STUDY_VARIABLE = "RELEVE_STUDY"
HOME_VARIABLE = "RELEVE_DAGSTER_HOME"
UI_VARIABLE = "RELEVE_UI"
LOOPBACK = "127.0.0.1"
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
    """Dagster's settings can name any Python class to run, so those that come with a study are never used."""
    if chosen := os.environ.get(HOME_VARIABLE):
        if not (Path(chosen) / "dagster.yaml").is_file():
            raise StudyError(f"{HOME_VARIABLE} is {chosen}, which has no dagster.yaml. Put one there, or unset it.")
        return Path(chosen).resolve()
    settings = root / WORKING / "dagster" / "dagster.yaml"
    if settings.exists() and settings.read_bytes() != _SETTINGS.encode():
        kept = settings.replace(settings.with_name("dagster.ignored.yaml"))
        print(
            f"Note: edits to {settings} are not used, and are now in {kept.name}. To give Dagster settings of your "
            f"own, put them in a folder outside the study and name it in {HOME_VARIABLE}.",
            file=sys.stderr,
        )
    if not settings.exists():
        with replacing(settings) as draft:
            draft.write_bytes(_SETTINGS.encode())
    return settings.parent


def ui_address(host: str, port: int) -> str:
    own = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://[{own}]:{port}" if ":" in own else f"http://{own}:{port}"


def serve_ui(root: Path, host: str, port: int) -> NoReturn:
    """Become the web server and daemon."""
    environment = {
        STUDY_VARIABLE: str(root),
        UI_VARIABLE: ui_address(host, port),
        "DAGSTER_HOME": str(dagster_home(root)),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        # A look at the inputs reads each new scene whole.
        "DAGSTER_GRPC_TIMEOUT_SECONDS": os.environ.get("DAGSTER_GRPC_TIMEOUT_SECONDS", "1800"),
        "PYTHONWARNINGS": "ignore:Function `dev_command`",
    }
    command = ["-m", "dagster", "dev", "--host", host, "--port", str(port), "--log-level", "warning"]
    # Dagster imports from its working directory and reads a .env there, and a study may be someone else's.
    os.chdir(sys.prefix)
    os.execve(
        sys.executable,
        [sys.executable, "-P", *command, "-m", "releve.pipeline.definitions"],
        os.environ | environment,
    )
