"""A frozen backbone's outputs, kept by content: every fold and level of a hierarchy trains on the same patches."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from releve.udfs.networks.augmentation import View, content

if TYPE_CHECKING:
    from releve.udfs.networks.backbone import Backbone

MOST_NUMBERS = 2**26
"""256 MB, or 170,000 views of the default backbone. The oldest make room."""
_CHUNK = 32

Key = tuple[bytes, bytes, View]
_known: dict[Key, NDArray[np.float32]] = {}
# Fits in other threads wait and then find the same patches done.
_learning = threading.Lock()


def embeddings(backbone: "Backbone", images: NDArray, views: Sequence[tuple[int, View]], threads: int) -> NDArray:
    """A row for each view, which is given with the position of its image."""
    contents = [content(image) for image in images]
    keys = [(backbone.digest, contents[row], view) for row, view in views]
    with _learning:
        found = {key: _known[key] for key in keys if key in _known}
        lacking = list({key: view for key, view in zip(keys, views, strict=True) if key not in found}.items())

        def embed(start: int) -> NDArray:
            return backbone.embed(
                np.stack([view.of(images[row]) for _, (row, view) in lacking[start : start + _CHUNK]])
            )

        with ThreadPoolExecutor(threads) as pool:
            outputs = (row.copy() for chunk in pool.map(embed, range(0, len(lacking), _CHUNK)) for row in chunk)
            found.update(zip((key for key, _ in lacking), outputs, strict=True))
        _known.update(found)
        held = sum(map(len, _known.values()))
        for key in list(_known):
            if held > MOST_NUMBERS:
                held -= len(_known.pop(key))
    return np.stack([found[key] for key in keys])


def recalled(backbone: "Backbone", images: NDArray) -> NDArray[np.float32]:
    """For scoring. It keeps nothing, so that a map's memory does not grow."""
    known = [_known.get((backbone.digest, content(image), View())) for image in images]
    fresh = iter(backbone.embed(images[np.array([own is None for own in known], bool)]))
    return np.array([next(fresh) if own is None else own for own in known], np.float32).reshape(-1, backbone.width)
