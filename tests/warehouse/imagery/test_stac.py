"""Against a server on loopback, in a process of its own since GDAL may hold the interpreter while it waits."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import shapely

from rasters import REFLECTANCE, SENTINEL2, days, flat, names, read, save, sentinel2_cogs
from releve.warehouse.errors import StudyError
from releve.warehouse.imagery.discovery import find_scenes
from releve.warehouse.inputs import InputFiles
from releve.warehouse.scaffold.init import Request, init_study
from releve.warehouse.settings.sensor import SensorSettings
from releve.warehouse.study import Study
from studies import small_study

AREA = shapely.box(14.9, 45.1, 15.1, 45.2)


def item(name, day, assets, collection="sentinel-2-l2a", shape=AREA, **properties):
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "collection": collection,
        "bbox": shape.bounds,
        "geometry": shapely.geometry.mapping(shape),
        "properties": {"datetime": f"{day}T10:00:31Z", **properties},
        "links": [],
        "assets": assets,
    }


@pytest.fixture
def server(tmp_path):
    """Scenes as Earth Search lists them: every one with an offset of -0.1, whether or not that is true."""
    folder = tmp_path / "served"
    folder.mkdir()
    script = Path(__file__).parents[2] / "stac_server.py"
    with subprocess.Popen([sys.executable, script, folder], stdout=subprocess.PIPE, text=True) as process:
        url, items = process.stdout.readline().strip(), []
        for day, baseline, added, cloud in (
            ("2021-06-01", "03.00", 0, 5), ("2022-06-01", "04.00", 0, 5), ("2022-06-11", "04.00", 1000, 5),
            ("2022-06-21", "04.00", 1000, 90),
        ):  # fmt: skip
            scene = sentinel2_cogs(folder, day.replace("-", ""), added).name
            encoding = {"raster:bands": [{"scale": 0.0001, "offset": -0.1, "nodata": 0}]}
            assets = {
                key.replace("swir1", "swir16"): {"href": f"{url}/{scene}/{code}.tif", **encoding}
                for key, code in SENTINEL2.items()
            }
            assets |= {
                key: {"href": f"{url}/{scene}/{file}"}
                for key, file in (("scl", "SCL.tif"), ("red-jp2", "B04.jp2"), ("aot", "AOT.tif"))
            }
            items.append(item(scene, day, assets, **{"s2:processing_baseline": baseline, "eo:cloud_cover": cloud}))
        (folder / "items.json").write_text(json.dumps(items))
        try:
            yield url, folder / "requests.log"
        finally:
            process.kill()


def search(root, area=AREA, **stac):
    inputs = InputFiles(root)
    scenes = find_scenes("s", SensorSettings(stac=stac), inputs, area).scenes
    inputs.save()
    return scenes


def test_a_search_pages_retries_reads_by_range_and_is_remembered(tmp_path, server):
    url, log = server
    keys = {"url": url, "collections": "sentinel-2-l2a", "query": {"eo:cloud_cover": {"lt": 40}}}
    scenes = search(tmp_path, **keys)
    assert days(scenes) == ["2021-06-01", "2022-06-01", "2022-06-11"]
    for values in (read(tmp_path, scene) for scene in scenes):
        assert {name: values[name][5, 5] for name in REFLECTANCE} == pytest.approx(REFLECTANCE, abs=1e-6)
        assert values["flag"][0, 0] == "cloud"
    requests = log.read_text()
    for answer in ("503 /search?page=1", "200 /search?page=1", "503 /S2B_33TWL_20210601_0_L2A/B04", "206 /S2B"):
        assert answer in requests
    assert search(tmp_path, **keys) == scenes and log.read_text() == requests
    assert search(tmp_path, **keys, refresh_hours=0) == scenes and log.read_text() != requests


def test_mistakes_in_a_search_name_their_cause(tmp_path, server):
    keys = {"url": server[0], "collections": "sentinel-2-l2a"}
    for changes, message in (
        ({"area": None}, "either bbox or an"),
        ({"dates": ("2010-01-01", "2010-12-31")}, "no item that fits"),
        ({"assets": "rde"}, 'Did you mean "red"'),
        ({"url": f"{server[0]}/nothing.json"}, "cannot be read as STAC"),
    ):
        with pytest.raises(StudyError, match=message):
            search(tmp_path, **keys | changes)


@pytest.mark.parametrize("is_served", [False, True])
def test_a_static_catalog_with_relative_links(tmp_path, server, is_served):
    folder = tmp_path / "served"
    for name, shape in (("near", AREA), ("far", shapely.box(0, 0, 1, 1))):
        save(folder / name / "a.tif", flat(200))
        asset = {
            "href": "./a.tif",
            "raster:bands": [{"scale": 0.001, "offset": 0.1}],
            "eo:bands": [{"center_wavelength": 0.83}],
        }
        assets = {"Infrared": asset, "thumbnail": {"href": "./small.tif"}}
        (folder / name / "item.json").write_text(json.dumps(item(name, "2020-06-01", assets, "own", shape)))
    links = [{"rel": "item", "href": f"./{name}/item.json"} for name in ("near", "far")]
    catalog = {"type": "Catalog", "stac_version": "1.0.0", "id": "own", "description": "Simulated", "links": links}
    (folder / "catalog.json").write_text(json.dumps(catalog))
    [scene] = search(tmp_path, url=f"{server[0] if is_served else 'served'}/catalog.json")
    assert (scene.name, names(scene), scene.bands[0].symbol) == ("near", ["infrared"], "N")
    assert read(tmp_path, scene)["infrared"][0, 0] == pytest.approx(0.3)


def test_init_takes_the_address_of_an_image(tmp_path, server):
    small_study(tmp_path / "served")
    address = f"{server[0]}/imagery/scene_2020-06-15.tif"
    init_study(tmp_path / "study", Request([address], [str(tmp_path / "served" / "labels.gpkg")]))
    (scene,) = Study(tmp_path / "study").scenes
    assert {band.path for band in scene.bands} == {address}
