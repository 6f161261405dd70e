"""The same ground gives the same pixels and the same map, however it was saved."""

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.warp import calculate_default_transform, reproject
from scipy import ndimage

from releve.warehouse.errors import StudyError
from studies import (
    BANDS,
    CLASSES,
    CRS,
    TRANSFORM,
    TRUTH,
    as_array,
    box,
    build,
    edit,
    image,
    notes,
    rows,
    save_raster,
    save_shapes,
    small_study,
)  # fmt: skip

NOISY = image(noise=700)
IS_GAP = np.zeros(TRUTH.shape, bool)
IS_GAP[50:, :25] = True
NAME = "scene_2020-06-15.tif"


def with_gap(fill, dtype="int16"):
    return np.where(IS_GAP, fill, NOISY).astype(dtype)


def as_float_with_nan(folder):
    save_raster(folder / NAME, with_gap(np.nan, "float32"), compress="zstd", tiled=True, blockxsize=16, blockysize=16)


def as_doubles(folder):
    save_raster(folder / NAME, with_gap(-1.7e308, "float64"), nodata=-1.7e308, compress="lzw", interleave="band")


def with_a_mask(folder):
    save_raster(folder / NAME, with_gap(77, "uint16"))
    with rasterio.open(folder / NAME, "r+") as file:
        file.write_mask(~IS_GAP)


def with_a_declared_fill(folder):
    save_raster(folder / NAME, with_gap(0, "uint16"))
    edit(folder.parent, sensors__drone__fill=0)


def in_another_band_order(folder):
    save_raster(folder / NAME, with_gap(-1)[::-1], BANDS[::-1], nodata=-1)


def as_a_file_per_band(folder):
    for name, values in zip(BANDS, with_gap(-1), strict=True):
        save_raster(folder / f"scene_20200615_{name}.tif", values, None, nodata=-1)


def as_an_overlapping_mosaic(folder):
    for name, (row, col, height, width) in {"c": (0, 0, 60, 41), "a": (0, 37, 25, 53), "b": (21, 41, 39, 49)}.items():
        part = with_gap(-1)[:, row : row + height, col : col + width]
        save_raster(folder / f"{name}_{NAME}", part, transform=TRANSFORM @ Affine.translation(col, row), nodata=-1)


def south_up(folder):
    flipped = TRANSFORM @ Affine.translation(0, 60) @ Affine.scale(1, -1)
    save_raster(folder / NAME, with_gap(-1)[:, ::-1], transform=flipped, nodata=-1)


def on_its_side(folder):
    save_raster(folder / NAME, with_gap(-1).transpose(0, 2, 1), transform=TRANSFORM @ Affine.permutation(), nodata=-1)


def mapped(root, save):
    small_study(root, years=())
    save(root / "imagery")
    build(root, until="map")
    return rows(root, "select x, y, class, status, confidence from map order by all")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return mapped(tmp_path_factory.mktemp("plain"), lambda folder: save_raster(folder / NAME, with_gap(-1), nodata=-1))


@pytest.mark.parametrize(
    "save",
    [
        as_float_with_nan, as_doubles, with_a_mask, with_a_declared_fill, in_another_band_order, as_a_file_per_band,
        as_an_overlapping_mosaic, south_up, on_its_side,
    ],
)  # fmt: skip
def test_one_scene_gives_one_map_however_it_is_saved(tmp_path, expected, save):
    assert sum(status == "nodata" for *_, status, _ in expected) == IS_GAP.sum()
    assert len({confidence for *_, confidence in expected}) > 5
    assert mapped(tmp_path, save) == expected


def warped(values, crs, rotation=0):
    transform, width, height = calculate_default_transform(CRS, crs, 90, 60, *box(0, 0, 60, 90).bounds)
    if rotation:
        transform, width, height = (
            transform @ Affine.rotation(rotation, (45, 30)) @ Affine.translation(-30, -40),
            150,
            140,
        )
    out = np.zeros((len(values), height, width), values.dtype)
    reproject(values, out, TRANSFORM, src_crs=CRS, dst_transform=transform, dst_crs=crs, dst_nodata=0)
    return {"values": out, "transform": transform, "crs": crs, "nodata": 0}


@pytest.mark.parametrize(("crs", "rotation"), [("EPSG:4326", 0), ("EPSG:32632", 0), (CRS, 30)])
def test_a_date_on_another_grid_lands_on_the_same_ground(tmp_path, crs, rotation):
    root = small_study(tmp_path)
    save_raster(root / "imagery" / "scene_2021-06-15.tif", **warped(image(), crs, rotation))
    build(root, until="map")
    classes = as_array(root, "class", "map where year = 2021")
    inner = np.ix_(range(2, 58), [col for col in range(90) if 1 < col % 30 < 28])
    assert (classes == np.array(CLASSES)[TRUTH])[inner].all()


