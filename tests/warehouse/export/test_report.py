import base64
import html
import re
import shutil
import zlib
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
from playwright.sync_api import expect, sync_playwright
from scipy.stats import binomtest

from awkward_names import NAMES
from releve.pipeline.metadata import result_metadata
from releve.warehouse.export.folder import export
from releve.warehouse.grid import Window
from releve.warehouse.pictures import bands_to_show
from releve.warehouse.report.charts.matrix import matrix
from releve.warehouse.report.figures.reference import with_limits
from releve.warehouse.report.previews import pieces_of, read_preview, shapes_within, windows_with_data
from releve.warehouse.report.words import percent
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow
from studies import build, edit, plots, rows, small_study

CHROMIUM = shutil.which("chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def text_of(root):
    page = (root / "out" / "report.html").read_text(encoding="utf-8")
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page[page.index("<body>") : page.index("<footer")])).split())


def texts_of(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture(scope="module")
def opened(exported):
    if CHROMIUM is None:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(has_touch=True)
        faults, address = [], (exported / "out" / "report.html").as_uri()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url))
        page.goto(address)
        expect(page.locator("#map")).to_have_attribute("aria-busy", "false")
        yield page
        assert faults == []


def point_at(page, row, col):
    """At a cell of the small study, while the whole map is shown."""
    size = page.locator("#map").bounding_box()
    cell = 0.96 * min(size["width"] / 90, size["height"] / 60)
    place = {"x": size["width"] / 2 + (col - 44.5) * cell, "y": size["height"] / 2 + (row - 29.5) * cell}
    page.locator("#map").hover(position=place)
    return page.locator("#readout")


def test_the_map_shows_each_year_and_layer_with_names_as_text(opened):
    assert opened.locator("b, img").count() == 0
    assert set(opened.locator("#legend button").all_inner_texts()) == {*NAMES.values(), "rejected", "masked"}
    expect(point_at(opened, 30, 55)).to_contain_text(f"2021: {NAMES['water']}")
    opened.select_option("#year", "2020")
    expect(point_at(opened, 30, 56)).to_contain_text(f"2020: {NAMES['heath']}")
    drawn = set()
    for layer in ("Rejected ground", "Confidence", "Dissimilarity", "Change"):
        opened.select_option("#layer", layer)
        expect(opened.locator("#map")).to_have_attribute("aria-busy", "false")
        drawn.add(opened.locator("#map").evaluate("canvas => canvas.toDataURL()"))
    assert len(drawn) == 4
    expect(point_at(opened, 30, 55)).to_have_text(f"2020: {NAMES['heath']}\n2021: {NAMES['water']}")


def test_keys_mouse_and_fingers_move_the_map_and_its_scale_bar(opened):
    def pixels_per_metre():
        return opened.locator("#scale").bounding_box()["width"] / float(opened.inner_text("#scale").removesuffix(" m"))

    opened.locator("#map").press("0")
    size, whole = opened.locator("#map").bounding_box(), pixels_per_metre()
    assert whole == pytest.approx(0.96 * min(size["width"] / 900, size["height"] / 600), rel=0.01)
    opened.locator("#map").press("+")
    assert pixels_per_metre() == pytest.approx(1.5 * whole, rel=0.01)
    x, y = size["x"] + size["width"] / 2, size["y"] + size["height"] / 2
    opened.mouse.move(x - 200, y)
    opened.mouse.down()
    opened.mouse.move(x + 200, y)
    opened.mouse.up()
    opened.mouse.move(x, y)
    expect(opened.locator("#readout")).to_contain_text(NAMES["beech"])
    touch = opened.context.new_cdp_session(opened)
    for kind, reach in (("touchStart", 40), ("touchMove", 80), ("touchEnd", None)):
        fingers = [{"x": x + side * reach, "y": y} for side in (-1, 1)] if reach else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert pixels_per_metre() == pytest.approx(3 * whole, rel=0.02)


def test_nothing_sticks_out_of_a_phone(opened):
    opened.set_viewport_size({"width": 360, "height": 740})
    assert opened.locator("html").evaluate("page => page.scrollWidth") == 360


def test_findings_say_what_the_tables_say(exported):
    text = text_of(exported)
    [(accuracy, low, n)] = rows(
        exported, "select overall_accuracy, overall_accuracy_low, n from accuracy where is_final"
    )
    assert f"95% interval {low:.1%} to" in text and f"{accuracy:.1%} of {n} samples from 18 places" in text
    [(lost,)] = rows(exported, "select -change_m2 / 1e4 from area_change where zone = 'all' and class = '=1+1'")
    assert f"the mapped area of “=1+1” shrank by {lost:.1f} ha" in text
    assert "That test has no labels of 2021" in text
    assert "Estimated area in 2020, from an interpreted sample" in text
    assert "It lies outside this year's imagery. labels.gpkg, row 19" in text
    assert "a random forest (trees 10" in text and "a confidence below 75%" in text and "3-fold" in text
    for title in ("Confusion matrix", "What became what", "Diversity in 2021", "Classes by elevation", "Spectra"):
        assert title in text
    assert "not up to date" not in text


