import tomllib
from importlib.resources import files

import pandas as pd
import pyogrio
import pytest
import shapely

from label_files import load, steps_by_row, write_shapes
from releve.warehouse.errors import StudyError
from releve.warehouse.labels.loading import STEPS
from releve.warehouse.settings.labels import ClassSettings

HEADER = "SITECODE,HABITATCODE,COVER_HA,PERCENTAGE_COVER,NON_PRESENCE_IN_SITE"
# Each site's type, hectares and habitat rows, then its class or the step that drops it.
SITES = [
    ("B", 100, ["91E0,75,,", "9130,20,,"], "91E0"),
    ("C", 50, ["91e0*,20,,0", "91E0,20,,"], "91E0"),
    ("B", 100, ["9130,,80,", "4030,90,,1"], "9130"),
    ("B", 100, ["9130,130,10,"], "9130"),
    ("A", 100, ["9130,100,,"], "site_type"),
    ("B", 49, ["9130,49,,"], "site_area"),
    ("B", 100, ["9130,74.9,99,"], "site_cover"),
    ("B", 100, ["9130,,,"], "site_cover"),
    ("B", 100, [], "site_cover"),
    ("B", 100, ["9130,80,,", "9110,80,,"], "site_cover"),
    ("B", 100, ["3150,100,,"], "site_habitat"),
    ("B", 100, ["4030,100,,"], "sites_per_class"),
]
CODES = [f"DE{number:07}" for number in range(len(SITES))]
EXPECTED = [outcome for *_, outcome in SITES]


def outline(number, hectares):
    west = 4_321_000 + 10_000 * number  # from 10° E, 52° N
    return shapely.box(west, 3_210_000, west + 1_000, 3_210_000 + 10 * hectares)


@pytest.fixture
def judge(tmp_path):
    outlines = [outline(number, site[1]) for number, site in enumerate(SITES)]
    write_shapes(tmp_path, "sites.gpkg", outlines, "EPSG:3035", SITECODE=CODES, SITETYPE=[s[0] for s in SITES])
    rows = [f"{code},{row}" for code, site in zip(CODES, SITES, strict=True) for row in site[2]]
    (tmp_path / "habitats.csv").write_text("\n".join([HEADER, *rows]))

    def judge(legend=None, path="sites.gpkg", where=None, **settings):
        sites = {"habitats": "habitats.csv", "min_sites": 2} | settings
        return load(tmp_path, {"path": path, "where": where, "sites": sites}, legend=legend)

    return judge


def outcomes(labels):
    classes = dict(zip(labels.objects["source_row"], labels.objects["class"], strict=True))
    return [outcome for _, outcome in sorted((classes | steps_by_row(labels)).items())]


def test_each_rule_drops_its_sites(judge):
    labels = judge()
    assert outcomes(labels) == EXPECTED
    assert labels.objects["group"].tolist() == CODES[:4]
    assert "Its main habitat covers only 74.9%." in labels.dropped["reason"].tolist()
    assert labels.dropped["step"].tolist() == sorted(labels.dropped["step"], key=STEPS.index)


def test_the_tables_may_lie_in_the_geopackage_of_the_boundaries(judge, tmp_path):
    habitats = pd.read_csv(tmp_path / "habitats.csv", dtype={"HABITATCODE": str})
    pyogrio.write_dataframe(habitats, tmp_path / "sites.gpkg", layer="HABITATS")
    assert outcomes(judge(habitats={"path": "sites.gpkg", "layer": "HABITATS"})) == EXPECTED


def test_each_rule_is_a_setting(judge):
    labels = judge(types=[], min_area_ha=0, min_cover_pct=50, exclude_codes=[], min_sites=1)
    assert outcomes(labels)[4:] == [*["9130"] * 3, *["site_cover"] * 3, "3150", "4030"]


def test_sites_are_counted_by_code_before_the_legend_merges_them(judge):
    labels = judge({"wet or dry": ["91E0", "4030"]}, only_legend=True)
    assert outcomes(labels)[:4] == ["wet or dry", "wet or dry", "site_habitat", "site_habitat"]
    assert outcomes(labels)[-1] == "sites_per_class"


def test_filtered_sites_are_not_counted(judge):
    assert outcomes(judge(where=f"sitecode != '{CODES[0]}'"))[:2] == ["filter", "sites_per_class"]
    assert set(outcomes(judge(where="false"))) == {"filter"}


def test_a_region_in_another_crs(judge, tmp_path):
    write_shapes(tmp_path, "zone.geojson", [shapely.box(-60, 51.9, 10.2, 52.1)], "EPSG:4326")
    assert outcomes(judge(region="zone.geojson")) == ["91E0", "91E0", "region", "region", "site_type"] + ["region"] * 7


def test_the_site_table_overrides_the_boundaries(judge, tmp_path):
    (tmp_path / "table.csv").write_text(f"sitecode;sitetype;areaha\n{CODES[4]};C;100\n{CODES[5]};B;50,5\n")
    assert outcomes(judge(site_table="table.csv")) == [*EXPECTED[:4], "9130", "9130", *EXPECTED[6:]]


def test_a_site_in_several_rows_is_one_site(judge, tmp_path):
    write_shapes(tmp_path, "parts.shp", [outline(0, 30), outline(1, 30)], "EPSG:3035", SITECODE=[CODES[0]] * 2)
    with pytest.raises(StudyError, match="no SITETYPE column"):
        judge(path="parts.shp")
    assert outcomes(judge(path="parts.shp", types=[], min_sites=1)) == ["91E0"] * 2
    assert outcomes(judge(path="parts.shp", types=[])) == ["sites_per_class"] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"SITECODE,HABITATCODE,PERCENTAGECOVER\n{CODES[0]},N16,80", "it is the HABITATCLASS table"),
        (f"{HEADER}\n{CODES[0]},9.10E+01,80,,", "line 2.*habitat 91E0"),
        (f"{HEADER}\nFR0000001,9130,80,,", "No site of sites.gpkg"),
        (f"SITECODE,HABITATCODE,HA\n{CODES[0]},9130,80", 'no column "COVER_HA"'),
    ],
)
def test_wrong_habitat_tables(judge, tmp_path, text, message):
    (tmp_path / "other.csv").write_text(text)
    with pytest.raises(StudyError, match=message):
        judge(habitats="other.csv")


def test_the_annex_legend_merges_codes_as_the_paper_does(shared):
    text = (files("releve.warehouse.labels") / "annex1_legend.toml").read_text(encoding="utf-8")
    legend = [ClassSettings(**entry) for entry in tomllib.loads(text)["legend"].values()]
    paper = pd.read_csv(shared / "reference/papers/000_classes.csv", dtype=str)
    expected = [sorted(codes) for _, codes in paper.groupby("class_id")["habitat_code"]]
    assert sorted(entry.codes for entry in legend) == sorted(expected)
    assert len({entry.colour for entry in legend}) == 18
