"""Square pieces of the image as the unit. Each is one cell of the experiment's grid."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from releve.udfs.networks import NetworkError
from releve.warehouse.errors import StudyError

if TYPE_CHECKING:
    from releve.warehouse.experiment import Experiment


def reader_of(experiment: "Experiment", wanted: Sequence[str], pixel_reader: Callable[[Sequence[str]], Any]) -> Any:
    """Of these features, for the cells of the experiment's grid."""
    if experiment.settings.unit != "patch":
        return pixel_reader(wanted)
    from releve.warehouse.patches.reader import PatchReader

    return PatchReader(experiment, wanted, pixel_reader)


@contextmanager
def network_errors() -> Iterator[None]:
    """What keeps a network from loading or training is for the user to put right."""
    try:
        yield
    except NetworkError as error:
        raise StudyError(str(error)) from None
