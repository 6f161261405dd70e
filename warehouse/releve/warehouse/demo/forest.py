"""A simulated mixed forest under WorldView-2, with a canopy height model, reference crowns and every true tree."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
import shapely.affinity
from numpy.typing import NDArray

from releve.warehouse.demo.files import Canvas, Rasters, cell_keys, require_size, write_shapes, write_table
from releve.warehouse.demo.forest_canopy import MARGIN_M, canopy_in
from releve.warehouse.demo.forest_image import IMAGE, digital_numbers, write_metadata
from releve.warehouse.demo.forest_species import LEGEND, MAIN_SPECIES, NAMES, SPECIES
from releve.warehouse.demo.forest_trees import Trees, trees_in
from releve.warehouse.demo.noise import Noise
from releve.warehouse.demo.spectra import blurred, coarsened
from releve.warehouse.grid import Window

CRS = "EPSG:32633"
CENTRE = (608_000, 5_276_000)
SIZE, MIN_SIZE = 400, 150  # at the first, there are as many reference crowns as in the paper
PIXEL_M = 2
BLOCK = 512
BATCH = 100_000  # shapes in memory at a time
MISLABELLED_SHARE = 0.01
MIN_REFERENCE_M2 = 16


def write_forest(folder: Path, size: int = SIZE, seed: int = 0, block: int = BLOCK) -> None:
    """`size` counts 2 m pixels a side. `block` changes no value and no order."""
    require_size(size, MIN_SIZE)
    noise = Noise(seed) / "forest"
    image = Canvas.around(CRS, *CENTRE, PIXEL_M, size)
    ground = image.with_cells(1)
    parts = []
    with Rasters(folder, image) as image_files, Rasters(folder, ground) as ground_files:
        for pixels in image.blocks(block):
            cells = Window(*(count * PIXEL_M for count in pixels))
            seen = cells.padded(PIXEL_M)
            trees = trees_in(noise, ground, seen.padded(MARGIN_M))
            height_m, reflectance = canopy_in(noise, ground, seen, trees)
            recorded = blurred(coarsened(reflectance, PIXEL_M), spill=0.07)
            image_files.write(IMAGE, pixels, digital_numbers(noise / "sensor", recorded, cell_keys(pixels)))
            ground_files.write("canopy_height.tif", cells, {"height": height_m[cells.slices_in(seen)].round(1)})
            parts.append(trees.within(cells))
    write_metadata(folder, size)
    trees = Trees(*map(np.concatenate, zip(*parts, strict=True)))
    parts.clear()
    _write_trees(folder, noise, ground, trees.where(np.argsort(trees.key)))
    _write_zones(folder / "zones.gpkg", ground)


def study_settings(inputs: str, experiment: dict[str, Any]) -> dict[str, Any]:
    four_bands = {"features": {"bands": ["blue", "green", "red", "nir"]}}
    four_species = {"classes": list(MAIN_SPECIES)}
    experiment["objects"]["polygons"] = {"path": f"{inputs}/crowns.gpkg"}
    experiment["analysis"]["best_subsets"] = {"size": 4}
    experiment["variants"] |= {
        "four_bands": four_bands,
        "four_species": four_species,
        "four_species_four_bands": four_species | four_bands,
        "delineated": {"objects": {"crowns": {"height_layer": "canopy_height"}}, "map_years": [2010]},
    }
    return {
        "sensors": {"worldview2": {"files": f"{inputs}/imagery"}},
        "labels": {"path": f"{inputs}/reference_crowns.gpkg", "class_column": "species"},
        "legend": LEGEND,
        "layers": {"canopy_height": {"path": f"{inputs}/canopy_height.tif", "kind": "continuous"}},
        "zones": {"compartments": {"path": f"{inputs}/zones.gpkg", "name_column": "name"}},
        "experiments": {"main": {"sensors": "worldview2", **experiment}},
    }


def _write_trees(folder: Path, noise: Noise, canvas: Canvas, trees: Trees) -> None:
    batches = [(slice(first, first + BATCH), "a" if first else "w") for first in range(0, len(trees.key), BATCH)]
    area_m2 = np.empty(len(trees.key))
    for batch, mode in batches:
        crowns = trees.where(batch).crowns(canvas)
        area_m2[batch] = shapely.area(crowns)
        write_shapes(folder / "crowns.gpkg", crowns, CRS, {}, mode=mode)
    is_clear = trees.is_whole(canvas) & (area_m2 >= MIN_REFERENCE_M2)
    is_mislabelled = _write_reference(folder / "reference_crowns.gpkg", noise, canvas, trees, is_clear)
    for batch, mode in batches:
        own = trees.where(batch)
        truth = {
            "species": NAMES[own.species],
            "crown_area_m2": area_m2[batch],
            "is_mislabelled": is_mislabelled[batch],
        }
        write_shapes(folder / "truth/trees.gpkg", shapely.points(own.stems(canvas)), CRS, truth, mode=mode)
    counts, areas = (np.bincount(trees.species, weights, len(NAMES)) for weights in (None, area_m2))
    rows = [
        {"species": name, "n_trees": count, "crown_area_m2": round(area, 1)}
        for name, count, area in zip(NAMES, counts, areas, strict=True)
    ]
    write_table(folder / "truth/shares.csv", rows)


def _write_reference(path: Path, noise: Noise, canvas: Canvas, trees: Trees, is_clear: NDArray) -> NDArray:
    """Returns which trees got a wrong species. The last two rows are a duplicate and a crown off the image."""
    draws, species = (noise / "reference").generator(), trees.species
    effort = min(canvas.size / PIXEL_M / SIZE, 2)
    samples = [
        draws.permutation(np.flatnonzero(is_clear & (species == index)))[: round(own.n_reference * effort)]
        for index, own in enumerate(SPECIES.values())
    ]
    chosen = draws.permutation(np.concatenate(samples))
    wrong = draws.choice(chosen[1:], round(MISLABELLED_SHARE * len(chosen)), replace=False)
    labels = species.copy()
    labels[wrong] = (species[wrong] + draws.integers(1, len(NAMES), len(wrong))) % len(NAMES)
    rows = np.append(chosen, [chosen[0]] * 2)
    shapes = trees.where(rows).crowns(canvas)
    shapes[-1] = shapely.affinity.translate(
        shapes[-1], canvas.grid.box(canvas.window).bounds[2] + 40 - shapes[-1].bounds[0]
    )
    write_shapes(path, shapes, CRS, {"species": NAMES[labels[rows]]})
    return labels != species


def _write_zones(path: Path, canvas: Canvas) -> None:
    """Two compartments that share the image."""
    whole = canvas.grid.box(canvas.window)
    corners = np.array([(-2, -2), (0.3, -2), (-0.1, -0.2), (0.15, 0.4), (0.1, 2), (-2, 2)])
    west = canvas.placed(shapely.Polygon(canvas.reach_m * corners))
    write_shapes(path, [whole & west, whole - west], CRS, {"name": ["west", "east"]})
