import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from typer.testing import CliRunner

from releve.pipeline.cli import app
from releve.warehouse.errors import StudyError
from releve.warehouse.reference.drawing import draw_sample
from releve.warehouse.reference.reviewing import write_round
from releve.warehouse.reference.rounds import Round
from releve.warehouse.reference.samples import Sample
from releve.warehouse.reference.simulated import fill_from_truth
from releve.warehouse.study import Study
from studies import (
    CLASSES,
    CRS,
    SPECTRA,
    box,
    build,
    contents,
    edit,
    frame,
    image,
    notes,
    plots,
    rows,
    save_raster,
    save_shapes,
    small_study,
)

NAMES = ("beech", "heath", "<b>water")
TRUE_GROUND = gpd.GeoDataFrame({"class": NAMES}, geometry=[box(0, 30 * n, 60, 30) for n in range(3)], crs=CRS)
CORRECTED = "objects where starts_with(source, 'reference/')"


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    """The labels are of 2020, and the first is wrong. On the film of 1980, heath looks half like beech."""
    labels = [own | {"class": NAMES[CLASSES.index(own["class"])], "use": "train"} for own in plots()]
    labels[0]["class"], labels[5]["use"], labels[11]["use"] = "heath", "test", "test"
    root = small_study(tmp_path_factory.mktemp("reviewed"), labels, main__train_years=2020)
    edit(root, labels__test_where="use = 'test'", main__learners__forest__trees=25)
    film = image(seed=1)
    film[1:, :, 30:60] += (SPECTRA[0] - SPECTRA[1])[1:, None, None].astype(np.int16)
    save_raster(root / "imagery" / "scene_1980-06-15.tif", film)
    build(root)
    for arguments in (["sample", root, "net", "--year", 1980, "--grid", 5], ["review", root, "--count", 60]):
        assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
    return root


@pytest.fixture(scope="module")
def corrected(reviewed, tmp_path_factory):
    root = shutil.copytree(reviewed, tmp_path_factory.mktemp("corrected") / "study")
    for sheet in (*Round.of(Study(root)), *Sample.of(Study(root))):
        fill_from_truth(sheet, TRUE_GROUND)
    assert not [key for key in build(root) if key.startswith(("pixels", "scenes"))]
    return root


def test_the_queue_has_the_wrong_label_and_places_away_from_all_that_tests(reviewed):
    queue = gpd.read_parquet(reviewed / Study(reviewed).manifest.entries["main/review_queue"].files["review_queue"][0])
    assert queue["rank"].tolist() == list(range(1, len(queue) + 1))
    assert queue.iloc[0][["object_id", "predicted"]].tolist() == [1, "beech"]
    places = queue[queue["object_id"].isna()]
    assert set(places["year"]) == {1980, 2020} and (places["confidence"] < 1).all()
    centres = places.set_geometry(places.centroid)
    assert centres.sjoin(gpd.read_file(reviewed / "reference/samples/net/net.gpkg")).empty
    assert centres.sjoin(gpd.read_file(reviewed / "labels.gpkg").query("use == 'test'")).empty


