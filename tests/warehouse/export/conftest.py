import shutil

import geopandas as gpd
import numpy as np
import pytest

from awkward_names import NAMES
from releve.warehouse.export.folder import export
from releve.warehouse.reference.drawing import draw_sample
from releve.warehouse.reference.samples import Sample
from releve.warehouse.reference.simulated import fill_from_truth
from releve.warehouse.study import Study
from studies import CRS, SPECTRA, TRUTH, box, build, image, plots, save_raster, save_shapes, small_study


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Two years. In 2021 water takes 10 columns of the heath, and a mixed square in the beech is rejected."""
    labels = [{**plot, "class": NAMES[plot["class"]]} for plot in plots()]
    root = small_study(
        tmp_path_factory.mktemp("exported"),
        [*labels, {"class": NAMES["beech"], "geometry": box(900, 900, 3, 3)}],
        layers__dem={"path": "dem.tif", "kind": "elevation"},
        zones={"belts": {"from_layer": "dem", "step": 300}, "sites": {"path": "sites.gpkg", "name_column": "name"}},
        main__masks={"bottom": "dem > 1570 and dem < 1600"},
        main__decision={"min_confidence": 0.75, "applicability": "show"},
        main__summary={"diversity": {}, "forest_limit": {"classes": NAMES["beech"]}},
        main__features={"separability": True},
    )
    later = image(np.where(np.arange(90) >= 50, 2, TRUTH), seed=1)
    later[:, 10:20, 10:20] = np.random.default_rng(0).uniform(0, 1.1 * SPECTRA.max(axis=0), (10, 10, 4)).T
    save_raster(root / "imagery" / "scene_2021-06-15.tif", later)
    save_raster(root / "dem.tif", np.repeat(1000 + 10 * np.arange(60, dtype="float32"), 90).reshape(60, 90))
    sites = {"<i>west</i>": box(0, 0, 60, 40), "east": box(0, 40, 60, 50)}
    save_shapes(root / "sites.gpkg", [{"name": name, "geometry": shape} for name, shape in sites.items()])
    build(root)
    truth = [{"year": 2020, "class": name, "geometry": box(0, 30 * n, 60, 30)} for n, name in enumerate(NAMES.values())]
    for name, options in {"random": {"size": 300}, "lattice": {"grid": 6}}.items():
        draw_sample(Study(root), name, 2020, **options)
        fill_from_truth(Sample(Study(root), name), gpd.GeoDataFrame(truth, crs=CRS))
    build(root)
    export(Study(root))
    return root


@pytest.fixture
def copy(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / exported.name)
