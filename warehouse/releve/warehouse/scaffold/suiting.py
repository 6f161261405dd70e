"""A recipe's experiment, less what these images and labels cannot supply. Each such change is a note."""

import copy
import importlib.util
import re
from collections.abc import Collection, Sequence
from typing import Any

from releve.sql import catalogue
from releve.udfs.learners import learner
from releve.warehouse.errors import listing
from releve.warehouse.scaffold.windows import suggest_windows, whole_years
from releve.warehouse.sensor import Sensor
from releve.warehouse.settings.objects import CrownSettings

_DESCRIBED_BANDS = 4
_DESCRIBED_IMAGES = 36
_MOST_VALUES_BY_DATE = 150
"""Bands times dates, past which a window for each date would make too many features of all indices."""


def suited_to_labels(
    recipe: dict[str, Any], has_polygons: bool, parents: Collection[str], notes: list[str]
) -> dict[str, Any]:
    experiment = copy.deepcopy(recipe)
    if experiment.get("unit") == "object" and not has_polygons:
        experiment["objects"]["crowns"] = {"radius_m": CrownSettings().radius_m}
    if experiment.get("sampling", {}).get("pure_pixels") and not has_polygons:
        del experiment["sampling"]["pure_pixels"]
    if experiment.get("training", {}).get("hierarchy") and not parents:
        notes.append("No class has a parent under [legend], so the recipe's hierarchy is left out.")
        del experiment["training"]["hierarchy"]
        experiment["variants"] = {name: own for name, own in experiment["variants"].items() if "training" not in own}
        experiment["summary"].pop("forest_limit", None)
    return experiment


def suited_to_installation(experiment: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """Without PyTorch, the variant that needs none takes the place of a network."""

    def needs_torch(settings: dict[str, Any]) -> bool:
        return any(learner(name).sees_images for name in settings.get("learners", ()))

    if not needs_torch(experiment) or all(map(importlib.util.find_spec, ("torch", "transformers"))):
        return experiment
    variants = dict(experiment["variants"])
    name = next(name for name, own in variants.items() if "learners" in own and not needs_torch(own))
    notes.append(
        f"PyTorch is not installed, so {listing(variants[name]['learners'])} takes the place of "
        f"{listing(experiment['learners'])}. For a network, run make cnn in Relevé's folder, or in an "
        'environment of your own: pip install ".[cnn]"'
    )
    return experiment | variants.pop(name) | {"variants": variants}


def suited_to_sensor(recipe: dict[str, Any], sensor: Sensor, notes: list[str]) -> dict[str, Any]:
    experiment = copy.deepcopy(recipe)
    features = experiment.setdefault("features", {})
    most_dates = max(len(sensor.dates(year)) for year in sensor.years)
    if features.get("dates") and most_dates * len(sensor.bands) > _MOST_VALUES_BY_DATE:
        features["dates"] = "monthly"
    if most_dates == 1:
        features.pop("dates", None)
    with_wavelengths = sum(band.wavelength_nm is not None for band in sensor.bands.values())
    symbols = {band.symbol for band in sensor.bands.values()}
    is_possible = {
        "derivative": with_wavelengths >= 3,
        "continuum_removed": with_wavelengths >= 3,
        "components": len(sensor.bands) >= 2,
        "sunlit_vegetation": {"N", "R"} <= symbols,
    }
    if lacking := [key for key, can_be in is_possible.items() if not can_be and features.pop(key, None)]:
        notes.append(
            f"The bands of {sensor.name} do not allow {listing(lacking)}, which are left out. If the files hold a "
            f"spectrum, set wavelengths under [sensors.{sensor.name}], and add them."
        )
    if isinstance(features.get("indices"), list) and experiment.get("training", {}).get("combine") == "blend":
        names = set(map(str.casefold, sensor.bands))
        features["indices"] = [
            name
            for name in features["indices"]
            if set(re.findall(r"[A-Z]\w*", catalogue.formulas()[name])) <= symbols and name.casefold() not in names
        ]
    if "windows" not in features and "dates" not in features:
        features["windows"] = suggest_windows(sensor)
        leave_out_partial_years(experiment, sensor, notes)
    if features.get("texture", {}).get("of") == []:
        most = min(_DESCRIBED_BANDS, max(_DESCRIBED_IMAGES // len(features["windows"] or [""]), 1))
        features["texture"]["of"] = _texture_bands(sensor, most)
    return experiment


def _texture_bands(sensor: Sensor, most: int) -> Sequence[str]:
    """Those that usually tell land covers apart, and then others from across the spectrum."""
    by_symbol, names = {band.symbol: name for name, band in sensor.bands.items()}, list(sensor.bands)
    usual = [by_symbol[symbol] for symbol in ("N", "R", "S1", "G", "B") if symbol in by_symbol]
    spread = [names[(2 * share + 1) * len(names) // (2 * most)] for share in range(most)]
    return list(dict.fromkeys([*usual, *spread]))[:most]


def leave_out_partial_years(experiment: dict[str, Any], sensor: Sensor, notes: list[str]) -> None:
    whole = whole_years(sensor, experiment["features"]["windows"])
    if whole and (partial := sorted(set(sensor.years) - set(whole))):
        notes.append(
            f"{sensor.name} covers only part of the season in {listing(partial)}, which would show as false change. "
            "That is left out of map_years. If the season runs over New Year, give its first month as "
            f"year_starts under [sensors.{sensor.name}], and adjust the windows."
        )
        experiment["map_years"] = whole
