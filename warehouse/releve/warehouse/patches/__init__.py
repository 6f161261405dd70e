"""Square pieces of the image as the unit. Each is one cell of the experiment's grid."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from releve.warehouse.experiment import Experiment


def reader_of(experiment: "Experiment", wanted: Sequence[str], pixel_reader: Callable[[Sequence[str]], Any]) -> Any:
    return pixel_reader(wanted)
