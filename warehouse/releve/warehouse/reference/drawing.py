"""Drawing a sample for interpretation: `releve sample`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.reference.allocation import FEWEST_FOR_A_VARIANCE, MAX_UNITS, USUAL_FLOOR, allocate
from releve.warehouse.reference.current import choose_experiment, keep_scores, map_of_year, require_current
from releve.warehouse.reference.ground import cell_shapes, trains_in
from releve.warehouse.reference.population import Population, stratum_of
from releve.warehouse.reference.samples import Sample
from releve.warehouse.steps.accuracy import Accuracy
from releve.warehouse.steps.map import Map
from releve.warehouse.steps.splits import Splits
from releve.warehouse.storage.manifest import fingerprint
from releve.warehouse.study import Study


def draw_sample(
    study: Study,
    name: str,
    year: int,
    *,
    to_year: int | None = None,
    experiment: str | None = None,
    precision: float | None = None,
    size: int | None = None,
    grid: int | None = None,
    min_per_stratum: int = USUAL_FLOOR,
) -> Sample:
    """Write reference/samples/NAME: a stratified random sample for a `precision` or of a `size`, or a `grid`."""
    sample = Sample(study, name)
    _check_request(sample, precision, size, grid, min_per_stratum)
    if to_year is not None and to_year <= year:
        raise StudyError(f"--to-year {to_year} must be later than --year {year}.")
    chosen = choose_experiment(study, experiment)
    maps = [Map(study, chosen, map_of_year(chosen, own)) for own in (year, to_year) if own is not None]
    require_current(study, [*maps, Accuracy(study, chosen)])
    population = Population([own.stored() for own in maps], study.threads)
    seed = int(fingerprint(study.settings.seed, name)[:16], 16)
    strata: list[dict[str, Any]] = []
    if grid:
        rows, cols = _untrained_grid(chosen, maps, population, grid)
        places = {"row": rows, "col": cols}
    else:
        if not population.strata:
            raise StudyError(f"The {maps[0]} has no ground to sample: all of it is masked or nodata in a year.")
        n_cells, areas = np.array(list(population.strata.values())).T
        accuracies = _expected_accuracies(chosen, list(population.strata), len(maps))
        sizes = allocate(n_cells.astype(np.int64), areas, accuracies, min_per_stratum, precision, size)
        _refuse_too_many(sizes.sum(), "Ask for a smaller size or a wider precision.")
        rows, cols, positions = population.draw(sizes, seed)
        places = {"row": rows, "col": cols, "stratum": np.array(list(population.strata))[positions]}
        strata = [
            {"stratum": stratum, **extent._asdict(), "n_drawn": int(n)}
            for (stratum, extent), n in zip(population.strata.items(), sizes, strict=True)
        ]
    # In a random order the ids give no stratum away, and the first so many are a smaller sample.
    order = np.lexsort((cols, rows))[np.random.default_rng(seed).permutation(len(rows))]
    record = {
        "experiment": chosen.name,
        "partitions": [own.partition for own in maps],
        "grid": vars(chosen.grid),
        "strata": strata,
        "places": {"id": sample.numbered(len(rows)), **{key: own[order].tolist() for key, own in places.items()}},
    }
    with sample.creating(record, {} if to_year else {"year": [year] * len(rows)}):
        pass
    keep_scores(study)
    return sample


def _check_request(sample: Sample, precision: float | None, size: int | None, grid: int | None, floor: int) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,59}", sample.name):
        raise StudyError(f'"{sample.name}" cannot name a sample. Use letters, digits, - and _, such as check_2020.')
    if sample.name.casefold() in (own.name.casefold() for own in Sample.of(sample.study)):
        raise StudyError(f"{sample.folder} exists, and a sample is never drawn again. Give the new one another name.")
    if [precision, size, grid].count(None) != 2:
        raise StudyError("Give one of --precision, --size and --grid, such as --precision 0.03.")
    if precision is not None and not 0 < precision < 0.5:
        raise StudyError(f"--precision {precision:g} must lie between 0 and 0.5. For ± 3 percentage points, give 0.03.")
    if grid is not None and grid < 1:
        raise StudyError(f"--grid {grid} must be 1 or more.")
    if floor < FEWEST_FOR_A_VARIANCE:
        raise StudyError(f"--min-per-stratum {floor} must be {FEWEST_FOR_A_VARIANCE} or more, to give a variance.")


def _expected_accuracies(experiment: Experiment, strata: Sequence[str], n_maps: int) -> NDArray:
    """The held-out user's accuracy of unchanged classes. Nothing is known of the other strata."""
    step = Accuracy(experiment.study, experiment)
    with step.database(step.entry, with_needs=False) as db:
        scores = db.sql("select class, users_accuracy from class_accuracy where is_final and users_accuracy > 0")
        known = {stratum_of((name,) * n_maps): score**n_maps for name, score in scores.fetchall()}
    return np.array([known.get(stratum, 0.0) for stratum in strata])


def _untrained_grid(
    experiment: Experiment, maps: Sequence[Map], population: Population, spacing: int
) -> tuple[NDArray, NDArray]:
    study = experiment.study
    _refuse_too_many(sum(own.n_cells for own in population.strata.values()) // spacing**2, "Give a wider --grid.")
    rows, cols = population.every(spacing)
    shapes = cell_shapes(experiment.grid, rows, cols, study.crs)
    with Splits(study, experiment).database() as db:
        is_trained = np.any([trains_in(db, experiment, own.partition.year, shapes) for own in maps], axis=0)
    if is_trained.all():
        raise StudyError(
            f"--grid {spacing} meets {len(rows):,} observed cells of the {maps[0]}, and none that the model did not "
            "train on. Give a smaller number, or another year."
        )
    return rows[~is_trained], cols[~is_trained]


def _refuse_too_many(count: int, remedy: str) -> None:
    if count > MAX_UNITS:
        raise StudyError(f"That takes {count:,} cells to interpret, and the limit is {MAX_UNITS:,}. {remedy}")
