import math

import pytest
import shapely

from releve.warehouse.errors import StudyError
from releve.warehouse.study import Study
from studies import CLASSES, LEFT, TOP, box, build, plots, rows, small_study


def point(row, col):
    return box(row, col).centroid


def transects(**columns):
    """Down the middle of each stripe, 475 m long."""
    return [
        {"class": name, "geometry": shapely.LineString([point(5, 30 * stripe + 15), point(52.5, 30 * stripe + 15)])}
        | columns
        for stripe, name in enumerate(CLASSES)
    ]


def left_out_together(root):
    """For each group: its samples, and the folds in which any of them tests."""
    build(root, until="splits")
    sizes = "select count(*), count(distinct fold) from splits where role = 'test' group by group_id"
    assert not rows(root, "select fold from splits group by repeat, fold, group_id having count(distinct role) > 1")
    return rows(root, sizes)


def test_a_point_becomes_a_disc_that_is_left_out_whole(tmp_path):
    centres = [plot | {"geometry": plot["geometry"].centroid} for plot in plots()]
    # Within 12 m lie the central cell and its four neighbours at 10 m.
    assert left_out_together(small_study(tmp_path, centres, labels__radius_m=12)) == [(5, 1)] * 18


def test_a_polygon_becomes_its_largest_circle(tmp_path):
    triangle = shapely.Polygon([(LEFT, TOP - 300), (LEFT + 40, TOP - 300), (LEFT, TOP - 270)])
    labels = [{"class": "beech", "geometry": triangle}, *plots()]
    circles = Study(small_study(tmp_path, labels, labels__inscribed_circle=True)).labels.objects.geometry
    assert circles.area.tolist() == pytest.approx([math.pi * 10**2] + [math.pi * 15**2] * 18, rel=0.01)
    assert circles[0].centroid.distance(shapely.Point(LEFT + 10, TOP - 290)) < 0.1


def test_a_transect_becomes_points_in_five_parts(tmp_path):
    root = small_study(tmp_path, transects(), labels__spacing_m=50)
    assert left_out_together(root) == [(2, 1)] * 15
    objects = Study(root).labels.objects
    assert objects["object_id"].tolist() == list(range(1, 31))
    first = objects[objects["source_row"] == 1]
    # Nine gaps leave 12.5 m at each end.
    assert (TOP - first.geometry.y).tolist() == pytest.approx([530 - 12.5 - 50 * place for place in range(10)])
    assert first["group_id"].tolist() == [f"line 1 part {place // 2 + 1}" for place in range(10)]


def test_a_transect_walked_backwards_in_another_year_has_the_same_parts(tmp_path):
    again = [line | {"geometry": line["geometry"].reverse()} for line in transects(year=2021)]
    keys = {"labels__spacing_m": 25, "labels__parts": 2, "labels__year_column": "year"}
    objects = Study(small_study(tmp_path, transects(year=2020) + again, (2020, 2021), **keys)).labels.objects
    assert objects.groupby([objects.geometry.x, objects.geometry.y])["group_id"].nunique().tolist() == [1] * 60
    assert objects["group_id"].nunique() == 6


def test_points_fall_into_contiguous_parts_unless_they_have_a_group(tmp_path):
    labels = [
        {"class": name, "site": "", "geometry": point(row, 30 * stripe + col)}
        for col in (10, 12)
        for stripe, name in enumerate(CLASSES)
        for row in (50, 2, 26, 28, 4, 52)
    ]
    labels.append({"class": "beech", "site": "wood", "geometry": point(15, 20)})
    root = small_study(tmp_path, labels, labels__parts=3, labels__group_column="site")
    assert sorted(left_out_together(root)) == [(1, 1)] + [(4, 1)] * 9
    objects = Study(root).labels.objects
    assert objects.geometry.y.groupby(objects["group_id"]).agg(lambda y: y.max() - y.min()).max() == 20


def test_a_key_without_shapes_to_sample_is_noted(tmp_path):
    notes = Study(small_study(tmp_path, labels__radius_m=1)).labels.notes
    assert notes == ["radius_m has no effect on labels.gpkg, which has no points."]


def test_a_spacing_that_gives_too_many_points_is_refused(tmp_path):
    study = Study(small_study(tmp_path, transects(), labels__spacing_m=1e-6))
    with pytest.raises(StudyError, match="spacing_m"):
        _ = study.labels
