import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import spyndex

from releve.sql import catalogue
from releve.sql.composites import Calendar, Composite, Variable
from releve.sql.formulas import needs_reflectance, symbols_of
from releve.warehouse.features.series import Composites, OnDates

RED = Variable.of_band(0, "red")
WINDOWS = ((0,), (1, 2), (3, 4, 5), (), (6, 7, 8, 9))
MIDPOINTS = (10, 40, 100, 130, 200)


def composite(composites, calendar, bands):
    """`bands` holds (dates, cells) by name."""
    over_windows = Composites(dict(enumerate(composites)), calendar)
    on_dates = OnDates(over_windows.dated, SimpleNamespace(of_spectrum=()), {})
    values = on_dates.run({own: bands[own.band][own.date] for own in on_dates.inputs})
    found = over_windows.run(values, next(iter(bands.values())).shape[1])
    return np.array([found[position] for position in range(len(composites))])


@pytest.fixture
def cloudy():
    random = np.random.default_rng(0)
    values = random.random((10, 400), dtype=np.float32)
    values[random.random(values.shape) < np.linspace(0, 1, 400)] = np.nan
    return values


def by_window(statistic, values):
    with warnings.catch_warnings(action="ignore"):
        return np.array([statistic(values[list(dates)], axis=0) if dates else values[0] * np.nan for dates in WINDOWS])


@pytest.mark.parametrize(
    ("name", "statistic"),
    [("median", np.nanmedian), ("mean", np.nanmean), ("min", np.nanmin), ("max", np.nanmax), ("spread", np.nanstd)],
)
def test_statistics_skip_what_is_not_clear(cloudy, name, statistic):
    found = composite(
        [Composite(RED, w, name) for w in range(5)], Calendar((WINDOWS,), MIDPOINTS, "none"), {"red": cloudy}
    )
    np.testing.assert_allclose(found, by_window(statistic, cloudy), atol=1e-6)


def test_empty_windows_are_interpolated_in_time(cloudy):
    calendar = Calendar((WINDOWS,), MIDPOINTS, "interpolate")
    found = composite([Composite(RED, w, "median") for w in range(5)], calendar, {"red": cloudy})
    for series, medians in zip(found.T, by_window(np.nanmedian, cloudy).T, strict=True):
        known = ~np.isnan(medians)
        expected = np.interp(MIDPOINTS, np.array(MIDPOINTS)[known], medians[known]) if known.any() else medians
        np.testing.assert_allclose(series, expected, atol=1e-6)


def test_cloudy_dates_take_the_mean_of_the_clear_ones(cloudy):
    found = composite(
        [Composite(RED, w, "median") for w in range(5)], Calendar((WINDOWS,), MIDPOINTS, "mean"), {"red": cloudy}
    )
    with warnings.catch_warnings(action="ignore"):
        filled = np.where(np.isnan(cloudy), np.nanmean(cloudy, axis=0), cloudy)
    np.testing.assert_allclose(found, by_window(np.nanmedian, filled), atol=1e-6)


def test_an_index_is_computed_per_date_and_is_missing_where_undefined():
    ndvi = Variable(0, catalogue.formulas()["NDVI"], (("N", "nir"), ("R", "red")))
    bands = {"nir": np.float32([[0.5, 0, 0.1], [0.3, 0, 0.3]]), "red": np.float32([[0.1, 0, -0.1], [0.2, 0, 0.1]])}
    (found,) = composite([Composite(ndvi, 0, "max")], Calendar((((0, 1),),), (0,), "none"), bands)
    np.testing.assert_allclose(found, [4 / 6, np.nan, 0.5], rtol=1e-6)


def test_the_whole_catalogue_equals_spyndex():
    random = np.random.default_rng(1)
    known = {name: value or random.uniform(400, 2000) for name, value in catalogue.constants().items()}
    symbols = {symbol for formula in catalogue.formulas().values() for symbol in symbols_of(formula)} - known.keys()
    bands = {symbol: random.uniform(0.02, 0.6, (1, 20)).astype(np.float32) for symbol in sorted(symbols)}
    variables = {
        name: Variable(
            0,
            formula,
            tuple((symbol, symbol) for symbol in symbols_of(formula) if symbol in bands),
            tuple((symbol, known[symbol]) for symbol in symbols_of(formula) if symbol in known),
        )
        for name, formula in catalogue.formulas().items()
    }
    found = composite(
        [Composite(own, 0, "median") for own in variables.values()], Calendar((((0,),),), (0,), "none"), bands
    )
    values = known | {symbol: band[0].astype(float) for symbol, band in bands.items()}
    for kernel in ("NN", "NR", "NB", "NL", "GG", "GR", "GB"):
        first, second = values[kernel[0]], values[kernel[1]]
        values[f"k{kernel}"] = spyndex.computeKernel("RBF", a=first, b=second, sigma=(first + second) / 2)
    assert len(found) > 250
    for name, ours in zip(variables, found, strict=True):
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(ours, spyndex.computeIndex(name, values), rtol=1e-5, atol=1e-7, err_msg=name)


@pytest.mark.parametrize(
    ("name", "needs"), [("NDVI", False), ("ExG", False), ("SR", False), ("EVI", True), ("SAVI", True)]
)
def test_which_indices_depend_on_the_unit(name, needs):
    formula = catalogue.formulas()[name]
    bands = [symbol for symbol in symbols_of(formula) if symbol not in catalogue.constants()]
    assert needs_reflectance(formula, bands, catalogue.constants()) == needs


def test_medians_of_some_windows_that_overlap(cloudy):
    windows = ((0, 1), (1, 2, 3, 4, 5), tuple(range(10)))
    wanted = [Composite(RED, window, "median") for window in (2, 1)]
    found = composite(wanted, Calendar((windows,), (1, 2, 3), "none"), {"red": cloudy})
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_allclose(found, [np.nanmedian(cloudy, axis=0), np.nanmedian(cloudy[1:6], axis=0)], atol=1e-6)
