import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import tomlkit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, cross_val_score

from cube_files import load, loaded
from releve.warehouse.demo import brownfield
from releve.warehouse.demo.brownfield_land import target_reflectance
from releve.warehouse.errors import StudyError
from studies import notes


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("brownfield")
    brownfield.write_brownfield(folder / "simulated")
    settings = brownfield.input_settings("simulated") | {"experiments": {"main": {"sensors": "hyperspectral"}}}
    (folder / "study.toml").write_text(tomlkit.dumps(settings))
    load(folder)
    return folder


def pure_cells(root, name, sensor):
    """The shapes of a file, and for each cell that lies wholly in one, which that is and its spectrum."""
    shapes, (centres, values) = geopandas.read_file(root / "simulated" / name), loaded(root, sensor)
    cell_m = 240 / values.shape[1]
    south, east = np.indices(values.shape[1:]).reshape(2, -1) * cell_m - 120
    x, y = brownfield.CENTRE[0] + east, brownfield.CENTRE[1] - south
    owners, cells = shapely.STRtree(shapely.box(x, y - cell_m, x + cell_m, y)).query(shapes.geometry.array, "contains")
    return shapes, owners, centres, values.reshape(len(centres), -1)[:, cells].T


def test_preparation_turns_the_raw_cubes_into_the_reflectance_that_was_simulated(root):
    targets, owners, centres, spectra = pure_cells(root, "targets.gpkg", "hyperspectral")
    for at, name in enumerate(targets["target"]):
        assert np.abs(np.median(spectra[owners == at], axis=0) - target_reflectance(name, centres)).mean() < 0.003
    assert "badly" not in notes(root)


def test_species_overlap_in_four_bands_and_part_in_the_whole_spectrum(root):
    def accuracy(sensor):
        units, owners, _, spectra = pure_cells(root, "sample_units.gpkg", sensor)
        classes = units["class"].to_numpy(str)[owners]
        return cross_val_score(
            LinearDiscriminantAnalysis(), spectra[::8], classes[::8], groups=owners[::8], cv=GroupKFold(2)
        ).mean()

    assert accuracy("four_bands_1m") < 0.6 < 0.85 < accuracy("hyperspectral")


def test_each_class_has_pure_coarse_cells_and_the_sites_differ(root):
    units, owners, *_ = pure_cells(root, "sample_units.gpkg", "vnir_10m")
    assert units["class"][owners].value_counts().reindex(brownfield.LEGEND).min() >= 6
    areas = pd.read_csv(root / "simulated/truth/areas.csv").set_index(["class", "zone"])["area_m2"]
    assert areas.sum() == 240**2
    assert areas["Reynoutria", "impacted"] > 2 * areas["Reynoutria", "reference"]
    assert areas["Fraxinus"].sum() > 0
    assert "Fraxinus" not in set(units["class"])


def test_blocks_change_no_value_and_a_small_site_is_refused(root, tmp_path):
    brownfield.write_brownfield(tmp_path, block=130)
    for name in (
        "imagery/hyperspectral/swir_2017-07-05.tif",
        "imagery/series/series_2017-04-08.tif",
        "truth/classes.tif",
    ):
        with rasterio.open(tmp_path / name) as cut, rasterio.open(root / "simulated" / name) as whole:
            assert np.abs(cut.read().astype(int) - whole.read()).max() <= ("truth" not in name)
    with pytest.raises(StudyError, match="160 or more"):
        brownfield.write_brownfield(tmp_path, 100)
