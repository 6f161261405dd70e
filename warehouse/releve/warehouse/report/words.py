"""Numbers and names as a reader would say them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from releve.warehouse.zones import WHOLE_AREA

REST = "(all others)"
DESIGNS = {
    "test_labels": "on labels kept for testing",
    "unseen_groups": "on places held out from training",
    "out_of_bag": "out of bag, by whole groups",
    "other_years": "on the training places in other years (no test of new ground)",
    "random_pixels": "on random pixels (optimistic, since neighbours test each other)",
}
_LEARNERS = {
    "forest": "a random forest",
    "extra_trees": "extremely randomized trees",
    "lightgbm": "gradient-boosted trees",
    "c50": "boosted C5.0 trees",
    "svm": "a radial support vector machine",
    "linear_svm": "a linear support vector machine",
    "lda": "linear discriminant analysis",
    "logistic_l1": "logistic regression with an L1 penalty",
    "logistic_l2": "logistic regression with an L2 penalty",
    "cnn": "a pretrained neural network",
    "alexnet": "AlexNet",
}


class AreaUnit(NamedTuple):
    name: str
    square_metres: float

    @classmethod
    def suiting(cls, area_m2: float) -> "AreaUnit":
        return cls("km²", 1e6) if area_m2 > 1e9 else cls("ha", 1e4) if area_m2 > 5e4 else cls("m²", 1)

    def number(self, area_m2: float, sign: str = "") -> str:
        value = area_m2 / self.square_metres
        digits = 0 if abs(value) >= 100 or not value else 1 if abs(value) >= 1 else 2
        return f"{value:{sign},.{digits}f}".replace("-", "−")

    def text(self, area_m2: float, sign: str = "") -> str:
        return f"{self.number(area_m2, sign)} {self.name}"

    def interval(self, estimate: Mapping[str, Any], sign: str = "") -> str:
        """What follows an estimated area. Empty where it has no limits."""
        low, high = estimate["area_low_m2"], estimate["area_high_m2"]
        return "" if low is None else f" ({self.number(low, sign)} to {self.number(high, sign)})"


def percent(share: float | None, digits: int = 0, sign: str = "") -> str:
    """Never rounds to all or nothing."""
    if share is None:
        return "–"
    least = 10 ** -(digits + 2)
    if not sign and (0 < share < least / 2 or 1 - least / 2 <= share < 1):
        return f"<{least:.{digits}%}" if share < 0.5 else f">{1 - least:.{digits}%}"
    return f"{share:{sign},.{digits}%}".replace("-", "−")


def relative_change(row: Mapping[str, Any]) -> str:
    change = row["change_pct"]
    return "new" if change is None else percent(change / 100, 0 if abs(change) >= 10 else 1, "+")


def p_value(p: float | None) -> str:
    return "–" if p is None else "<0.001" if p < 0.001 else f"{p:.2g}"


def period(row: Mapping[str, Any]) -> str:
    return f"{row['year']} to {row['year_to']}" if row.get("year_to") else str(row["year"])


def series(items: Iterable[object], most: int = 6) -> str:
    texts = list(map(str, items))
    if len(texts) > most:
        texts = [*texts[: most - 1], f"{len(texts) - most + 1:,} others"]
    return " and ".join(filter(None, (", ".join(texts[:-1]), *texts[-1:])))


def span(years: Iterable[int]) -> str:
    ordered = sorted(set(years))
    return series(ordered) if len(ordered) <= 4 else f"{len(ordered)} years from {ordered[0]} to {ordered[-1]}"


def spaced(name: str) -> str:
    return name.replace("_", " ")


def metres(value: float | None, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign},.0f} m".replace("-", "−")


def zone_name(zone: str) -> str:
    return "the whole area" if zone == WHOLE_AREA else zone


def band_name(band: Mapping[str, Any]) -> str:
    return f"{metres(band['elevation_from_m']).removesuffix(' m')} to {metres(band['elevation_to_m'])}"


def listed(sentence: str, *items: object) -> list[str]:
    """The sentence with the items that are not empty or false in place of its {}, if there are any."""
    return [sentence.format(series(filter(None, items), len(items)))] if any(items) else []


def learner_name(learner: str) -> str:
    return _LEARNERS.get(learner, spaced(learner))
