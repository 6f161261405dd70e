"""Allocation, drawing and the estimator together, on simulated landscapes whose true areas are known."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from releve.sql import macros
from releve.warehouse.errors import StudyError
from releve.warehouse.grid import Grid, Window
from releve.warehouse.reference.allocation import Z_95, allocate
from releve.warehouse.reference.population import Population
from releve.warehouse.reference.uncertain_places import judged_cells, spread_out
from releve.warehouse.storage.maps import Outcome

OUTCOMES = [*(Outcome(name, "classified") for name in "abc"), Outcome(None, "rejected"), Outcome(None, "masked")]
IN_DEGREES = Grid("EPSG:4326", 0, 75, 0.5, 0.5)


class ArrayMap:
    """Stands in for a stored map."""

    outcomes, layers = OUTCOMES, ("confidence", "dissimilarity")
    classes = tuple(outcome.name for outcome in OUTCOMES if outcome.name)

    def __init__(self, values, side=512, grid=IN_DEGREES, **layers):
        self.grid, self.whole, self.values = grid, Window(0, 0, *values.shape), {"outcome": values, **layers}
        self.windows = [tile.overlap(self.whole) for tile in self.whole.tiles(side)]

    def read(self, window):
        return self.read_layer("outcome", window)

    def read_layer(self, name, window):
        return self.values[name][window.slices_in(self.whole)]


def landscape(seed=0, shape=(120, 50)):
    """Class a lies in the north, where cells are small. The map often takes it for b, and rejects some cells."""
    rng = np.random.default_rng(seed)
    north = np.linspace(1, 0, shape[0])[:, None] + rng.normal(0, 0.15, shape)
    truth = np.where(rng.random(shape) < 0.1, 2, north < 0.6)
    mapped = np.where(rng.random(shape) < 0.2, rng.choice(4, shape, p=[0.1, 0.6, 0.1, 0.2]), truth)
    mapped[:, :3] = 4
    return truth, mapped


def cell_areas(shape):
    """On the WGS 84 ellipsoid, by the closed formula for a zone."""
    sines, e = np.sin(np.radians(75 - 0.5 * np.arange(shape[0] + 1))), 0.0818191908426
    zones = 6356752.3142**2 / 2 * (sines / (1 - (e * sines) ** 2) + np.arctanh(e * sines) / e)
    return np.broadcast_to(-np.diff(zones)[:, None] * np.radians(0.5), shape)


def test_intervals_cover_the_true_area_95_times_in_100(monkeypatch):
    truth, mapped = landscape()
    population, areas = Population([ArrayMap(mapped)], 1), cell_areas(mapped.shape)
    strata = pd.DataFrame(list(population.strata.values())).assign(stratum=list(population.strata))
    np.testing.assert_allclose(strata["area_m2"], np.bincount(mapped.ravel(), areas.ravel())[:4], rtol=1e-4)
    monkeypatch.setattr("releve.warehouse.reference.population.cell_areas_m2", lambda grid, window: areas)
    sizes = allocate(strata["n_cells"].to_numpy(), strata["area_m2"].to_numpy(), np.full(4, 0.8), 30, 0.04, None)
    rows, cols, stratum = np.hstack([population.draw(sizes, seed) for seed in range(500)])
    # Each draw gets strata and classes of its own, so that one call estimates them all.
    draw = np.repeat(np.arange(500), sizes.sum())
    db = duckdb.connect(config={"threads": 1})
    db.execute("".join(macros()))
    units = pd.DataFrame({"stratum": 4 * draw + stratum, "predicted": None, "reference": 3 * draw + truth[rows, cols]})
    found = []
    for first in range(0, 500, 50):
        db.register("units", units[(draw >= first) & (draw < first + 50)])
        db.register("strata", pd.concat([strata] * 50).assign(stratum=4 * first + np.arange(200)))
        found.append(db.sql("from estimate_areas('units', 'strata') order by class::integer").df())
    estimates, errors = (pd.concat(found)[name].to_numpy().reshape(500, 3) for name in ("area_m2", "area_se_m2"))
    true_areas = np.bincount(truth[mapped < 4], areas[mapped < 4])
    coverage = (abs(estimates - true_areas) <= Z_95 * errors).mean(axis=0)
    assert (coverage > 0.92).all() and (coverage < 0.98).all(), coverage
    assert (Z_95 * errors.mean(axis=0) < 0.04 * true_areas.sum()).all()
    # Counting the map's cells misses by several standard errors.
    assert abs(strata["area_m2"][0] - true_areas[0]) > 2 * errors[:, 0].mean()


def test_tiles_and_threads_change_no_sample():
    maps, drawn = [landscape(seed)[1] for seed in (0, 1)], []
    for side, threads in ((512, 1), (16, 2)):
        population = Population([ArrayMap(own, side) for own in maps], threads)
        drawn.append(np.array(population.draw(np.full(7, 5), 1)))
    np.testing.assert_array_equal(*drawn)
    rows, cols, strata = drawn[0]
    for before, after, name in zip(
        *(own[rows, cols] for own in maps), np.array([*population.strata])[strata], strict=True
    ):
        assert name == (
            "rejected" if 3 in (before, after) else f"{['change to', 'stable'][int(before == after)]} {'abc'[after]}"
        )


def test_a_precision_takes_the_size_that_olofssons_equation_13_gives():
    cells = np.array([200, 150, 3200, 6450]) * 10**6
    accuracies = np.array([0.7, 0.6, 0.9, 0.85])
    expected = (np.sum(cells / cells.sum() * np.sqrt(accuracies * (1 - accuracies))) / 0.01) ** 2
    assert 0 <= allocate(cells, cells * 900.0, accuracies, 2, Z_95 * 0.01, None).sum() - expected < 4


def test_a_size_is_met_exactly_above_a_floor_and_within_each_stratum():
    cells = np.array([7, 1000, 100_000, 300_000])

    def sizes(size):
        return allocate(cells, cells * 1.0, np.ones(4), 30, None, size).tolist()

    assert sizes(437) == [7, 30, 100, 300]
    assert sizes(41) == [7, 10, 10, 14]
    assert sizes(10**6) == cells.tolist()
    with pytest.raises(StudyError, match=r"too small for 4 strata. It takes 8"):
        sizes(7)


def test_the_first_places_are_spread_over_the_doubtful_ground():
    rows, cols = Window(0, 0, 100, 100).cells()
    doubt = np.where(cols < 50, 0.3, 0) + 0.1 * ((rows < 10) & (cols < 10))
    chosen = spread_out(rows, cols, doubt, 10_000)
    distances = np.hypot(*(own[chosen, None] - own[chosen] for own in (rows, cols))) + np.diag(np.full(500, np.inf))
    assert doubt[chosen[0]] == doubt.max() and (doubt[chosen] > 0).all()
    assert distances[:20, :20].min() > 8 and distances.min() >= 2


def test_a_large_map_is_judged_on_a_lattice_whatever_its_tiles():
    mapped = landscape()[1]
    layers = {"confidence": np.full(mapped.shape, 70.0), "dissimilarity": np.where(mapped == 2, 101.0, 100)}
    found = [pd.DataFrame(judged_cells(ArrayMap(mapped, side, **layers), 4_000_000, 1)) for side in (512, 7)]
    assert len(found[0]) == (mapped[2::4, 2::4] < 4).sum() == len(found[0].merge(found[1]))
    assert found[0]["is_dissimilar"].equals(found[0]["outcome"] == 2)
