"""The command line."""

import atexit
import gc
import sys

import typer

from releve.pipeline.commands import analysing, interpreting, operating, running, starting
from releve.warehouse.errors import StudyError

app = typer.Typer(
    help="Vegetation maps, held-out accuracy and area change from imagery and field labels.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for part in (starting, running, operating, analysing, interpreting):
    app.add_typer(part.app)


def spare_garbage_collection() -> None:
    """Python would spend a second on searching the loaded libraries for garbage, and one on taking them apart."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def main() -> None:
    spare_garbage_collection()
    try:
        app(prog_name="releve")
    except StudyError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"Error: {error}. Check the path, its permissions and the free space.", file=sys.stderr)
        sys.exit(2)
