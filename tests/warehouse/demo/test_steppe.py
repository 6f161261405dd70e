import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.features
import shapely
from scipy.ndimage import uniform_filter
from sklearn.ensemble import RandomForestClassifier

from releve.warehouse.demo.steppe import DATES, LEGEND, SURVEY, write_steppe
from releve.warehouse.errors import StudyError
from simulated_files import band, contents

NAMES = np.array(["", *LEGEND])
CODES = ["r", "+", "1", "2", "3", "4", "5"]
COVER_LIMITS = {"lowest": [0, 0, 1, 5, 25, 50, 75], "highest": [1, 1, 5, 25, 50, 75, 100]}


@pytest.fixture(scope="module", params=[(1000, 0), (601, 2)], ids=str)
def steppe(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("steppe")
    write_steppe(folder, *request.param)
    return folder


def classes_under(folder, shape):
    with rasterio.open(folder / "truth/classes.tif") as truth:
        assert shapely.box(*truth.bounds).contains(shape)
        is_under = rasterio.features.geometry_mask([shape], truth.shape, truth.transform, invert=True)
        return set(NAMES[truth.read(1)[is_under]])


def test_flights_are_rgb_and_one_misses_a_corner(steppe):
    missing = []
    for date in DATES:
        with rasterio.open(steppe / f"imagery/ortho_{date}.tif") as image:
            assert (image.crs.to_epsg(), image.res, image.dtypes) == (32634, (0.04, 0.04), ("uint8",) * 3)
            assert [colour.name for colour in image.colorinterp] == ["red", "green", "blue"]
            missing.append((image.read() == image.nodata).mean())
    assert sorted(missing)[:5] == [0] * 5
    assert 0.01 < max(missing) < 0.05


def test_plots_lie_well_inside_the_class_of_their_phase(steppe):
    plots = geopandas.read_file(steppe / "plots.gpkg").merge(pd.read_csv(steppe / "truth/phases.csv"))
    class_of = {phase: name for name, entry in LEGEND.items() for phase in entry["codes"]}
    assert plots["phase"].map(class_of).value_counts().to_dict() == {"steppe": 17, "fallow": 7}
    for circle, phase in zip(plots.buffer(0.6), plots["phase"], strict=True):
        assert classes_under(steppe, circle) == {class_of[phase]}


def test_points_and_the_transect_lie_on_their_class(steppe):
    points, transect = (geopandas.read_file(steppe / f"{name}.gpkg") for name in ("points", "transect"))
    assert points["class"].value_counts().to_dict() == {"shrubs": 40, "fallow": 30}
    assert transect.length.sum() == pytest.approx(40, abs=1)
    for name, shape in pd.concat([points, transect]).dissolve("class").geometry.items():
        assert classes_under(steppe, shape) == {name}


@pytest.mark.parametrize("limit", COVER_LIMITS)
def test_releves_give_the_true_phases_wherever_in_its_range_a_code_is_put(steppe, limit):
    records = pd.read_csv(steppe / "releves.csv")
    records["cover"] = [COVER_LIMITS[limit][CODES.index(code)] for code in records["cover"]]
    covers = records.pivot(index=["plot", "date"], columns="species", values="cover").fillna(0).groupby("plot").mean()
    first, *later = SURVEY["phases"]
    phases = pd.Series(first["name"], covers.index)
    for phase in later:
        phases[covers[phase["indicators"]].sum(axis=1) >= phase["min_cover"]] = phase["name"]
    assert phases.to_dict() == dict(pd.read_csv(steppe / "truth/phases.csv").to_numpy())


def test_true_areas_and_zones_each_share_out_the_image(steppe):
    classes = band(steppe / "truth/classes.tif")
    counted = {name: np.sum(classes == code) * 0.04**2 for code, name in enumerate(LEGEND, 1)}
    assert dict(pd.read_csv(steppe / "truth/areas.csv").to_numpy()) == pytest.approx(counted)
    zones = geopandas.read_file(steppe / "zones.gpkg")
    assert zones["name"].nunique() == 3
    assert [zones.area.sum(), zones.union_all().area] == pytest.approx([classes.size * 0.04**2] * 2)


def test_the_series_beats_one_date_and_texture_adds_to_it(tmp_path):
    write_steppe(tmp_path)
    rows, cols = np.random.default_rng(0).integers(1000, size=(2, 1500))
    classes, is_west = band(tmp_path / "truth/classes.tif")[rows, cols], cols < 500
    images = [band(tmp_path / f"imagery/ortho_{date}.tif", None).astype(np.float32) for date in DATES]
    colours = [values[rows, cols] for image in images for values in image]
    textures = [
        uniform_filter((image[1] - uniform_filter(image[1], side)) ** 2, 17)[rows, cols]
        for image in images
        for side in (3, 9)
    ]

    def accuracy_in_the_east(features):
        table = np.column_stack(features)
        model = RandomForestClassifier(30, random_state=0).fit(table[is_west], classes[is_west])
        return model.score(table[~is_west], classes[~is_west])

    one_date, series, both = map(accuracy_in_the_east, (colours[:3], colours, colours + textures))
    assert one_date + 0.1 < series < both - 0.1


def test_the_seed_changes_the_scene_and_the_block_does_not(tmp_path):
    for name, options in {"first": {}, "blocks": {"block": 256}, "seed": {"seed": 1}}.items():
        write_steppe(tmp_path / name, 600, **options)
    first, reseeded = contents(tmp_path / "first"), contents(tmp_path / "seed")
    assert contents(tmp_path / "blocks") == first
    assert {name for name in first if first[name] == reseeded[name]} == {"zones.gpkg", "truth/phases.csv"}


def test_too_small_a_scene_is_refused(tmp_path):
    with pytest.raises(StudyError, match="Use 600 or more"):
        write_steppe(tmp_path, 599)
