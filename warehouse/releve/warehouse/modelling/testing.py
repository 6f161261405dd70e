"""What fitted models say about held-out samples: as each member would, and as the map would."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.decision import TOO_FEW_VOTES, ClassCentres, Decision
from releve.warehouse.experiment import Experiment
from releve.warehouse.modelling.classifier import Classifier
from releve.warehouse.modelling.cleaning import Cleaner
from releve.warehouse.modelling.ensemble import Ensemble, judged, put_to_vote
from releve.warehouse.modelling.samples import SampleSet
from releve.warehouse.parallel import in_order
from releve.warehouse.region import TileCells, by_tile
from releve.warehouse.sensor import Partition

_BATCH_BYTES = 2**25
"""Of models as they are stored. A forest takes several times as much while it scores."""


class HeldOut(NamedTuple):
    """Fitted models, and samples that they did not learn from."""

    ensemble: Ensemble
    tested: NDArray
    """Positions among the samples, rising."""


class Answers(NamedTuple):
    """It holds no model, so that a fold's can be freed once it is tested."""

    tested: NDArray
    learners: dict[str, str]
    """By the name of the member."""
    of_members: dict[str, Decision]
    as_mapped: Decision


class Validator:
    def __init__(
        self,
        experiment: Experiment,
        samples: SampleSet,
        centres: Callable[[Partition, Ensemble], Sequence[ClassCentres]],
        reader: Callable[[Partition, Sequence[str]], AbstractContextManager[Any]],
    ) -> None:
        self._experiment, self._samples, self._centres, self._reader = experiment, samples, centres, reader
        self._settings, self._cleaner = experiment.settings.decision, Cleaner(experiment)

    def answers(self, folds: Iterable[HeldOut]) -> list[Answers]:
        """Small models are tested together, so that the ground is read once. Large ones are held one at a time."""
        found, waiting = [], iter(folds)
        while answers := self._test(_next_batch(waiting)):
            found += answers
        return found

    def vote(self, found: Sequence[Answers]) -> tuple[NDArray, Decision]:
        """Each sample, by all the models that held it out. Those of one repeat's folds fill one seat each."""
        ballots: dict[tuple[str, int], tuple[str, Decision]] = {}
        times, dissimilarity = np.zeros((2, len(self._samples.ids)), np.float32)
        for tested, learner_of, of_members, as_mapped in found:
            for turn in np.unique(times[tested]).astype(int).tolist():
                is_own = times[tested] == turn
                for name, answer in of_members.items():
                    seat = ballots.setdefault((name, turn), (learner_of[name], _abstentions(len(times))))
                    _put(seat[1], tested[is_own], answer.at(is_own))
            times[tested] += 1
            if as_mapped.dissimilarity is not None:
                dissimilarity[tested] += as_mapped.dissimilarity
        (rows,) = np.nonzero(times)
        learners, seats = zip(*ballots.values(), strict=True)
        decision = put_to_vote([seat.at(rows) for seat in seats], learners, None, self._settings)
        if self._settings.applicability != "off":
            decision = decision._replace(dissimilarity=dissimilarity[rows] / times[rows])
        return rows, judged(decision, self._settings)

    def _test(self, folds: Sequence[HeldOut]) -> list[Answers]:
        found = list(in_order(self._at_samples, folds, self._experiment.study.threads))
        for partition in self._experiment.sampled_partitions if self._cleaner.is_used and folds else ():
            for number, places, decision in self._among_neighbours(folds, partition):
                _put(found[number].as_mapped, places, decision)
        return found

    def _in(self, partition: Partition, rows: NDArray) -> NDArray:
        """The positions among `rows`."""
        samples = self._samples
        return np.flatnonzero((samples.sensors[rows] == partition.sensor) & (samples.years[rows] == partition.year))

    def _at_samples(self, fold: HeldOut) -> Answers:
        (ensemble, tested), settings = fold, self._settings
        samples, layers = self._samples.with_only(ensemble.features), ensemble.layers(settings)
        learners = {member.name: member.learner for member in ensemble.members}
        of_members = {name: _abstentions(len(tested)) for name in learners}
        found = Answers(tested, learners, of_members, _abstentions(len(tested), layers))
        for partition in self._experiment.sampled_partitions:
            if len(places := self._in(partition, tested)):
                features = samples.features[tested[places]]
                images = None if samples.images is None else samples.images[tested[places]]
                answers = ensemble.ask_each(features, settings, self._centres(partition, ensemble), images)
                _put(found.as_mapped, places, judged(ensemble.combine(answers, features, settings), settings))
                for whole, answer in zip(of_members.values(), answers, strict=True):
                    _put(whole, places, answer)
        return found

    def _among_neighbours(
        self, folds: Sequence[HeldOut], partition: Partition
    ) -> Iterator[tuple[int, NDArray, Decision]]:
        """Each fold's number, some of its places, and their decisions. The ground is read once for all folds."""
        samples, cleaner, years = self._samples, self._cleaner, self._cleaner.partitions(partition)
        everyone = np.unique(np.concatenate([fold.tested for fold in folds]))
        if not len(tested := everyone[self._in(partition, everyone)]):
            return
        classifiers = [
            [Classifier(fold.ensemble, self._centres(year, fold.ensemble), self._settings) for year in years]
            for fold in folds
        ]
        names = list(dict.fromkeys(name for own in classifiers for name in own[0].wanted))

        def in_tile(tile: TileCells) -> list[tuple[int, NDArray, Decision]]:
            rows, found = tested[tile.members], []
            around = cleaner.read(readers, tile.window, _marked(tile.window.shape, tile.places))
            for number, fold in enumerate(folds):
                if (is_own := np.isin(rows, fold.tested)).any():
                    own = cleaner.narrowed(around, _marked(tile.window.shape, tile.places[is_own]))
                    is_asked, decision = cleaner.decide(classifiers[number], own, names)
                    # Two samples can share a cell. One that the map would not ask about keeps its own answer.
                    cell = np.unique(tile.places[is_own], return_inverse=True)[1]
                    places = np.searchsorted(fold.tested, rows[is_own][is_asked[cell]])
                    found.append((number, places, decision.at((np.cumsum(is_asked) - 1)[cell[is_asked[cell]]])))
            return found

        with ExitStack() as stack:
            readers = [stack.enter_context(self._reader(year, names)) for year in years]
            tiles = by_tile(samples.rows[tested], samples.cols[tested], readers[0].tile_size)
            for found in in_order(in_tile, tiles, readers[0].threads):
                yield from found


def _next_batch(folds: Iterator[HeldOut]) -> list[HeldOut]:
    batch, size = [], 0
    for fold in folds:
        batch.append(fold)
        size += sum(array.nbytes for member in fold.ensemble.members for array in member.model.to_arrays().values())
        if size > _BATCH_BYTES:
            break
    return batch


def _abstentions(count: int, layers: Sequence[str] = ()) -> Decision:
    more = {name: np.zeros(count, np.float32) for name in layers}
    return Decision(
        np.zeros(count, np.uint8), np.zeros(count, np.float32), np.full(count, TOO_FEW_VOTES, np.uint8), **more
    )


def _put(whole: Decision, places: NDArray, part: Decision) -> None:
    for name in whole._fields:
        if (into := getattr(whole, name)) is not None:
            into[places] = getattr(part, name)


def _marked(shape: tuple[int, int], places: NDArray) -> NDArray[np.bool_]:
    marked = np.zeros(shape, bool)
    marked.flat[places] = True
    return marked
