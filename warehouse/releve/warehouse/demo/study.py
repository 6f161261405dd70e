"""A demo: simulated input files, and an ordinary study file that names them."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from releve.warehouse.demo import brownfield, country, forest, mountain, steppe, valley
from releve.warehouse.demo.interpreter import interpret_the_film
from releve.warehouse.errors import StudyError
from releve.warehouse.scaffold.init import annex1_legend
from releve.warehouse.scaffold.recipes import recipe
from releve.warehouse.scaffold.suiting import suited_to_installation
from releve.warehouse.scaffold.windows import window_of_day
from releve.warehouse.scaffold.writing import study_text
from releve.warehouse.settings.study import STUDY_FILE, parse_settings

INPUTS = "simulated"
_SEASONS = {"spring": ["04-01", "05-31"], "summer": ["06-01", "07-31"], "autumn": ["08-01", "10-31"]}


def write_demo(folder: Path, recipe_name: str | None = None, size: int | None = None, seed: int = 0) -> None:
    """Does nothing to a folder that already holds this demo, and refuses any other that is not empty."""
    chosen = recipe(recipe_name)
    write_inputs, settings, default_size = _DEMOS[recipe_name or "automatic"]
    size = size or default_size
    note, made = (
        folder / INPUTS / "README.txt",
        f"Simulated by releve demo: recipe {recipe_name}, size {size}, seed {seed}.\n",
    )
    if note.is_file() and note.read_text() == made and (folder / STUDY_FILE).exists():
        return
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise StudyError(f"{folder} is not empty, and does not hold this demo. Give a new folder, or delete it.")
    write_inputs(folder / INPUTS, size, seed)
    (folder / STUDY_FILE).write_text(
        study_text(parse_settings(chosen.study | settings(chosen.experiment), STUDY_FILE)), encoding="utf-8"
    )
    note.write_text(made)


def follow_up(folder: Path, recipe_name: str | None) -> str | None:
    """Does what a person would do with a demo's first results, if anything, and says what that was."""
    return _FOLLOW_UPS[recipe_name](folder, INPUTS) if recipe_name in _FOLLOW_UPS else None


def _valley(experiment: dict[str, Any]) -> dict[str, Any]:
    features = {"indices": ["NDVI", "NDMI"], "windows": _SEASONS, "layers": ["elevation", "elevation_slope"]}
    texture = experiment["features"]["texture"] | {"of": ["nir", "red"]}
    experiment |= {"features": features | {"texture": texture}, "sampling": {"max_per_group": 6}}
    return {
        "area": {"path": f"{INPUTS}/boundary.gpkg"},
        "sensors": {
            name: {"files": f"{INPUTS}/imagery/{name}", "quality": {"band": "cloud"}} for name in ("fine", "coarse")
        },
        "labels": {
            "path": f"{INPUTS}/labels.gpkg",
            "class_column": "class",
            "year_column": "year",
            "group_column": "plot",
        },
        "legend": {name: {"colour": colour} for name, colour in valley.LEGEND.items()},
        "layers": {"elevation": {"path": f"{INPUTS}/elevation.tif", "kind": "elevation"}},
        "zones": {"districts": {"path": f"{INPUTS}/zones.gpkg", "name_column": "name"}},
        "experiments": {
            "main": {"sensors": "fine", **experiment},
            "coarse": {"sensors": "coarse", "features": features, "learners": {"lightgbm": {}}},
        },
    }


def _country(experiment: dict[str, Any]) -> dict[str, Any]:
    tables = {
        "habitats": f"{INPUTS}/natura2000/HABITATS.csv",
        "site_table": f"{INPUTS}/natura2000/NATURA2000SITES.csv",
    }
    return {
        "area": {"path": f"{INPUTS}/country.gpkg"},
        "sensors": {"modis": {"files": f"{INPUTS}/imagery"}},
        "labels": {
            "path": f"{INPUTS}/natura2000/sites.gpkg",
            "year": list(country.YEARS),
            "sites": tables | {"region": f"{INPUTS}/region.gpkg"},
        },
        "legend": annex1_legend(),
        "layers": {"corine": {"path": f"{INPUTS}/corine.tif", "kind": "classes"}},
        "experiments": {
            "main": {
                "sensors": "modis",
                "train_years": [2013, 2014, 2016],
                "map_years": [2010, 2019],
                "masks": {"built_farmed_or_water": "corine <= 17 or corine between 19 and 22 or corine >= 38"},
                **experiment,
            }
        },
    }


