import pytest

from studies import box, build, plots, rows, small_study


@pytest.mark.parametrize(("setting", "kept"), [(True, 4), (0.7, 8)])
def test_only_cells_inside_their_polygon_are_samples(tmp_path, setting, kept):
    # It holds 16 centres: 4 of whole cells, 4 of cells that are 0.8 inside, 4 of 0.6, and 4 corners of 0.48.
    ragged, sliver, point = box(10.2, 10.4, 3.6, 3.2), box(30.1, 10.1, 0.8, 0.8), box(50, 10).centroid
    labels = [{"class": "beech", "geometry": shape} for shape in (ragged, sliver, point)]
    root = small_study(tmp_path, [*labels, *plots()], main__sampling__pure_pixels=setting)
    build(root, "samples")
    counts = dict(rows(root, "select object_id, count(*) from samples group by 1"))
    assert counts == {1: kept, 3: 1} | dict.fromkeys(range(4, 22), 9)
    assert rows(root, "select object_id, step, n_cells, is_left_out from label_problems order by 1") == [
        (1, "mixed_pixel", 16 - kept, False),
        (2, "mixed_pixel", 1, True),
    ]