def test_the_contact_sheet_shows_every_place_and_keeps_class_names_as_text(reviewed):
    page = (reviewed / "reference/corrections/round_1/contact_sheet.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 60 and "round_1_60" in page
    assert "&lt;b&gt;water" in page and "<b>water" not in page


def test_an_unfilled_round_reruns_nothing_and_the_next_has_other_places(reviewed, tmp_path):
    root = shutil.copytree(reviewed, tmp_path / "study")
    path = root / "reference/corrections/round_1/round_1.gpkg"
    first = gpd.read_file(path)
    first.iloc[::-1].to_file(path)
    second = gpd.read_file(root / write_round(Study(root), year=1980, count=5).geopackage)
    assert second["id"][0] == "round_2_1" and second.merge(first, on=["year", "longitude", "latitude"]).empty
    assert set(build(root)) <= {"main/agreement"}
    (path.parent / "mine.csv").write_text("id,class\nround_1_02,heat\n")
    with pytest.raises(StudyError, match=r'mine.csv, line 2: "heat".*Did you mean "heath"'):
        build(root)


def test_corrections_replace_labels_and_leave_the_folds_alone(reviewed, corrected):
    assert rows(corrected, f"select count(*) from {CORRECTED}") == [(60,)]
    plot = 'select distinct class, group_id from samples where year = 2020 and "row" in (2, 3, 4) and col in (3, 4, 5)'
    assert rows(corrected, plot) == [("beech", "shape 1")]
    assert rows(corrected, "from folds") == rows(reviewed, "from folds")
    assert rows(corrected, f"select distinct group_id from {CORRECTED} except select group_id from folds") == []
    assert rows(corrected, "select step from label_problems where object_id = 1") == [("corrected",)]


def test_a_confirmed_label_goes_on_testing(tmp_path):
    labels = plots()
    labels[0]["class"] = "heath"
    root = small_study(tmp_path, labels, main__learners={"lda": {}})
    build(root)
    tested = "select count(*), count(*) filter (reference != predicted) from predictions"
    before = rows(root, tested)
    write_round(Study(root), year=2020, count=1)
    (sheet,) = Round.of(Study(root))
    fill_from_truth(sheet, gpd.GeoDataFrame({"class": ["heath"]}, geometry=[box(0, 0, 60, 90)], crs=CRS))
    build(root)
    assert rows(root, f"select class from {CORRECTED}") == [("heath",)]
    assert rows(root, tested) == before and before[0][1] > 0


def test_a_round_helps_in_a_year_that_does_not_train_and_is_scored_on_the_same_places(corrected):
    scores = frame(corrected, "from correction_rounds order by round")
    assert set(scores["scored_on"]) == {"sample", "test_labels", "unseen_groups"}
    assert (scores.groupby("scored_on")["n"].nunique() == 1).all()
    final = scores[scores["is_final"]]
    assert final[["sample", "round", "n_corrections"]].values.tolist() == [["net", 0, 0], ["net", 1, 60]]
    before, after = final["overall_accuracy"]
    assert before < 0.9 and after > 0.98
    assert rows(corrected, "select distinct overall_agreement from agreement") == [(pytest.approx(after),)]
    leaked = (
        "from predictions semi join (from samples where year = 1980) using (sample_id) where design = 'other_years'"
    )
    assert rows(corrected, leaked) == []


def test_a_rebuild_keeps_the_rounds_and_a_grid_leaves_out_corrected_cells(corrected, tmp_path):
    root = shutil.copytree(corrected, tmp_path / "study")
    before = contents(root / "reference")
    for folder in ("warehouse", "out", ".releve"):
        shutil.rmtree(root / folder)
    with pytest.raises(StudyError, match="Use `releve run` first"):
        write_round(Study(root))
    build(root)
    assert contents(root / "reference") == before
    pd.testing.assert_frame_equal(*(frame(own, "from correction_rounds") for own in (root, corrected)))
    [(n_corrected,)] = rows(root, "select count(*) from samples where year = 1980")
    assert len(draw_sample(Study(root), "every", 1980, grid=1).ids) == 60 * 90 - n_corrected


def test_shapes_drawn_into_a_round_are_corrections_unless_they_lie_on_a_test(reviewed, tmp_path):
    root = shutil.copytree(reviewed, tmp_path / "study")
    path = root / "reference/corrections/round_1/round_1.gpkg"
    sheet = gpd.read_file(path)
    added = gpd.GeoDataFrame(
        {"class": "Heath", "year": 1980}, [0, 1], geometry=[box(12, 40, 2, 2), box(42, 18)], crs=CRS
    )
    pd.concat([sheet, added]).to_file(path)
    build(root, until="samples")
    cells = rows(root, 'select class, "row", col from samples where year = 1980 order by all')
    assert cells == [("heath", row, col) for row in (12, 13) for col in (40, 41)]
    assert "1 corrections lie on test-only labels" in notes(root)
    pd.concat([sheet, added.drop(columns="year")]).to_file(path)
    with pytest.raises(StudyError, match=r'has the year "". Give one of 1980, 2020'):
        build(root)


def test_objects_are_queued_with_their_shapes_and_corrected_whole(tmp_path):
    root = small_study(tmp_path, main__unit="object", main__objects__polygons="crowns.gpkg", validation__folds=2)
    # The crowns across the stripes' edges are mixed, and so in doubt.
    crowns = [*(own["geometry"] for own in plots()), *(box(row, 28, 3, 4) for row in (10, 30, 50))]
    save_shapes(root / "crowns.gpkg", [{"geometry": own} for own in crowns])
    build(root, until="review_queue")
    sheet = write_round(Study(root))
    assert set(shapely.normalize(sheet.shapes(CRS))) == set(shapely.normalize(crowns[-3:]))
    fill_from_truth(sheet, gpd.GeoDataFrame({"class": ["heath"]}, geometry=[box(0, 0, 60, 90)], crs=CRS))
    build(root, until="samples")
    assert rows(root, "select class, count(*) from samples where object_id > 18 group by 1") == [("heath", 3)]
