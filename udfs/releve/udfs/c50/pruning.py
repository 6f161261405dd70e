"""Pessimistic pruning, after Quinlan's "C4.5: Programs for Machine Learning"."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.special import betaincinv

from releve.udfs.c50.growth import Nodes

# A split must save more than this many estimated errors to be kept.
LEAST_SAVING = 0.1


def prune(nodes: Nodes, confidence: float, most_leaves: int) -> NDArray[np.intp]:
    """Turns weak splits into leaves, in place, and returns the leaves that remain in the tree."""
    errors = estimated_errors(nodes.class_weights, confidence)
    is_reached = np.zeros(len(errors), bool)
    _prune(nodes.feature, nodes.left, errors, most_leaves, is_reached)
    return np.flatnonzero(is_reached & (nodes.feature < 0))


def estimated_errors(class_weights: NDArray, confidence: float) -> NDArray:
    """For each node as a leaf: its weight times the upper binomial confidence limit of its error rate."""
    total, right = class_weights.sum(axis=1), class_weights.max(axis=1)
    return total * betaincinv(total - right + 1, right, 1 - confidence)


@njit(nogil=True, cache=True)
def _prune(feature: NDArray, left: NDArray, errors: NDArray, most_leaves: int, is_reached: NDArray) -> None:
    subtree_errors = np.empty(len(feature))
    for node in range(len(feature) - 1, -1, -1):
        below = subtree_errors[left[node]] + subtree_errors[left[node] + 1] if feature[node] >= 0 else np.inf
        if errors[node] <= below + LEAST_SAVING:
            feature[node] = -1
        subtree_errors[node] = errors[node] if feature[node] < 0 else below

    is_reached[0], n_leaves = True, 1
    for node in range(len(feature)):
        if is_reached[node] and feature[node] >= 0:
            is_reached[left[node]] = is_reached[left[node] + 1] = True
            n_leaves += 1

    for _ in range(n_leaves - most_leaves):
        weakest, least_saving = 0, np.inf
        for node in range(len(feature)):
            child = left[node]
            if is_reached[node] and feature[node] >= 0 and feature[child] < 0 and feature[child + 1] < 0:
                saving = errors[node] - errors[child] - errors[child + 1]
                if saving < least_saving:
                    weakest, least_saving = node, saving
        feature[weakest] = -1
        is_reached[left[weakest]] = is_reached[left[weakest] + 1] = False
