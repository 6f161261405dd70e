"""How the bands of a simulated sensor respond to each wavelength."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.imagery.band_names import name_from
from releve.warehouse.imagery.products import known_products
from releve.warehouse.imagery.scene import Band
from releve.warehouse.imagery.side_tables import read_response_table
from releve.warehouse.imagery.spectrum import centres_nm
from releve.warehouse.inputs import InputFiles

_SHORT_NAMES = {"sentinel2": "sentinel2_l2a", "landsat": "landsat8_9", "modis": "mod09a1"}
_LEAST_COVERED = 0.9  # of a band's response
_STEP_NM = 0.25


class Response(NamedTuple):
    """A curve, straight between its points."""

    wavelengths_nm: Sequence[float]
    heights: Sequence[float]

    @classmethod
    def gaussian(cls, centre_nm: float, width_nm: float) -> "Response":
        """The width is the full one, at half the maximum."""
        widths = np.linspace(-1.5, 1.5, 121)
        return cls((centre_nm + width_nm * widths).tolist(), np.exp(-4 * math.log(2) * widths**2).tolist())

    @property
    def centre_nm(self) -> float:
        wavelengths, heights = self._finely()
        return round(float(np.average(wavelengths, weights=heights)), 1)

    def weights(self, runs: Sequence[Sequence[Band]]) -> dict[str, float]:
        """The response's mean over a spectrum that is straight between its bands. Empty if it has too little of it."""
        wavelengths, heights = self._finely()
        shares: dict[str, float] = {}
        for run in (run for run in runs if len(run) > 1):
            centres = centres_nm(run)
            # The outermost bands reach half a step beyond their centres.
            first, last = 1.5 * centres[[0, -1]] - 0.5 * centres[[1, -2]]
            inside = (wavelengths >= first) & (wavelengths <= last) & (heights > 0)
            positions = np.interp(wavelengths[inside], centres, np.arange(len(run)))
            below = np.minimum(positions.astype(int), len(run) - 2)
            above = (positions - below) * heights[inside]
            sums = np.bincount(below, heights[inside] - above, len(run)) + np.bincount(below + 1, above, len(run))
            shares |= {band.name: share for band, share in zip(run, sums.tolist(), strict=True) if share > 0}
        total = sum(shares.values())
        return (
            {name: share / total for name, share in shares.items()} if total >= _LEAST_COVERED * heights.sum() else {}
        )

    def _finely(self) -> tuple[np.ndarray, np.ndarray]:
        first, last = self.wavelengths_nm[0], self.wavelengths_nm[-1]
        wavelengths = np.linspace(first, last, math.ceil((last - first) / _STEP_NM) + 1)
        return wavelengths, np.interp(wavelengths, self.wavelengths_nm, self.heights)


def read_responses(
    given: str | Mapping[str, tuple[float, float]], inputs: InputFiles, section: str
) -> dict[str, Response]:
    """By band name, from a product, a table or centres and widths."""
    if not isinstance(given, str):
        if small := [name for name, (centre, width) in given.items() if centre < 100 or width >= centre]:
            raise StudyError(
                f"{small[0]} in response under {section} must be [centre, width] in nanometres, such as [665, 31]."
            )
        return {name: Response.gaussian(*band) for name, band in given.items()}
    products = known_products(inputs.root)
    if product := products.get(given) or products.get(_SHORT_NAMES.get(given, "")):
        bands = {name: (one.wavelength_nm, one.width_nm) for name, one in product.bands.items()}
        if not (found := {name: Response.gaussian(at, wide) for name, (at, wide) in bands.items() if at and wide}):
            raise StudyError(f"No band of the product {given} has wavelength_nm and width_nm. Add them to its file.")
        return found
    if "." not in given:
        names = [*_SHORT_NAMES, *products]
        raise StudyError(
            f'response = "{given}" under {section} is not known.{did_you_mean(given, names)} Give one of '
            f"{listing(names)}, or the path of a table."
        )
    table = read_response_table(given, inputs)
    found = {name_from(name): Response.gaussian(*band) for name, band in table["widths"].items()}
    found |= {name_from(name): Response(*curve) for name, curve in table["curves"].items()}
    if len(found) < len(table["widths"]) + len(table["curves"]):
        raise StudyError(f"{given} has two bands whose names differ only in case or punctuation. Rename one.")
    return found
