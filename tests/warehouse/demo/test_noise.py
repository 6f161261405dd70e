import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from releve.warehouse.demo.noise import Noise, Places
from releve.warehouse.demo.shapes import stands_at

STEPS = np.arange(-40, 40) * 10.0
PLACES = Places(STEPS[None], STEPS[:, None])
spans = st.tuples(st.integers(0, 79), st.integers(1, 80)).map(lambda span: slice(span[0], sum(span)))


def stand_keys(noise, places):
    stands = stands_at(noise, places, 120, raggedness=1)
    return stands.keys[stands.of_place]


@pytest.mark.parametrize("field", [lambda noise, places: noise.smooth(places, 90, 3), stand_keys])
@given(rows=spans, cols=spans, seed=st.integers(0, 2**32 - 1))
def test_a_window_equals_that_part_of_the_whole(field, rows, cols, seed):
    part = field(Noise(seed), Places(PLACES.x[:, cols], PLACES.y[rows]))
    np.testing.assert_array_equal(part, field(Noise(seed), PLACES)[rows, cols])


def test_fields_are_standardised_and_independent():
    first, second = ((Noise(0) / name).smooth(PLACES, 4, 3).ravel() for name in "ab")
    assert (first.mean(), first.std()) == pytest.approx((0, 1), abs=0.05)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
