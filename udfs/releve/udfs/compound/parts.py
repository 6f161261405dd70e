"""Storing several models in one set of arrays."""

from collections.abc import Callable, Iterable, Mapping

from numpy.typing import NDArray

from releve.udfs.model import Model

Loader = Callable[[str, Mapping[str, NDArray]], Model]
"""Takes a learner's name and a model's arrays."""


def pack(models: Iterable[Model]) -> dict[str, NDArray]:
    return {f"{number}/{name}": array for number, own in enumerate(models) for name, array in own.to_arrays().items()}


def unpack(arrays: Mapping[str, NDArray], learner_names: Iterable[str], load: Loader) -> list[Model]:
    def of_part(prefix: str) -> dict[str, NDArray]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    return [load(name, of_part(f"{number}/")) for number, name in enumerate(learner_names)]
