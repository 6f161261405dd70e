import geopandas
import numpy as np
import pytest
import rasterio
from rasterio.features import rasterize
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from releve.warehouse.demo.valley import LEGEND, TRUE_CLASSES, YEARS, write_valley
from releve.warehouse.errors import StudyError
from simulated_files import band, contents, counted_areas, listed_areas

SIZE = 202  # neither whole coarse cells nor whole plots


@pytest.fixture(scope="module")
def valley(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valley")
    write_valley(folder, SIZE)
    return folder


def test_a_seed_gives_the_same_files_at_any_block_size(valley, tmp_path):
    write_valley(tmp_path, SIZE, block=84)
    assert contents(tmp_path) == contents(valley)


def test_the_smallest_valleys_differ_by_seed_and_have_plots_of_every_class(tmp_path):
    for seed in (1, 2):
        write_valley(tmp_path / str(seed), 96, seed)
        plots = geopandas.read_file(tmp_path / f"{seed}/labels.gpkg").query("year == 2021")["class"]
        assert plots.value_counts().reindex(LEGEND, fill_value=0).min() >= 5
    assert np.mean(band(tmp_path / "1/truth/classes_2019.tif") != band(tmp_path / "2/truth/classes_2019.tif")) > 0.1


def test_a_valley_too_small_is_refused(tmp_path):
    with pytest.raises(StudyError, match=r"Size 50 .* 96 or more"):
        write_valley(tmp_path, 50)


def test_true_areas_are_those_of_the_truth_rasters(valley):
    assert listed_areas(valley).to_dict() == counted_areas(valley, "boundary.gpkg", TRUE_CLASSES, 10)


def test_only_the_three_known_changes_happen(valley):
    first, last = (band(valley / f"truth/classes_{year}.tif").ravel() for year in (2019, 2023))
    names = [None, *TRUE_CLASSES]
    changes = {(names[a], names[b]) for a, b in zip(first, last, strict=True) if a != b}
    assert changes - {("shrub", "clear-cut")} == {
        ("forest", "clear-cut"),
        ("meadow", "cropland"),
        ("heath", "shrub"),
    }


def test_imagery_is_described_and_one_date_has_a_swath_edge(valley):
    with_gaps = 0
    for path in (valley / "imagery/fine").iterdir():
        with rasterio.open(path) as scene:
            assert scene.descriptions == ("blue", "green", "red", "nir", "swir1", "cloud")
            assert scene.scales == (0.0001,) * 5 + (1,)
            assert "SIMULATED" in scene.tags()
            with_gaps += not scene.read_masks(1).all()
    assert with_gaps == 1
    assert len(list((valley / "imagery/coarse").iterdir())) == 3 * 6 * 6


def test_labels_are_mostly_right_and_neither_trivial_nor_hopeless_to_learn(valley):
    labels = geopandas.read_file(valley / "labels.gpkg")
    features, listed, true, groups = [], [], [], []
    for year in YEARS:
        plots = labels[labels["year"] == year]
        with rasterio.open(valley / f"truth/classes_{year}.tif") as truth:
            numbers = rasterize(
                zip(plots.geometry, range(1, 999), strict=False), truth.shape, transform=truth.transform
            )
            true += [list(LEGEND)[code - 1] for code in truth.read(1)[numbers > 0]]
        scenes = np.stack([band(path, None)[:, numbers > 0] for path in sorted(valley.glob(f"*/fine/*_{year}-*"))])
        clear = np.ma.masked_where(np.repeat(scenes[:, 5:] != 0, 5, axis=1), scenes[:, :5])
        features.append(clear.reshape(3, 2, 5, -1).mean(axis=1).filled(0).reshape(15, -1).T)
        listed += list(plots["class"].iloc[numbers[numbers > 0] - 1])
        groups += list(numbers[numbers > 0])
    assert np.mean(np.array(listed) != true) == pytest.approx(0.02, abs=0.005)
    forest = RandomForestClassifier(15, max_samples=0.4, random_state=0)
    scores = cross_val_score(forest, np.vstack(features), listed, groups=groups, cv=GroupKFold(4))
    assert 0.8 < scores.mean() < 0.95
