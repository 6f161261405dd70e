"""Deciding cells in the light of their neighbours. The map and its validation both go through this."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.cleaning import NO_CLASS, sieve_reach, sieved, smoothed, steadied
from releve.udfs.decision import ACCEPTED, SMALL_MARGIN, Decision
from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.cells import Cells
from releve.warehouse.grid import Window
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.limits import MAX_MAPPING_UNIT_CELLS
from releve.warehouse.modelling.classifier import Asked, Classifier
from releve.warehouse.modelling.ensemble import judged
from releve.warehouse.sensor import Partition


class Surroundings(NamedTuple):
    is_read: NDArray[np.bool_]
    """Over the padded window."""
    is_wanted: NDArray[np.bool_]
    """For each cell that was read."""
    years: list[Cells]
    """The year itself, and then any before and after it."""

    @property
    def state(self) -> NDArray:
        """Of the wanted cells."""
        return self.years[0].state[self.is_wanted]


class Cleaner:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._settings = experiment, experiment.settings.cleaning
        self._radius, self._min_cells = self._settings.smoothing_radius, 1
        if self._settings.min_area_m2:
            self._min_cells = math.ceil(self._settings.min_area_m2 / nominal_cell_size_m(experiment.grid) ** 2 - 0.01)
        if self._min_cells > MAX_MAPPING_UNIT_CELLS:
            raise StudyError(
                f"min_area_m2 under {experiment.section} is {self._min_cells:,} cells, and can be at most "
                f"{MAX_MAPPING_UNIT_CELLS:,}. Lower it, or map on a coarser grid."
            )
        self.reach = self._radius + sieve_reach(self._min_cells)
        # An object is already decided as a whole.
        self.is_used = experiment.settings.unit != "object" and bool(self.reach or self._settings.steady_years)

    def partitions(self, partition: Partition) -> list[Partition]:
        """Those that a decision in this one reads, itself first."""
        series = [own for own in self._experiment.sampled_partitions if own.sensor == partition.sensor]
        at = series.index(partition)
        is_between = self.is_used and self._settings.steady_years and 0 < at < len(series) - 1
        return [partition, series[at - 1], series[at + 1]] if is_between else [partition]

    def read(self, readers: Sequence[Any], window: Window, is_wanted: NDArray[np.bool_]) -> Surroundings:
        """With a reader for each of `partitions`. Neighbours count also outside the study area."""
        wanted = np.pad(is_wanted, self.reach)
        is_read = np.ones(wanted.shape, bool) if is_wanted.all() else _near(wanted, self.reach)
        return Surroundings(
            is_read, wanted[is_read], [own.in_window(window.padded(self.reach), is_read) for own in readers]
        )

    def narrowed(self, around: Surroundings, is_wanted: NDArray[np.bool_]) -> Surroundings:
        """What `read` would give for fewer cells of the same window."""
        wanted = np.pad(is_wanted, self.reach)
        is_read = _near(wanted, self.reach)
        kept = is_read[around.is_read]
        years = [Cells._make(None if values is None else values[kept] for values in cells) for cells in around.years]
        return Surroundings(is_read, wanted[is_read], years)

    def decide(self, classifiers: Sequence[Classifier], around: Surroundings, names: Sequence[str]) -> Asked:
        """For the wanted cells, with a classifier for each year."""
        (is_asked, decision), *others = years = [
            self._smoothed(classifier, cells, names, around.is_read)
            for classifier, cells in zip(classifiers, around.years, strict=True)
        ]
        if others or self._min_cells > 1:
            own, *before_and_after = (_plane(asked, around.is_read) for asked in years)
            classes = steadied(own, *before_and_after) if others else own
            classes = sieved(classes, self._min_cells) if self._min_cells > 1 else classes
            decision = _reclassified(decision, classes[around.is_read][is_asked])
        return Asked(is_asked[around.is_wanted], decision._replace(probabilities=None).at(around.is_wanted[is_asked]))

    def _smoothed(self, classifier: Classifier, cells: Cells, names: Sequence[str], is_read: NDArray) -> Asked:
        is_asked, decision = classifier.ask(cells, names, with_probabilities=True)
        if self._radius and is_asked.any():
            assert decision.probabilities is not None
            plane = np.zeros(is_read.shape, bool)
            plane[is_read] = is_asked
            is_vote = len(classifier.ensemble.members) > 1
            probabilities = smoothed(decision.probabilities, plane, self._radius)
            anew = Decision.of(probabilities, 0 if is_vote else classifier.settings.min_margin)
            # A failed vote, or a distance from the class, is no matter of neighbours.
            stands = (decision.rejection != ACCEPTED) & (is_vote | (decision.rejection != SMALL_MARGIN))
            decision = decision._replace(
                classes=np.where(stands, decision.classes, anew.classes),
                confidence=np.where(stands, decision.confidence, anew.confidence),
                rejection=np.where(stands, decision.rejection, anew.rejection),
                probabilities=probabilities,
            )
        return Asked(is_asked, judged(decision, classifier.settings))


def _near(marked: NDArray[np.bool_], reach: int) -> NDArray[np.bool_]:
    from scipy.ndimage import maximum_filter

    return maximum_filter(marked, 2 * reach + 1, mode="constant")


def _plane(asked: Asked, is_read: NDArray[np.bool_]) -> NDArray[np.int16]:
    """The accepted classes."""
    of_read = np.full(len(asked.is_asked), NO_CLASS, np.int16)
    of_read[asked.is_asked] = np.where(asked.decision.rejection == ACCEPTED, asked.decision.classes, np.int16(NO_CLASS))
    plane = np.full(is_read.shape, NO_CLASS, np.int16)
    plane[is_read] = of_read
    return plane


def _reclassified(decision: Decision, classes: NDArray) -> Decision:
    """A cell that changes has the confidence of its new class."""
    assert decision.probabilities is not None
    (changed,) = np.nonzero((classes != NO_CLASS) & (classes != decision.classes))
    decision.classes[changed] = classes[changed]
    decision.confidence[changed] = decision.probabilities[classes[changed], changed]
    return decision
