"""Imagery as pictures for a web page: under the report's maps, and on the contact sheet of a round."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import date
from io import BytesIO
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from releve.warehouse.grid import Window
from releve.warehouse.imagery.observations import Observations

_TRUE_COLOUR_NM = {"red": 645, "green": 555, "blue": 470}
_TOLERANCE_NM = 45
_EMPTY = (233, 237, 237)
"""As the background of the report's map."""


class ShownBands(NamedTuple):
    names: list[str]
    """Those shown as red, green and blue, or one in grey."""
    is_true_colour: bool = False

    def __str__(self) -> str:
        colours = "red, green and blue" if self.names[1:] else "grey"
        return "in true colour" if self.is_true_colour else f"{', '.join(self.names)} shown as {colours}"


def bands_to_show(wavelengths: Mapping[str, float | None]) -> ShownBands:
    """True colour where the sensor has it, else its last, middle and first band, else its first in grey."""
    chosen = []
    for colour, wanted in _TRUE_COLOUR_NM.items():
        gaps = {band: 0 if band == colour else abs((nm or 0) - wanted) for band, nm in wavelengths.items()}
        chosen += [band for band in sorted(gaps, key=gaps.__getitem__)[:1] if gaps[band] <= _TOLERANCE_NM]
    if len(set(chosen)) == 3:
        return ShownBands(chosen, is_true_colour=True)
    if len(wavelengths) < 3:
        return ShownBands(list(wavelengths)[:1])
    names = sorted(wavelengths, key=lambda band: wavelengths[band] or 0)
    return ShownBands([names[-1], names[len(names) // 2], names[0]])


def clearest_days(source: Observations, window: Window) -> list[date | None]:
    """All days, the clearest first. Among those that are about equal, the one nearest the middle of the series."""
    in_time = sorted(source.dates, key=lambda day: day or date.min)
    days = [day for _, day in sorted(enumerate(in_time), key=lambda own: abs(own[0] - len(in_time) // 2))]
    twentieths = {}
    for day in days if len(days) > 1 else ():
        twentieths[day] = round(20 * source.read(day, [], window).is_clear.mean())
        if twentieths[day] == 20:
            break
    # Days that were not looked at may be clear, so they come before those that are known to be overcast.
    return sorted(days, key=lambda day: -twentieths.get(day, 1))


def data_urls(images: Sequence[NDArray[np.float32]], bands: ShownBands, kind: str = "png") -> list[str]:
    """The images share one stretch, so that brightness means the same in all. They are overwritten, to save memory."""
    some = np.hstack([image.reshape(len(image), -1)[:, :: 1 + image.size // 50_000] for image in images])
    some = some[:, np.isfinite(some).all(axis=0)]
    limits = np.percentile(some, [1, 99], axis=1) if some.size else np.zeros((2, 1))
    low, high = limits.astype(np.float32)[:, :, None, None]
    # A photograph's bytes are made for the eye. Reflectance needs a curve, and each band's haze taken out.
    is_photograph = 2 < high.max() <= 255
    low = np.full_like(low, low.min() / 2) if is_photograph else low
    # True colours keep their balance. Other bands can differ in their units.
    span = 1.15 * ((high - low).max() if bands.is_true_colour else high - low)
    return [_data_url(image, low, np.where(span > 0, span, 1), 1 if is_photograph else 0.6, kind) for image in images]


def _data_url(image: NDArray[np.float32], low: NDArray, span: NDArray, gamma: float, kind: str) -> str:
    is_empty = np.isnan(image).any(axis=0)
    image -= low
    image /= span
    np.fmin(np.fmax(image, 0, out=image), 1, out=image)
    image **= np.float32(gamma)
    colours = np.empty((*is_empty.shape, 3), np.uint8)
    colours[:] = (image * 255).astype(np.uint8).transpose(1, 2, 0)
    colours[is_empty] = _EMPTY
    Image.fromarray(colours).save(file := BytesIO(), kind, quality=82, subsampling=0)
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"
