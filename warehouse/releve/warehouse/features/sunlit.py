"""The sunlit-vegetation mask: its indices, their thresholds on one date, and the verdict over a series."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.sql.composites import Variable
from releve.udfs.otsu import threshold_of_high_mode
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.features.bands import SharedBands, UnsuppliedError
from releve.warehouse.features.index_files import known_indices
from releve.warehouse.features.states import NOT_SUNLIT_VEGETATION
from releve.warehouse.settings.spectra import SunlitSettings


class Rule(NamedTuple):
    reason: str
    side: int
    """1 where high values are masked, and -1 where low ones are."""
    limit: float
    """Sunlit, green vegetation does not lie beyond it, in reflectance from 0 to 1."""

    def masks(self, values: NDArray, threshold: float) -> NDArray[np.bool_]:
        return values > threshold if self.side > 0 else values < threshold


# The first that holds gives the reason. Water is dark, and would pass for built; bright soil would too.
RULES = {
    "ndwi": Rule("water", 1, 0.0),
    "mndwi": Rule("water", 1, 0.2),
    "shadow": Rule("shadow", -1, 0.055),
    "dbsi": Rule("bare", 1, 0.2),
    "nbai": Rule("built", 1, -0.85),
    "brba": Rule("built", 1, 0.7),
    "savi": Rule("bare", -1, 0.15),
    "ndvi": Rule("not_vegetation", -1, 0.35),
}
_NAGAO = "(B + G + 2 * R + 2 * N) / 6"


def mask_indices(settings: SunlitSettings, bands: SharedBands) -> dict[str, Variable]:
    formulas = {name: known_indices().get(name.upper(), _NAGAO) for name in RULES}
    named, found = {*(settings.indices or ()), *settings.thresholds}, {}
    for name in (name for name in RULES if name in named or not settings.indices):
        try:
            found[name] = bands.variable(name.upper(), formulas[name], {"L": 0.5})
        except UnsuppliedError:
            if name in named:
                raise
    if not found:
        raise StudyError(
            f"sunlit_vegetation under {bands.section} needs a near-infrared band beside red or green, but the bands "
            f"are {listing(bands.names)}. Name them red, nir and so on, or write a condition under masks."
        )
    judged = [band for name, own in found.items() if name not in settings.thresholds for _, band in own.bands]
    if raw := bands.unscaled(judged):
        raise StudyError(
            f"sunlit_vegetation under {bands.section} needs reflectance from 0 to 1, but {raw} Or fix the thresholds, "
            'as sunlit_vegetation = { indices = "ndvi", thresholds = { ndvi = 0.2 } }.'
        )
    return found


def find_thresholds(values: Mapping[str, NDArray], fixed: Mapping[Any, float]) -> Iterator[dict[str, Any]]:
    """A row for each index, from its values at some clear cells of one date. Each sees what those before it left."""
    is_left = np.ones(len(next(iter(values.values()))), bool)
    for name, own in values.items():
        rule, threshold, source = RULES[name], fixed.get(name), "fixed"
        if threshold is None:
            found = threshold_of_high_mode(rule.side * own[is_left], limit := rule.side * rule.limit)
            source = "left_alone" if found is None else "otsu" if found >= limit else "limit"
            threshold = None if found is None else rule.side * max(found, limit)
        is_masked = is_left & (threshold is not None and rule.masks(own, threshold))
        is_left &= ~is_masked
        share = np.count_nonzero(is_masked) / max(len(own), 1)
        yield {
            "index_name": name,
            "reason": rule.reason,
            "threshold": threshold,
            "source": source,
            "masked_share": share,
        }


def reasons_on_date(values: Mapping[str, NDArray], thresholds: Mapping[str, float]) -> NDArray[np.uint8]:
    """Each cell's position in `NOT_SUNLIT_VEGETATION`, from 1, or 0."""
    reasons = np.zeros(len(next(iter(values.values()))), np.uint8)
    for name in (name for name in reversed(list(values)) if name in thresholds):
        reasons[RULES[name].masks(values[name], thresholds[name])] = NOT_SUNLIT_VEGETATION.index(RULES[name].reason) + 1
    return reasons


def reasons_over_dates(on_dates: Iterable[NDArray], n_clear: NDArray) -> NDArray:
    """The commonest reason of a cell that is masked on most of its clear dates, or 0."""
    counts = np.zeros((len(NOT_SUNLIT_VEGETATION), len(n_clear)), np.int16)
    for reasons in on_dates:
        counts += reasons == np.arange(1, len(counts) + 1)[:, None]
    return np.where(2 * counts.sum(axis=0) > n_clear, counts.argmax(axis=0) + 1, 0)
