import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import shapely

from releve.warehouse.demo.country import TRUTH_CLASSES, write_country
from releve.warehouse.demo.country_habitats import HABITATS
from simulated_files import band, cell_centres, contents, counted_areas, listed_areas

PAPER_DAYS = {105, 113, 153, 177, 185, 201, 233, 241, 249}


@pytest.fixture(scope="module")
def country(tmp_path_factory):
    folder = tmp_path_factory.mktemp("country")
    write_country(folder, 200)
    return folder


@pytest.fixture(scope="module")
def sites(country):
    """Each site with its main habitat, its cells, and the first of the paper's filters that it fails."""
    x, y, crs = cell_centres(country / "truth/classes_2010.tif")
    shapes = geopandas.read_file(country / "natura2000/sites.gpkg")
    covers = pd.read_csv(country / "natura2000/HABITATS.csv", dtype={"HABITATCODE": str})
    table = shapes.merge(covers.sort_values("COVER_HA").groupby("SITECODE").tail(1), on="SITECODE")
    table = table.merge(pd.read_csv(country / "natura2000/NATURA2000SITES.csv")[["SITECODE", "AREAHA"]])
    cores = table.buffer(-150).to_crs(crs)
    table["cells"] = [np.flatnonzero(shapely.contains_xy(core, x, y)) for core in cores]
    fails = {
        "bird site": table["SITETYPE"] == "A",
        "no longer present": table["NON_PRESENCE_IN_SITE"] == 1,
        "low cover": table["COVER_HA"] < 0.75 * table["AREAHA"],
        "under 50 ha": table["AREAHA"] < 50,
        "outside the region": table.disjoint(geopandas.read_file(country / "region.gpkg").geometry[0]),
        "rare type": table.groupby("HABITATCODE")["SITECODE"].transform("size") < 5,
        "too thin": cores.is_empty,
        "under five pixels": table["cells"].map(len) < 5,
    }
    return table.assign(fails=np.select(list(fails.values()), list(fails), ""))


def test_a_seed_gives_the_same_files_at_any_block_size(country, tmp_path):
    write_country(tmp_path, 200, block=128)
    assert contents(tmp_path) == contents(country)


def test_true_areas_are_those_of_the_truth_rasters(country):
    counted = counted_areas(country, "country.gpkg", TRUTH_CLASSES, 463.312717)
    assert listed_areas(country).to_dict() == pytest.approx(counted, rel=1e-5)


def test_only_spruce_dies_back_and_only_heath_turns_to_grass(country):
    areas = listed_areas(country)
    change = areas[2019] - areas[2010]
    assert np.sign(change[change != 0]).to_dict() == {"9410": -1, "dieback": 1, "4030": -1, "6230": 1}


def test_corine_masks_the_cells_without_a_true_class(country):
    x, y, crs = cell_centres(country / "truth/classes_2010.tif")
    with rasterio.open(country / "corine.tif") as corine:
        to_corine = pyproj.Transformer.from_crs(crs, corine.crs, always_xy=True)
        cols, rows = ~corine.transform @ to_corine.transform(x, y)
        values = corine.read(1)[rows.astype(int), cols.astype(int)]
    is_natural = np.isin(values, [18, *range(23, 38)])
    np.testing.assert_array_equal(is_natural, band(country / "truth/classes_2010.tif") > 0)


def test_each_site_fails_the_filter_in_its_name_and_no_other_site_fails(sites):
    named = sites["SITENAME"].str.extract(r"\((.*)\)")[0].fillna("")
    assert sites["fails"].tolist() == named.tolist()
    assert sites["fails"].nunique() == 9


def test_good_sites_hold_their_habitat_in_every_year(country, sites):
    good = sites[sites["fails"] == ""]
    assert good["HABITATCODE"].value_counts().ge(5).sum() == 23
    assert 4000 < good["cells"].map(len).sum() < 5000
    classes = {code: number for number, habitat in enumerate(HABITATS, 1) for code in habitat.codes}
    for path in country.glob("truth/*.tif"):
        truth = band(path).ravel()
        assert [set(truth[cells]) for cells in good["cells"]] == [{classes[code]} for code in good["HABITATCODE"]]


def test_classes_are_merged_as_in_the_paper(shared):
    paper = pd.read_csv(shared / "reference/papers/000_classes.csv", dtype={"habitat_code": str})
    assert [habitat.codes for habitat in HABITATS] == paper.groupby("class_id")["habitat_code"].agg(tuple).tolist()


def test_the_papers_days_are_the_clearest_and_a_patch_is_never_clear_in_2010(country):
    is_hidden = np.array([band(path) & 0b111 > 0 for path in sorted(country.glob("imagery/*state*"))])
    is_hidden = is_hidden.reshape(5, 12, -1)
    days = np.array([int(path.name[13:16]) for path in sorted(country.glob("imagery/*A2010*state*"))])
    assert set(days[np.argsort(is_hidden.mean(axis=(0, 2)))[:9]]) == PAPER_DAYS
    assert is_hidden.all(axis=1).any(axis=1).tolist() == [True, False, False, False, False]
