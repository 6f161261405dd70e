import numpy as np
import pytest
import rasterio

from label_files import UTM, load
from releve.warehouse.errors import StudyError
from releve.warehouse.labels import raster

TRANSFORM = rasterio.Affine(10, 0, 500_000, 0, -10, 5_100_000)


def write(folder, values, name="classes.tif", **options):
    values = values.reshape(-1, *values.shape[-2:])
    count, height, width = values.shape
    profile = {"crs": UTM, "transform": TRANSFORM, "dtype": values.dtype, "nodata": 255} | options
    with rasterio.open(folder / name, "w", width=width, height=height, count=count, **profile) as file:
        file.write(values)
    return {"path": name}


@pytest.fixture
def classes():
    cells = np.repeat(np.uint8([1, 2, 3, 4, 0, 255]), [20_100, 10_100, 100, 7, 5_000, 4_693])
    return np.random.default_rng(1).permutation(cells).reshape(160, 250)


def test_points_are_cell_centres_in_proportion_with_a_floor(tmp_path, classes):
    source = write(tmp_path, classes) | {"ignore": 0, "max_points": 1_207}
    objects = load(tmp_path, source, legend={"forest": 1}).objects
    assert objects["class"].value_counts().to_dict() == {"forest": 700, "2": 400, "3": 100, "4": 7}
    columns, rows = (objects.geometry.x - 500_005) / 10, (5_099_995 - objects.geometry.y) / 10
    assert (columns % 1 == 0).all() and (rows % 1 == 0).all()
    values = classes[rows.astype(int), columns.astype(int)]
    assert objects["class"].replace("forest", "1").tolist() == list(map(str, values))
    assert rows.mean() == pytest.approx(80, abs=5)


def test_the_sample_does_not_depend_on_type_tiling_or_strips(tmp_path, classes, monkeypatch):
    plain = load(tmp_path, write(tmp_path, classes)).objects
    monkeypatch.setattr(raster, "CELLS_PER_STRIP", 1_800)
    floats = np.where(classes == 255, np.nan, classes).astype("float32")
    source = write(tmp_path, floats, nodata=None, tiled=True, blockxsize=16, blockysize=16)
    assert load(tmp_path, source).objects.equals(plain)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (np.float32([[1, 2.5]]), {}, "holds the value 2.5"),
        (np.arange(600, dtype="int16").reshape(20, 30), {}, "more than 250 classes"),
        (np.uint8([[255]]), {}, "no labelled cell"),
        (np.uint8([[[1]], [[2]]]), {}, "several bands: 1, 2"),
        (np.uint8([[1]]), {"crs": None}, "no coordinate system"),
    ],
)
def test_rasters_that_are_not_labels(tmp_path, values, options, message):
    with pytest.raises(StudyError, match=message):
        load(tmp_path, write(tmp_path, values, **options))


def test_a_truncated_raster(tmp_path, classes):
    path = tmp_path / write(tmp_path, classes)["path"]
    path.write_bytes(path.read_bytes()[:9_000])
    with pytest.raises(StudyError, match="cannot be read"):
        load(tmp_path, {"path": path.name})
