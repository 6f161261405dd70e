import numpy as np
import pytest
from rasterio.warp import Resampling, reproject

from releve.warehouse.grid import Grid, Window
from releve.warehouse.imagery.resampling import resample


@pytest.mark.parametrize(("method", "cell"), [("nearest", 5), ("average", 30), ("average", 25)])
def test_shortcuts_give_what_gdal_gives(method, cell):
    random = np.random.default_rng(0)
    values = random.random((2, 60, 90), np.float32)
    values[random.random(values.shape) < np.linspace(0, 1, 90)] = np.nan
    source = Grid("EPSG:32633", 500_000, 5_000_000, 10, 10).frame(Window(0, 0, 60, 90))
    grid, window = Grid("EPSG:32633", 500_000, 5_000_000, cell, cell), Window(-2, 3, 600 // cell, 900 // cell)
    found, expected = np.full((2, 2, *window.shape), np.nan, np.float32)
    resample(lambda part: values[:, *part.slices_in(Window(0, 0, 60, 90))], source, grid, window, method, found)
    for band, out in zip(values, expected, strict=True):
        places = {"src_transform": source.transform, "dst_transform": grid.transform(window)}
        places |= {"src_crs": source.crs, "dst_crs": grid.crs, "src_nodata": np.nan, "dst_nodata": np.nan}
        reproject(band, out, resampling=Resampling[method], **places)
    # GDAL's average also fills cells that only touch the source.
    np.testing.assert_allclose(found[:, 2:, :-3], expected[:, 2:, :-3], rtol=1e-6)
    assert np.isnan(found[:, :2]).all()
    assert np.isnan(found[:, :, -3:]).all()