def test_a_study_in_degrees_has_true_areas_and_its_shapes_in_metres(tmp_path):
    import geopandas as gpd

    root = small_study(tmp_path, years=())
    save_raster(root / "imagery" / NAME, **warped(image(), "EPSG:4326"))
    build(root)
    areas = dict(rows(root, "select class, area_m2 from class_areas where status = 'classified'"))
    assert areas == pytest.approx(dict.fromkeys(CLASSES, 180_000), rel=0.04)
    assert gpd.read_parquet(next((root / "warehouse" / "objects").iterdir())).crs.to_epsg() == 32633


def test_a_coarser_grid_averages_bands_and_never_quality_codes(tmp_path):
    grid = {"crs": CRS, "resolution": [30, 30], "origin": [TRANSFORM.c, TRANSFORM.f]}
    root = small_study(tmp_path, sensors__drone__grid=grid, sensors__drone__quality={"band": "scl", "values": 6})
    codes = np.where(np.random.default_rng(0).random((1, 60, 90)) < 0.5, 4, 8).astype(np.int16)
    save_raster(root / "imagery" / NAME, np.vstack([NOISY, codes]), (*BANDS, "scl"))
    build(root, until="pixels")
    assert rows(root, "select distinct scl, is_clear from pixels_drone order by all") == [(4, True), (8, True)]
    means = NOISY[3].reshape(20, 3, 30, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(as_array(root, "nir", "pixels_drone")[:20, :30], means, atol=0.5001)


def test_scattered_plots_cost_only_their_own_cells(tmp_path):
    root = small_study(tmp_path)
    save_raster(root / "imagery" / f"far_{NAME}", image(), transform=TRANSFORM @ Affine.translation(30_000, 20_000))
    build(root)
    assert rows(root, "select count(*), count(class) from map") == [(2 * 5400, 2 * 5400)]
    exported = root / "out" / "maps" / "main_drone_2020.tif"
    assert exported.stat().st_size < 100_000
    with rasterio.open(exported) as file:
        assert (file.read(1, window=((20_000, 20_060), (30_000, 30_090))) == TRUTH + 1).all()


def test_clipping_loads_only_the_study_area(tmp_path):
    root = small_study(tmp_path, area={"path": "area.gpkg"}, sensors__drone__clip=True)
    save_shapes(root / "area.gpkg", [{"geometry": box(0, 0, 26, 90)}])
    build(root, until="pixels")
    assert rows(root, 'select max("row") from pixels_drone') == [(29,)]


def test_a_shift_between_dates_is_reported_and_can_be_corrected(tmp_path):
    patches = np.random.default_rng(0).integers(3, size=(12, 18)).repeat(5, axis=0).repeat(5, axis=1)
    root = small_study(tmp_path)
    save_raster(root / "imagery" / NAME, image(patches))
    north_east = ndimage.shift(image(patches, seed=1), (0, -1, 2), order=0, mode="nearest")
    save_raster(root / "imagery" / "scene_2021-06-15.tif", north_east)
    shift = "select shift_east_cells, shift_north_cells, is_corrected from scene_shifts where year = 2021"

    def false_change():
        red = [as_array(root, "red", f"pixels_drone where year = {year}")[3:-3, 3:-3] for year in (2020, 2021)]
        return (np.abs(red[0] - red[1].astype(float)) > 400).mean()

    build(root, until="scene_shifts")
    build(root, until="pixels")
    assert rows(root, shift) == [(pytest.approx(2, abs=0.11), pytest.approx(1, abs=0.11), False)]
    assert "by 2.2. That shows as false change" in notes(root)
    assert false_change() > 0.1
    edit(root, sensors__drone__align=True)
    build(root, until="pixels")
    assert rows(root, shift)[0][2] and false_change() == 0


def test_a_file_damaged_in_the_middle_is_named_and_leaves_no_pixel_file(tmp_path):
    root = small_study(tmp_path)
    path = root / "imagery" / NAME
    save_raster(path, np.tile(NOISY, (1, 10, 1)), compress="deflate", blockysize=4)
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 3 : len(damaged) // 3 + 2000] = bytes(2000)
    path.write_bytes(damaged)
    with pytest.raises(StudyError, match=f"{NAME}.*Copy or download it again"):
        build(root)
    assert not [file for file in (root / "warehouse" / "pixels_drone").rglob("*") if file.is_file()]
