"""Any number of binary trees in six flat arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray


class Tree(NamedTuple):
    """Arrays with an entry per node. Node 0 is the root; nodes out of its reach are ignored."""

    feature: NDArray
    """The column that a node tests, or -1 at a leaf."""
    threshold: NDArray
    """A row goes left if its value is at most this."""
    left: NDArray
    right: NDArray
    missing_left: NDArray
    """Whether NaN goes left."""
    values: NDArray
    """(nodes, classes): what a leaf adds to each class's score."""


@dataclass(frozen=True)
class PackedTrees:
    """Trees one after another, each in preorder.

    The order alone gives the shape of the trees, so there is no link that a damaged file could point astray.
    Splits and leaves are each numbered in this order, through all the trees. What only the making of a scorer needs
    is worked out by methods and not kept, since a large forest has tens of millions of nodes.
    """

    n_features: int
    n_scores: int
    feature: NDArray
    """Per node: the column tested, or -1 at a leaf."""
    threshold: NDArray
    """Per split."""
    missing_left: NDArray
    """Per split."""
    leaf_size: NDArray
    """Per leaf: how many terms it has. A term adds a value other than zero to one score."""
    term_score: NDArray
    term_value: NDArray

    @classmethod
    def pack(cls, trees: Iterable[Tree], n_features: int) -> Self:
        parts = []
        for tree in trees:
            nodes = _preorder(*(np.array(links, np.int64) for links in (tree.feature, tree.left, tree.right)))
            is_split = tree.feature[nodes] >= 0
            splits, values = nodes[is_split], tree.values[nodes[~is_split]]
            terms = np.flatnonzero(values != 0)
            leaf, score = np.divmod(terms, values.shape[1])
            parts.append(
                (
                    np.where(is_split, tree.feature[nodes], -1).astype(np.int32),
                    tree.threshold[splits].astype(np.float64),
                    tree.missing_left[splits].astype(bool),
                    np.bincount(leaf, minlength=len(values)).astype(np.int32),
                    score.astype(np.int32),
                    values.ravel()[terms].astype(np.float64),
                )
            )
        if not parts:
            raise ValueError("An ensemble needs at least one tree.")
        return cls(n_features, values.shape[1], *(np.concatenate(part) for part in zip(*parts, strict=True)))

    def to_arrays(self) -> dict[str, NDArray]:
        shape = np.array([self.n_features, self.n_scores])
        return {"shape": shape} | {name: narrowest(getattr(self, name)) for name in _ARRAY_TYPES}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        shape = stored_vector(arrays, "shape", np.int64)
        if len(shape) != 2:
            raise ValueError("The trees are damaged: the numbers of features and classes are not given.")
        n_features, n_scores = shape.tolist()
        return cls(
            n_features,
            n_scores,
            **{name: stored_vector(arrays, name, to) for name, to in _ARRAY_TYPES.items()},
        )

    def __post_init__(self) -> None:
        # The kernels do not check bounds, so everything that they rely on is checked here.
        faults = {
            "a tree is incomplete": self.n_trees == 0 or self.tree_start[-1] != len(self.feature),
            "a split tests a feature that is not there": np.any(
                (self.feature < -1) | (self.feature >= self.n_features)
            ),
            "the thresholds do not match the splits": np.isnan(self.threshold).any()
            or not len(self.threshold) == len(self.missing_left) == self.is_split.sum(),
            "the values do not match the leaves": len(self.leaf_size) != (~self.is_split).sum()
            or np.any(self.leaf_size < 0)
            or not len(self.term_score) == len(self.term_value) == self.leaf_size.sum(dtype=np.int64),
            "a leaf scores a class that is not there": np.any(
                (self.term_score < 0) | (self.term_score >= self.n_scores)
            ),
            "a leaf's value is not finite": not np.isfinite(self.term_value).all(),
        }
        for fault, is_present in faults.items():
            if is_present:
                raise ValueError(f"The trees are damaged: {fault}.")

    def check_width(self, features: NDArray) -> None:
        if features.shape[1:] != (self.n_features,):
            raise ValueError(
                f"The model takes rows of {self.n_features} features, not an array of shape {features.shape}."
            )

    @cached_property
    def is_split(self) -> NDArray[np.bool_]:
        return self.feature >= 0

    def split_numbers(self) -> NDArray[np.int32]:
        """Per node: the number of splits before it."""
        return np.cumsum(self.is_split, dtype=np.int32) - self.is_split

    @cached_property
    def used_features(self) -> NDArray[np.intp]:
        return np.unique(self.feature[self.is_split]).astype(np.intp)

    def _balance(self) -> NDArray[np.int32]:
        """Splits less leaves, before each node and after the last. It reaches a new low as each tree ends."""
        return np.cumulative_sum(self.is_split * np.int8(2) - 1, dtype=np.int32, include_initial=True)

    @cached_property
    def tree_start(self) -> NDArray[np.intp]:
        """Each tree's first node, then the number of nodes."""
        return np.flatnonzero(np.diff(np.minimum.accumulate(self._balance()), prepend=1))

    @property
    def n_trees(self) -> int:
        return len(self.tree_start) - 1

    @cached_property
    def tree_first_split(self) -> NDArray[np.intp]:
        """The number of splits before each tree, then of all. A tree has one leaf more than it has splits."""
        return (self.tree_start - np.arange(self.n_trees + 1)) // 2

    @cached_property
    def leaf_first_term(self) -> NDArray[np.uint32]:
        return np.cumulative_sum(self.leaf_size, dtype=np.uint32, include_initial=True)

    def leaf_votes(self) -> NDArray[np.int32]:
        """Per leaf: the score to which it adds one whole vote and nothing else, or -1."""
        first_term, votes = self.leaf_first_term[:-1], np.full(len(self.leaf_size), -1, np.int32)
        is_vote = self.leaf_size == 1
        is_vote[is_vote] = self.term_value[first_term[is_vote]] == 1
        votes[is_vote] = self.term_score[first_term[is_vote]]
        return votes

    def children(self) -> NDArray[np.int32]:
        """(splits, 2): the left and right node of each split."""
        # A right child is the next node that has as many right branches still to come as its parent had.
        to_come = self._balance()
        to_come -= np.minimum.accumulate(to_come)
        order = np.argsort(narrowest(to_come[:-1]), kind="stable").astype(np.int32)
        next_alike = np.zeros(len(order), np.int32)
        next_alike[order[:-1]] = order[1:]
        splits = np.flatnonzero(self.is_split).astype(np.int32)
        return np.column_stack([splits + 1, next_alike[splits]])


