"""Named arrays in a file that holds no code: NumPy's without pickles, or safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SAFETENSORS = ".safetensors"


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    if path.suffix == SAFETENSORS:
        from safetensors.numpy import save

        path.write_bytes(save({name: np.asarray(array, order="C") for name, array in arrays.items()}))
    else:
        np.savez(path, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, NDArray]:
    if path.suffix == SAFETENSORS:
        from safetensors.numpy import load_file

        return load_file(path)
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)
