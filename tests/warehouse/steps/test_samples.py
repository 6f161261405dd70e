import numpy as np
import pytest
import shapely
from affine import Affine

from studies import (
    CELL,
    LEFT,
    TOP,
    TRANSFORM,
    box,
    build,
    edit,
    frame,
    image,
    notes,
    plots,
    rows,
    save_raster,
    save_shapes,
    small_study,
)  # fmt: skip


def label(name, geometry, **more):
    return {"class": name, "geometry": geometry, **more}


def at(row, col):
    return LEFT + col * CELL, TOP - row * CELL


def cells_of(root, object_id):
    return rows(root, f'select "row", col from samples where object_id = {object_id} order by all')


def losses(root):
    return rows(root, "select object_id, step, n_cells, is_left_out from label_problems order by all")


def test_each_kind_of_shape_gives_its_cells_and_every_loss_is_listed(tmp_path):
    extra = [
        label("beech", shapely.Point(at(10.2, 5.9))),  # 19
        label("beech", shapely.LineString([at(12.5, 1.5), at(12.5, 4.5)])),  # 20
        label("heath", shapely.Point(at(10.1, 40.1)).buffer(0.5)),  # 21: smaller than a cell
        label("heath", box(2, 5, 1, 2)),  # 22: one cell is also object 1's, a beech plot
        label("water", box(-20, 70, 3, 3)),  # 23
        label("water", box(50, 80, 2, 2)),  # 24: on nodata
        label("beech", box(22, 3, 1, 2)),  # 25: within object 3
        label("beech", shapely.Polygon([at(30, 0), at(34, 4), at(30, 4), at(34, 0)])),  # 26: crosses itself
    ]
    root = small_study(tmp_path, plots() + extra)
    values = image()
    values[:, 48:, 78:] = -1
    save_raster(root / "imagery" / "scene_2020-06-15.tif", values, nodata=-1)
    build(root, until="splits")
    assert cells_of(root, 2) == [(row, col) for row in (2, 3, 4) for col in (18, 19, 20)]
    assert cells_of(root, 19) == [(10, 5)]
    assert cells_of(root, 20) == [(12, 1), (12, 2), (12, 3), (12, 4)]
    assert cells_of(root, 21) == [(10, 40)]
    assert cells_of(root, 22) == [(2, 6)]
    assert {(31, 0), (32, 3)} <= set(cells_of(root, 26))
    assert losses(root) == [
        (1, "conflict", 1, False),
        (22, "conflict", 1, False),
        (23, "off_imagery", None, True),
        (24, "no_imagery", 4, True),
        (25, "same_cell", 2, True),
    ]
    assert rows(root, "select reason from label_problems where object_id = 1")[0][0].endswith("object 22.")


def test_an_inward_buffer_then_a_minimum_of_pixels(tmp_path):
    sites = [label(name, box(row, 30 * n, 7, 7)) for n, name in enumerate(("beech", "heath")) for row in (0, 20)]
    sites += [label("beech", box(40, 0, 2, 20)), label("beech", box(50, 0, 4, 4)), label("beech", box(50, 10, 5, 5))]
    root = small_study(tmp_path, sites, main__sampling={"inward_buffer_m": 12, "min_pixels": 5})
    build(root)
    assert rows(root, "select object_id, count(*) from samples group by all order by all") == [
        (1, 25), (2, 25), (3, 25), (4, 25), (7, 9),
    ]  # fmt: skip
    assert rows(root, "select step, n_labels_left_out from label_steps order by position") == [
        ("inward_buffer", 1), ("min_pixels", 1),
    ]  # fmt: skip


def test_a_huge_polygon_is_capped_evenly_and_still_conflicts(tmp_path):
    labels = [label("beech", box(0, 0, 60, 30)), label("heath", box(0, 30, 60, 30)), label("water", box(7, 7))]
    root = small_study(tmp_path, labels, main__sampling__max_per_group=8)
    build(root, until="splits")
    samples = frame(root, "from samples where object_id = 1")
    assert len(samples) == 8 and np.ptp(samples["row"]) > 20
    assert (3, "conflict", 1, True) in losses(root)
    assert "no training sample, so they are not in the map. See label_problems: water" in notes(root)