_ARRAY_TYPES: dict[str, type] = {
    "feature": np.int32,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "leaf_size": np.int32,
    "term_score": np.int32,
    "term_value": np.float64,
}


def stored_vector(arrays: Mapping[str, NDArray], name: str, dtype: type) -> NDArray:
    """One of a stored model's arrays, widened to the type that it is used in."""
    if name not in arrays or arrays[name].ndim != 1 or not np.can_cast(arrays[name].dtype, dtype):
        raise ValueError(f'The trees are damaged: "{name}" is missing or of the wrong type.')
    return arrays[name].astype(dtype)


def narrowest(array: NDArray) -> NDArray:
    """The same numbers in the smallest type that holds them exactly."""
    for dtype in {"i": (np.int8, np.int16), "f": (np.float32,)}.get(array.dtype.kind, ()):
        with np.errstate(over="ignore"):
            narrow = array.astype(dtype)
        if np.array_equal(narrow, array):
            return narrow
    return array


@njit(nogil=True, cache=True, boundscheck=True)
def _preorder(feature: NDArray, left: NDArray, right: NDArray) -> NDArray:
    order = np.empty_like(feature)
    waiting = np.empty_like(feature)
    waiting[0], n_waiting, n_seen = 0, 1, 0
    while n_waiting:
        n_waiting -= 1
        node = order[n_seen] = waiting[n_waiting]
        n_seen += 1
        if feature[node] >= 0:
            waiting[n_waiting], waiting[n_waiting + 1] = right[node], left[node]
            n_waiting += 2
    return order[:n_seen]
