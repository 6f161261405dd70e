import duckdb
import numpy as np
import pytest

from releve.sql import query
from releve.warehouse.errors import StudyError
from releve.warehouse.study import Study
from studies import HEIGHT, WIDTH, box, build, edit, plots, rows, save_raster, save_shapes, small_study

STRIPE_M2 = 30 * 60 * 100
SURVEY = {
    "records": "records.csv",
    "scale": "percent",
    "invasive": ["Asclepias syriaca"],
    "target": {"name": "souslik", "food": ["Festuca"], "avoids": ["Asclepias"], "max_avoided_cover": 20},
    "phases": [
        {"name": "fallow"},
        {"name": "steppe I", "indicators": ["Festuca"], "min_cover": 25},
        {"name": "steppe II", "indicators": ["Stipa"]},
        {"name": "scrub", "indicators": ["Crataegus"]},
        {"name": "wood", "indicators": ["Quercus"]},
    ],
}


def surveyed_study(root, **changes):
    """Stripes of fallow, steppe and scrub. The two northern steppe plots are in phase II. One plot is off the map."""
    steppe = [{"Festuca": 50, "Stipa": 5}] * 2 + [{"Festuca": 50, "Asclepias syriaca": n} for n in (0, 10, 20, 30)]
    covers = [{"Asclepias syriaca": 60}] * 6 + steppe + [{"Crataegus": 50}] * 7
    lines = [f"{plot},2020-06-01,{name},{n}" for plot, own in enumerate(covers) for name, n in own.items()]
    shapes = [plot["geometry"] for plot in plots()] + [box(100, 100)]
    small_study(root, [{"plot": n, "geometry": shape} for n, shape in enumerate(shapes)], (2020, 2021))
    (root / "records.csv").write_text("\n".join(["plot,date,species,cover", *lines]))
    legend = {"steppe": {"codes": ["steppe I", "steppe II"]}}
    save_shapes(root / "shrubs.gpkg", [{"geometry": box(12, 70).centroid}])
    shrubs = {"path": "shrubs.gpkg", "class_name": "scrub", "year": 2020}
    edit(root, labels=[{"path": "labels.gpkg", "survey": SURVEY}, shrubs], legend=legend, **changes)
    return root


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    zones = {"north": {"path": "north.gpkg"}, "height": {"from_layer": "dem", "breaks": [0, 40, 100]}}
    root = surveyed_study(
        tmp_path_factory.mktemp("survey"), zones=zones, layers={"dem": {"path": "dem.tif", "kind": "elevation"}}
    )
    save_shapes(root / "north.gpkg", [{"geometry": box(0, 0, 30, WIDTH)}])
    save_raster(root / "dem.tif", np.indices((HEIGHT, WIDTH), np.float32)[0], names=None)
    build(root)
    return root


def indicators(root, columns, zone, year=2020):
    return rows(root, f"select {columns} from habitat_indicators where zone = '{zone}' and year = {year}")


def test_indicators_of_the_whole_area(root):
    assert indicators(root, "phase, n_plots, area_basis, invasive_cover_pct, regeneration, suitability", "all") == [
        ("fallow", 6, "mapped", 60, 0, 0),
        ("steppe I", 4, "apportioned", 15, 0.25, 0.75),
        ("steppe II", 2, "apportioned", 0, 0.5, 1),
        ("scrub", 6, "mapped", 0, 0.75, 0),
        ("wood", 0, "not_mapped", None, 1, None),
    ]
    areas = [area for (area,) in indicators(root, f"area_m2 / {STRIPE_M2}", "all")]
    assert areas[:4] == pytest.approx([1, 4 / 6, 2 / 6, 1], rel=0.005)
    assert areas[4] is None


@pytest.mark.parametrize(
    ("zone", "plots", "shares", "invasive"),
    [("north", [4, 2, 2, 4], [2, 1, 1, 2], 5), ("height 40 to 100", [2, 2, 0, 2], [2, 2, 0, 2], 25)],
)
def test_each_zone_goes_by_its_own_plots(root, zone, plots, shares, invasive):
    counts, sixths, covers = zip(*indicators(root, "n_plots, share * 6, invasive_cover_pct", zone)[:4], strict=True)
    assert (list(counts), list(sixths), covers[1]) == (plots, pytest.approx(shares, abs=0.02), invasive)


def test_a_year_without_visits_has_only_what_the_map_gives(root):
    found = indicators(root, "n_plots, area_basis, area_m2 is null, suitability", "all", 2021)
    assert found[:2] == [(0, "mapped", False, None), (0, "no_plots", True, None)]


def test_rejected_ground_belongs_to_no_phase():
    with duckdb.connect() as db:
        db.execute("""
            create table class_areas(zone, class, status, area_m2, share) as
            values ('z', 'a', 'classified', 50, 0.5), ('z', null, 'rejected', 30, 0.3), ('z', null, 'masked', 20, 0.2);
            create table phases(position, phase, class, regeneration, is_mapped) as
            values (1, 'a', 'a', 0, true), (2, 'b', 'b', 1, true);
            create table zone_plots(zone text, phase text, invasive_cover_pct double, is_suitable boolean)
        """)
        found = db.sql(query("survey_indicators")).project("phase, area_m2, share, zone_rejected_share").fetchall()
    assert sorted(found) == [("a", 50, 0.5, 0.3), ("b", 0, 0, 0.3)]


def test_both_tables_are_exported(root):
    assert rows(root, "select phase, class from plot_phases where plot = '6'") == [("steppe II", "steppe")]
    files = [root / "out" / "tables" / f"{name}.csv" for name in ("plot_phases", "habitat_indicators")]
    assert [len(file.read_text().splitlines()) - 1 for file in files] == [19, 2 * 4 * 5]


def test_new_records_reach_the_indicators_without_a_new_map(root):
    records = root / "records.csv"
    before = records.read_text()
    records.write_text(before.replace("syriaca,60", "syriaca,7"))
    assert {key.split("/")[key.startswith("main")] for key in build(root)} == {
        "objects",
        "plot_phases",
        "habitat_indicators",
    }
    assert indicators(root, "invasive_cover_pct", "all")[0] == (7,)
    records.write_text(before)
    build(root)


def test_the_survey_and_the_imagery_must_agree_on_when_a_year_starts(tmp_path):
    study = Study(surveyed_study(tmp_path, sensors__drone__year_starts=3))
    with pytest.raises(StudyError, match=r"Set year_starts = 3 under \[labels.survey\]"):
        _ = study.labels
