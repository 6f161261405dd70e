"""The whole treeline recipe on the simulated mountain, as it runs without PyTorch."""

import pytest

from releve.warehouse.demo.mountain import LIMITS_M
from releve.warehouse.demo.study import follow_up, write_demo
from studies import build, edit, rows


@pytest.fixture(scope="module")
def mountain(tmp_path_factory):
    root = tmp_path_factory.mktemp("treeline")
    write_demo(root, "treeline")
    edit(root, main__learners={"forest": {"trees": 60}}, main__variants=None, validation__folds=3)
    build(root)
    assert "Simulating an interpreter" in follow_up(root, "treeline")
    return root, build(root)


def test_the_shift_of_the_forest_limit_is_recovered(mountain):
    [(low, high)] = rows(mountain[0], "select limit_from_m, limit_to_m from forest_limit_shifts where zone = 'all'")
    assert (low, high) == pytest.approx(tuple(LIMITS_M.values()), abs=30)
    assert high - low == pytest.approx(LIMITS_M[2010] - LIMITS_M[1980], abs=25)


def test_a_round_of_corrections_helps_and_reloads_nothing(mountain):
    root, computed = mountain
    [(before,), (after,)] = rows(root, "select overall_accuracy from correction_rounds where is_final order by round")
    assert after > before + 0.05
    assert "main/models" in computed and not [key for key in computed if key.startswith(("pixels", "scenes"))]
    assert follow_up(root, "treeline") is None


def test_disagreement_is_given_by_bands_of_200_m(mountain):
    assert rows(mountain[0], "select distinct elevation_to_m - elevation_from_m from disagreement") == [(200,)]
