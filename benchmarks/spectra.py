"""Continuum removal and MNF against Spectral Python, and a simulated cube from its file to its map.

`spectra.py [SIDE]` maps a cube of SIDE x SIDE x 369, by default 1,600, which takes 2 GB of disk twice.
"""

import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely
import spectral
from affine import Affine
from spectral.algorithms.continuum import remove_continuum

from releve.udfs import components
from releve.udfs.continuum import continuum_removed
from releve.warehouse.steps.components import SPECTRA
from timing import in_a_process, report, timed

NM = np.delete(382.7 + 5.01 * np.arange(419), [*range(192, 210), *range(283, 315)])
FIELD, CLASSES, MOST_MB = 16, 6, 2000
STUDY = """
sensors.cube = { files = "cube.tif", year = 2020, scale = 0.0001, wavelengths = "wavelengths.csv" }
labels = { path = "labels.gpkg", class_column = "class", year = 2020 }
[experiments.main]
sensors = "cube"
learners = { forest = { trees = 100 } }
[experiments.main.features]
"""
EVERYTHING = """
derivative = true
continuum_removed = true
components = { pca = 20, mnf = 20, ica = 20 }
indices = "all"
sunlit_vegetation = true
"""


def simulated(kinds: np.ndarray, seed: int) -> np.ndarray:
    """Leaf-like spectra as (bands, rows, columns), with a little noise."""
    leaf = np.interp(NM, [400, 550, 670, 760, 1300, 1450, 1650, 1950, 2200, 2500], [3, 8, 3, 42, 38, 12, 24, 4, 11, 2])
    species = (leaf / 100 * (1 + 0.06 * np.sin(NM / 90 + np.arange(CLASSES)[:, None]))).astype(np.float32)
    random = np.random.default_rng(seed)
    light = random.uniform(0.7, 1.1, kinds.shape).astype(np.float32)
    return species.T[:, kinds] * light + 0.004 * random.standard_normal((len(NM), *kinds.shape), np.float32)


def kinds_in(rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    return (rows // FIELD * 5 + cols // FIELD) % CLASSES


def transforms(side: int) -> list[bool]:
    cube = simulated(kinds_in(*np.indices((side, side))), 0).clip(1e-4)
    spectra, image = cube.reshape(len(NM), -1), np.ascontiguousarray(cube.transpose(1, 2, 0))
    few = image[:8].astype(float)
    peer, theirs = timed(lambda: remove_continuum(few, NM))
    ours, removed = timed(lambda: continuum_removed(spectra, NM), 2)
    np.testing.assert_allclose(removed[:, : 8 * side].T, theirs.reshape(-1, len(NM)), atol=1e-5)
    results = [report(f"Continuum removal of {side * side:,} spectra", "Spectral Python", peer * side / 8, ours, 2)]

    def their_mnf() -> np.ndarray:
        return spectral.mnf(spectral.calc_stats(image), spectral.noise_from_diffs(image)).reduce(image, num=20)

    def our_mnf(stride: int) -> np.ndarray:
        own = cube[:, :-1:stride, :-1:stride].reshape(len(NM), -1)
        differences = own - cube[:, 1::stride, 1::stride].reshape(len(NM), -1)
        fitted = components.minimum_noise_fraction(components.covariance_of(own), differences, 20)
        return components.projected(spectra, own.mean(axis=1, dtype=float), fitted.weights)

    peer, theirs = timed(their_mnf)
    for job, stride in {"an even sample, as a run does": int(np.ceil(side / SPECTRA**0.5)), "every cell": 1}.items():
        ours, scores = timed(lambda stride=stride: our_mnf(stride), 2)
        assert stride > 1 or abs(np.corrcoef(scores[0], theirs[..., 0].real.ravel())[0, 1]) > 0.99
        results.append(
            report(f"20 MNF components, fitted on {job}", "Spectral Python", peer, ours, 2 if stride > 1 else None)
        )
    return results


def cube_to_map(side: int, folder: Path) -> list[bool]:
    profile = {"crs": "EPSG:32633", "transform": Affine(1, 0, 5e5, 0, -1, 5e6), "tiled": True, "interleave": "band"}
    with rasterio.open(folder / "cube.tif", "w", "GTiff", side, side, len(NM), dtype="int16", **profile) as file:
        for seed, (_, window) in enumerate(file.block_windows(1)):
            kinds = kinds_in(*np.mgrid[window.toslices()])
            file.write((simulated(kinds, seed) * 1e4).astype(np.int16), window=window)
    (folder / "wavelengths.csv").write_text("wavelength_nm\n" + "\n".join(f"{nm:.2f}" for nm in NM))
    fields = np.random.default_rng(0).permutation((side // FIELD) ** 2)[:120]
    rows, cols = (own * FIELD + 4 for own in np.divmod(fields, side // FIELD))
    plots = shapely.box(5e5 + cols, 5e6 - rows - 5, 5e5 + cols + 5, 5e6 - rows)
    labels = gpd.GeoDataFrame({"class": kinds_in(rows, cols)}, geometry=plots, crs=profile["crs"])
    labels.to_file(folder / "labels.gpkg")
    results = []
    for job, features in {"its bands": "", "every kind of feature, loaded already": EVERYTHING}.items():
        (folder / "study.toml").write_text(STUDY + features)
        seconds, megabytes, _ = in_a_process(sys.executable, Path(__file__).with_name("until.py"), folder, "map")
        results.append(megabytes <= MOST_MB)
        verdict = "met" if results[-1] else "MISSED"
        print(f"{side} x {side} x {len(NM)}, {job}: {seconds:.0f} s, {megabytes:,.0f} MB (2 GB: {verdict})", flush=True)
    return results


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 1600
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not all([*transforms(min(size, 500)), *cube_to_map(size, Path(scratch))]))