def _forest(experiment: dict[str, Any]) -> dict[str, Any]:
    four_bands = {"features": {"bands": ["blue", "green", "red", "nir"]}}
    four_species = {"classes": list(forest.MAIN_SPECIES)}
    experiment["objects"]["polygons"] = {"path": f"{INPUTS}/crowns.gpkg"}
    experiment["analysis"]["best_subsets"] = {"size": 4}
    experiment["variants"] |= {
        "four_bands": four_bands,
        "four_species": four_species,
        "four_species_four_bands": four_species | four_bands,
        "delineated": {"objects": {"crowns": {"height_layer": "canopy_height"}}, "map_years": [2010]},
    }
    return {
        "sensors": {"worldview2": {"files": f"{INPUTS}/imagery"}},
        "labels": {"path": f"{INPUTS}/reference_crowns.gpkg", "class_column": "species"},
        "legend": forest.LEGEND,
        "layers": {"canopy_height": {"path": f"{INPUTS}/canopy_height.tif", "kind": "continuous"}},
        "zones": {"compartments": {"path": f"{INPUTS}/zones.gpkg", "name_column": "name"}},
        "experiments": {"main": {"sensors": "worldview2", **experiment}},
    }


def _steppe(experiment: dict[str, Any]) -> dict[str, Any]:
    days = map(date.fromisoformat, steppe.DATES)
    experiment["features"]["windows"] = dict(map(window_of_day, days))
    return {
        "sensors": {"drone": {"files": f"{INPUTS}/imagery"}},
        "labels": [
            {
                "path": f"{INPUTS}/plots.gpkg",
                "radius_m": 0.5,
                "survey": {"records": f"{INPUTS}/releves.csv", **steppe.SURVEY},
            },
            {"path": f"{INPUTS}/points.gpkg", "class_column": "class", "parts": 5},
            {"path": f"{INPUTS}/transect.gpkg", "class_column": "class", "spacing_m": 0.3},
        ],
        "legend": steppe.LEGEND,
        "zones": {"observation": {"path": f"{INPUTS}/zones.gpkg", "name_column": "name"}},
        "experiments": {"main": {"sensors": "drone", **experiment}},
    }


def _brownfield(experiment: dict[str, Any]) -> dict[str, Any]:
    """The variants are the paper's Table 8: the same learner on reflectance alone, by sensor."""
    plain = experiment["variants"]["reflectance"]
    series = plain | {"sensors": "sentinel2", "features": plain["features"] | {"dates": "all"}}
    del experiment["features"]["dates"]
    experiment["summary"]["diversity"] = {"leave_out": ["Crops"]}
    experiment["variants"] |= {
        name: plain | {"sensors": name} for name in ("vnir_1m", "four_bands_1m", "vnir_swir_10m", "vnir_10m")
    }
    experiment["variants"] |= {"series": series}
    return brownfield.settings(INPUTS) | {"experiments": {"main": {"sensors": "hyperspectral", **experiment}}}


def _mountain(experiment: dict[str, Any]) -> dict[str, Any]:
    main = {"sensors": ["digital", "film"], **suited_to_installation(experiment, [])}
    return mountain.settings(INPUTS) | {"experiments": {"main": main}}


_DEMOS = {
    "spectral": (brownfield.write_brownfield, _brownfield, brownfield.DEFAULT_SIZE),
    "treeline": (mountain.write_mountain, _mountain, mountain.SIZE),
    "texture": (steppe.write_steppe, _steppe, 1000),
    "crowns": (forest.write_forest, _forest, 400),
    "automatic": (valley.write_valley, _valley, 400),
    "habitats": (country.write_country, _country, 300),
}
_FOLLOW_UPS: dict[str | None, Callable[[Path, str], str | None]] = {"treeline": interpret_the_film}
