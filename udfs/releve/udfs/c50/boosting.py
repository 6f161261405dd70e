"""C5.0's boosting: mild reweighting, unweighted trees, and votes by leaf confidence."""

from collections import defaultdict
from collections.abc import Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.c50.growth import grow
from releve.udfs.c50.pruning import prune
from releve.udfs.trees.ensemble import Tree, TreeEnsemble

LEAST_WEIGHT = 0.001
# Boosting stops at a tree that gets less than this weight wrong, or before one that gets this share wrong.
LEAST_ERROR = 0.1
MOST_ERROR_SHARE = 0.49


class _Progress(NamedTuple):
    trees: tuple[Tree, ...]
    """Their values are the class shares of each node."""
    most_leaves: int
    """Later trees are held to the size of the first."""
    weights: NDArray
    """Per row, as the last tree saw them."""
    is_wrong: NDArray
    """Per row, by the last tree."""
    votes: NDArray
    """(rows, classes), from all the trees."""
    has_stopped: bool


class Booster:
    """A training set, sorted once for any number of fits. Nothing in a fit is random."""

    def __init__(self, features: NDArray, classes: NDArray, weights: NDArray) -> None:
        self._columns = np.array(features.T, np.float32, order="C")
        self._order = np.argsort(self._columns, axis=1, kind="stable").astype(np.uint32)
        self._classes, codes = np.unique(classes, return_inverse=True)
        self._codes = codes.astype(np.uint32)
        self._weights = weights
        self._priors = np.bincount(codes, weights) / weights.sum()

    def fit(self, trial_counts: Set[int], min_cases: float, confidence: float) -> dict[int, TreeEnsemble]:
        """A model for each number of trials.

        The rows that are given up on depend on how many trials remain. So models share their trees for as
        long as they give up on the same rows, and then go separate ways.
        """
        n_rows = len(self._codes)
        votes = np.zeros((n_rows, len(self._classes)), np.float32)
        branches = [(_Progress((), n_rows, self._weights, np.zeros(n_rows, bool), votes, False), [*trial_counts])]
        models = {}
        while branches:
            progress, counts = branches.pop()
            n_done = len(progress.trees)
            deficits = progress.votes.max(axis=1) - progress.votes[np.arange(n_rows), self._codes]
            counts_by_rows = defaultdict(list)
            for count in counts:
                if progress.has_stopped or count == n_done:
                    is_abandoned = n_done < count and n_done <= 2
                    models[count] = self._model(progress.trees[:1] if is_abandoned else progress.trees)
                else:
                    # A vote is at most 1, so a row is past saving only in the second half of the trials.
                    is_in_use = (deficits <= count - n_done) & (progress.weights > 0)
                    counts_by_rows[is_in_use.tobytes()].append(count)
            for rows, sharing in counts_by_rows.items():
                branches.append((self._trial(progress, np.frombuffer(rows, bool), min_cases, confidence), sharing))
        return models

    def _trial(self, progress: _Progress, is_in_use: NDArray, min_cases: float, confidence: float) -> _Progress:
        if not is_in_use.any():
            return progress._replace(has_stopped=True)
        weights = reweigh(progress.weights * is_in_use, progress.is_wrong & is_in_use, self._weights)
        order = self._order[is_in_use[self._order]].reshape(len(self._order), -1)
        nodes = grow(self._columns, order, self._codes, weights, min_cases)
        leaves = prune(nodes, confidence, progress.most_leaves)
        shares = (nodes.class_weights + self._priors) / (nodes.class_weights.sum(axis=1, keepdims=True) + 1)

        leaves = leaves[nodes.start[leaves].argsort()]
        rows, sizes = order[0], nodes.end[leaves] - nodes.start[leaves]
        predicted = shares[leaves].argmax(axis=1).repeat(sizes)
        is_wrong = np.zeros(len(weights), bool)
        is_wrong[rows] = predicted != self._codes[rows]
        error = weights[is_wrong].sum()
        is_useless = error >= MOST_ERROR_SHARE * weights.sum() or len(leaves) == 1
        if is_useless and progress.trees:
            return progress._replace(has_stopped=True)

        votes = progress.votes.copy()
        votes[rows, predicted] += shares[leaves].max(axis=1).repeat(sizes)
        tree = Tree(nodes.feature, nodes.threshold, nodes.left, nodes.left + 1, nodes.missing_left, shares)
        most_leaves = progress.most_leaves if progress.trees else len(leaves)
        has_stopped = is_useless or error < LEAST_ERROR
        return _Progress((*progress.trees, tree), most_leaves, weights, is_wrong, votes, has_stopped)

    def _model(self, trees: tuple[Tree, ...]) -> TreeEnsemble:
        # A lone tree keeps its leaves' shares, since a lone vote would always come out as full confidence.
        voters = trees if len(trees) == 1 else map(_voting, trees)
        return TreeEnsemble.from_trees(voters, self._classes, len(self._columns))


def reweigh(weights: NDArray, is_wrong: NDArray, first_weights: NDArray) -> NDArray:
    """Moves the wrong rows' share of the weight halfway to one half. A weight of 0 stays 0.

    The wrong rows divide their gain as they did the first weights: equally, unless classes are balanced.
    """
    if is_wrong.any() and weights[~is_wrong].any():
        wrong, right = weights[is_wrong].sum(), weights[~is_wrong].sum()
        moved = (right - wrong) / 4
        gains = moved * first_weights / first_weights[is_wrong].sum()
        weights = np.where(is_wrong, weights + gains, weights * (right - moved) / right)
    is_in_use = weights != 0
    return np.maximum(weights * is_in_use.sum() / weights.sum(), LEAST_WEIGHT) * is_in_use


def _voting(tree: Tree) -> Tree:
    """Each leaf gives its confidence to its own class, and nothing to the others."""
    is_own = np.arange(tree.values.shape[1]) == tree.values.argmax(axis=1, keepdims=True)
    return tree._replace(values=tree.values * is_own)
