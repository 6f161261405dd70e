import pytest

from releve.warehouse.features.tiling import tiling


@pytest.mark.parametrize("has_texture", [False, True])
@pytest.mark.parametrize("width", [5, 60, 200, 900, 5000])
def test_the_tiles_of_all_threads_fit_in_a_gigabyte(width, has_texture):
    for cores in (1, 2, 4, 16, 128):
        size, threads = tiling(width, cores, has_texture, None)
        assert 1 <= threads <= cores and 4 * width * size**2 * threads < 10**9


def test_more_cores_get_smaller_tiles_before_any_is_left_idle():
    assert [tiling(150, cores, True, None) for cores in (2, 16)] == [(512, 2), (256, 16)]