def test_labels_go_to_the_sensors_year_that_holds_them(tmp_path):
    periods = [
        ("2019-09-01", "2020-09-01"),
        ("2020-10-05", "2020-10-05"),
        ("2019-01-01", "2022-01-01"),
        ("2015-05-05",) * 2,
    ]
    labels = [own | {"start": periods[n % 4][0], "end": periods[n % 4][1]} for n, own in enumerate(plots())]
    root = small_study(
        tmp_path, labels, years=(2020, 2021),
        sensors__drone__year_starts=9, labels__year=None, labels__date_column="start", labels__end_date_column="end",
    )  # fmt: skip
    build(root, until="splits")
    found = rows(root, "select distinct object_id, year from samples where object_id <= 4 order by all")
    assert found == [(1, 2019), (2, 2020), (3, 2019), (3, 2020)]
    assert (4, "no_imagery_in_year", None, True) in losses(root)


def test_a_cell_that_was_surveyed_on_several_dates_has_its_commonest_class(tmp_path):
    labels = [own | {"day": "2020-05-01"} for own in plots()]
    labels += [label("heath", box(2, 3, 1, 2), day="2020-08-01"), label("beech", box(2, 4), day="2020-09-01")]
    root = small_study(tmp_path, labels, labels__date_column="day")
    build(root, until="splits")
    assert rows(root, "select col, class from samples where row = 2 and col < 6 order by col") == [
        (4, "beech"),
        (5, "beech"),
    ]
    assert "2 labels lie on cells that have another class on as many or more dates" in notes(root)


@pytest.mark.parametrize(
    ("name", "crs"), [("labels.shp", "EPSG:3035"), ("labels.geojson", "EPSG:4326"), ("labels.csv", "EPSG:4326")]
)
def test_the_same_labels_in_another_format_and_crs_give_the_same_samples(tmp_path, name, crs):
    import geopandas as gpd

    # The points lie on the corners of cells, where a rounding error would pick another.
    labels = plots() + [label("beech", shapely.Point(at(15, col))) for col in range(2, 28, 3)]
    root = small_study(tmp_path, labels)
    listed = "select sample_id, group_id, class, x, y from samples order by all"
    build(root, until="samples")
    expected = rows(root, listed)
    moved = gpd.read_file(root / "labels.gpkg").to_crs(crs)
    if name.endswith(".csv"):
        moved.to_wkt(rounding_precision=-1).rename(columns={"geometry": "WKT"}).to_csv(
            root / name, index=False, sep=";"
        )
        edit(root, labels={"path": name, "class_column": "class", "crs": crs})
    elif name.endswith(".shp"):
        for kind, own in moved.groupby(moved.geom_type):
            own.to_file(root / f"{kind}.shp")
        edit(root, labels=[{"path": f"{kind}.shp", "class_column": "class"} for kind in ("Polygon", "Point")])
    else:
        moved.to_file(root / name)
        edit(root, labels__path=name)
    build(root, until="samples")
    assert rows(root, listed) == expected


def test_labels_outside_the_study_area_train_and_masked_ones_do_not(tmp_path):
    root = small_study(tmp_path, area={"path": "area.gpkg"}, main__masks={"town": "cover = 7"})
    save_shapes(root / "area.gpkg", [{"geometry": box(10, 0, 5, 90)}])
    cover = np.ones((12, 18), np.uint8)
    cover[8:, :2] = 7
    save_raster(root / "cover.tif", cover, transform=TRANSFORM @ Affine.scale(5))
    edit(root, layers__cover={"path": "cover.tif", "kind": "classes"})
    build(root, until="splits")
    assert losses(root) == [(5, "mask town", 9, True)]
    assert rows(root, "select count(*) from samples") == [(17 * 9,)]