def test_a_stale_study_says_so_and_needs_no_input_files(copy):
    edit(copy, main__decision__min_confidence=0.5)
    Workflow(Study(copy)).publish()
    shutil.rmtree(copy / "imagery")
    (copy / "labels.gpkg").unlink()
    export(Study(copy))
    assert "This report is not up to date. Out of date:" in text_of(copy)
    assert "data:image/png" in (copy / "out" / "report.html").read_text(encoding="utf-8")


def test_without_validation_or_a_map_the_report_claims_neither(tmp_path):
    build(root := small_study(tmp_path, plots()[::6], main__map_years=[]))
    export(Study(root))
    text = text_of(root)
    assert "The accuracy is unknown" in text and "There is no map" in text and "95%" not in text


def test_dagster_shows_the_same_charts_as_images(exported):
    shown = result_metadata(Workflow(Study(exported)).steps["main/accuracy"], True)["Confusion matrix"].md_str
    svg = base64.b64decode(re.match(r"!\[\]\(data:image/svg\+xml;base64,(.*?)\)", shown)[1]).decode()
    assert NAMES["beech"] in texts_of(svg) and "<b>" not in shown
    assert svg in (exported / "out" / "report.html").read_text(encoding="utf-8")


def test_a_matrix_of_250_classes_takes_the_small_ones_together():
    amounts = {(f"c{n}", f"c{other}"): n + 1 for n in range(250) for other in (n, (n + 1) % 250)}
    texts = texts_of(matrix(amounts, "From", "To", str))
    assert sum(int(text) for text in texts if text.isdigit()) == sum(amounts.values())
    assert len({text for text in texts if text.startswith("c")}) == 20 and "(all others)" in texts


def test_scattered_plots_keep_their_detail_and_a_large_map_is_thinned():
    scattered = [Window(3000 * (n % 7), 500 * n, 20, 20) for n in range(39)]
    assert sorted(pieces_of(scattered, 100)) == sorted(scattered)
    few = pieces_of(scattered, 4)
    assert len(few) <= 4 and all(any(piece.overlap(plot) == plot for piece in few) for plot in scattered)
    assert pieces_of(list(Window(0, 0, 2048, 1024).tiles(256)), 100) == [Window(0, 0, 2048, 1024)]
    assert shapes_within([(20_000, 5_000)], 1_000_000) == [(2_000, 500)]


def test_plots_that_share_a_tile_are_told_apart():
    outcomes = np.ones((100, 100))
    outcomes[5:15, 5:15] = outcomes[10:22, 80:90] = outcomes[90:, :7] = 0
    stored = SimpleNamespace(windows=[Window(-100, 300, 100, 100)], outcomes=["oak"], read=lambda window: outcomes)
    assert windows_with_data(stored, 290) == [(-95, 305, 10, 10), (-90, 380, 12, 10), (-10, 300, 10, 7)]


def test_a_preview_is_its_pieces_one_after_another(exported):
    path, pieces = exported / "out/maps/main_drone_2021.tif", [Window(15, 25, 4, 8), Window(50, 80, 10, 10)]
    packed, values = read_preview(path, Window(0, 0, 60, 90), pieces, [piece.shape for piece in pieces])
    with rasterio.open(path) as file:
        expected = np.append(file.read(1)[15:19, 25:33], file.read(1)[50:, 80:])
    assert zlib.decompress(base64.b64decode(packed)) == expected.tobytes() and values == set(expected)


@pytest.mark.parametrize(
    ("wavelengths", "expected"),
    [
        ({"b1": 440, "b2": 490, "b3": 560, "b4": 665, "b8": 840}, ["b4", "b3", "b2"]),
        (dict.fromkeys(["nir", "red", "green", "blue"]), ["red", "green", "blue"]),
        ({"ndvi": None, "red": 645}, ["ndvi"]),
        ({"green": 560, "nir": 840, "red": 665}, ["nir", "red", "green"]),
    ],
)
def test_pictures_are_in_true_colour_else_false_colour_else_grey(wavelengths, expected):
    assert bands_to_show(wavelengths).names == expected


def test_a_share_is_never_rounded_to_all_or_nothing():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_a_samples_accuracy_is_never_certain():
    """49 of 50 places as a simple random sample, and a whole sample of 200 without an error."""
    row = {
        "class": "heath",
        "n_interpreted": 200,
        "users_accuracy": 0.98,
        "users_accuracy_se": (0.98 * 0.02 / 50) ** 0.5,
    }
    row |= {
        "producers_accuracy": 1.0,
        "producers_accuracy_se": 0.0,
        "overall_accuracy": 1.0,
        "overall_accuracy_se": 0.0,
    }
    found = with_limits(row)
    assert (found["users_accuracy_low"], found["users_accuracy_high"]) == pytest.approx(
        binomtest(49, 50).proportion_ci()
    )
    assert found["overall_accuracy_low"] == pytest.approx(0.025 ** (1 / 200))
    assert found["producers_accuracy_low"] is None
