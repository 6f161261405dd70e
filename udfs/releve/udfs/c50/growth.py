"""Growing one tree on weighted rows, by gain ratio."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

# Sums of weights that differ by less than this are taken as equal.
TOLERANCE = 1e-7


class Nodes(NamedTuple):
    """A tree's nodes. Children come after their parent, and a right child straight after the left."""

    feature: NDArray
    """-1 at a leaf."""
    threshold: NDArray
    left: NDArray
    missing_left: NDArray
    class_weights: NDArray
    """(nodes, classes): the weight of the training rows that reach each node."""
    start: NDArray
    end: NDArray
    """Those rows are order[feature, start:end], for every feature."""


def grow(columns: NDArray, order: NDArray, codes: NDArray, weights: NDArray, min_cases: float) -> Nodes:
    """An unpruned tree on the rows in `order`, which is rearranged node by node.

    `columns` is (features, rows). `order` lists the rows in use by each feature's value, with NaN last.
    """
    most = 2 * order.shape[1]
    nodes = Nodes(
        feature=np.full(most, -1),
        threshold=np.zeros(most),
        left=np.zeros(most, np.int64),
        missing_left=np.zeros(most, bool),
        class_weights=np.zeros((most, int(codes.max()) + 1)),
        start=np.zeros(most, np.int64),
        end=np.full(most, order.shape[1]),
    )
    n_nodes = _grow(columns, order, codes, weights, min_cases, nodes)
    return Nodes(*(array[:n_nodes].copy() for array in nodes))


@njit(nogil=True, cache=True, error_model="numpy")
def _grow(columns: NDArray, order: NDArray, codes: NDArray, weights: NDArray, min_cases: float, nodes: Nodes) -> int:
    n_features = len(columns)
    cuts = np.empty((n_features, 4))
    sides = np.empty((4, nodes.class_weights.shape[1]))
    goes_left, spare = np.empty(len(codes), np.bool_), np.empty(len(codes), order.dtype)
    node, n_nodes = -1, 1
    while (node := node + 1) < n_nodes:
        start, end, class_weights = nodes.start[node], nodes.end[node], nodes.class_weights[node]
        total, largest = 0.0, 0.0
        for row in order[0, start:end]:
            class_weights[codes[row]] += weights[row]
            total += weights[row]
            largest = max(largest, class_weights[codes[row]])
        if total - largest < TOLERANCE or total < 2 * min_cases - TOLERANCE:
            continue
        for feature in range(n_features):
            rows = order[feature, start:end]
            cuts[feature, 0], cuts[feature, 1], cuts[feature, 2], cuts[feature, 3] = _best_cut(
                columns[feature], rows, codes, weights, class_weights, min_cases, sides
            )
        feature = _best_feature(cuts)
        if feature < 0:
            continue

        threshold, missing_left = cuts[feature, 2], cuts[feature, 3] >= 0.5
        middle = start
        for row in order[feature, start:end]:
            value = columns[feature, row]
            goes_left[row] = missing_left if np.isnan(value) else value <= threshold
            middle += goes_left[row]
        for other in range(n_features):
            _partition(order[other, start:end], goes_left, spare)
        nodes.feature[node], nodes.threshold[node], nodes.missing_left[node] = (
            feature,
            threshold,
            missing_left,
        )
        nodes.left[node] = n_nodes
        nodes.start[n_nodes], nodes.end[n_nodes] = start, middle
        nodes.start[n_nodes + 1], nodes.end[n_nodes + 1] = middle, end
        n_nodes += 2
    return n_nodes


@njit(error_model="numpy")
def _best_cut(
    values: NDArray,
    rows: NDArray,
    codes: NDArray,
    weights: NDArray,
    class_weights: NDArray,
    min_cases: float,
    sides: NDArray,
) -> tuple[float, float, float, float]:
    """One feature's best cut: its gain, gain ratio and threshold, and its left side's share of the weight.

    Information is in nats times weight. Rows that lack the feature add no gain, and count as a third branch.
    """
    left, right, left_terms, right_terms = sides[0], sides[1], sides[2], sides[3]
    n_known, missing = len(rows), 0.0
    for code in range(len(right)):
        left[code], left_terms[code], right[code] = 0.0, 0.0, class_weights[code]
    while n_known and np.isnan(values[rows[n_known - 1]]):
        n_known -= 1
        right[codes[rows[n_known]]] -= weights[rows[n_known]]
        missing += weights[rows[n_known]]
    known, terms = 0.0, 0.0
    for code in range(len(right)):
        right_terms[code] = _x_log_x(right[code])
        known += right[code]
        terms += right_terms[code]
    before = _x_log_x(known) - terms
    least = max(min_cases, min(25.0, 0.1 * known / len(right))) - TOLERANCE

    below, n_tried = 0.0, 0
    best_after, best_position, best_below = np.inf, 0, 0.0
    for position in range(n_known - 1):
        row = rows[position]
        code, weight = codes[row], weights[row]
        below += weight
        if known - below < least:
            break
        left[code] += weight
        right[code] -= weight
        terms -= left_terms[code] + right_terms[code]
        left_terms[code], right_terms[code] = _x_log_x(left[code]), _x_log_x(right[code])
        terms += left_terms[code] + right_terms[code]
        if below >= least and values[row] < values[rows[position + 1]]:
            n_tried += 1
            after = _x_log_x(below) + _x_log_x(known - below) - terms
            if after < best_after - TOLERANCE:
                best_after, best_position, best_below = after, position, below
    if not n_tried:
        return 0.0, 0.0, 0.0, 0.0

    # The best of many thresholds gains something by chance alone, so it pays for saying which it is.
    gain = before - best_after - np.log(n_tried)
    branches = _x_log_x(best_below) + _x_log_x(known - best_below) + _x_log_x(missing)
    low, high = np.float64(values[rows[best_position]]), np.float64(values[rows[best_position + 1]])
    # Beside an infinite value there is no midpoint.
    threshold = (low + high) / 2 if (low + high) / 2 < high else low
    return gain, gain / (_x_log_x(known + missing) - branches), threshold, best_below / known


@njit(error_model="numpy")
def _best_feature(cuts: NDArray) -> int:
    """The best ratio among features of at least average gain: a lopsided cut gets a high ratio cheaply."""
    total_gain, n_gaining = 0.0, 0
    for gain in cuts[:, 0]:
        if gain > TOLERANCE:
            total_gain += gain
            n_gaining += 1
    best, best_ratio = -1, 0.0
    for feature in range(len(cuts) if n_gaining else 0):
        if cuts[feature, 0] > total_gain / n_gaining - TOLERANCE and cuts[feature, 1] > best_ratio:
            best, best_ratio = feature, cuts[feature, 1]
    return best


@njit
def _partition(rows: NDArray, goes_left: NDArray, spare: NDArray) -> None:
    """Moves the rows that go left to the front. Both sides stay sorted."""
    n_left = n_right = 0
    for row in rows:
        rows[n_left] = spare[n_right] = row
        n_left += goes_left[row]
        n_right += not goes_left[row]
    for position in range(n_right):
        rows[n_left + position] = spare[position]


@njit
def _x_log_x(x: float) -> float:
    return x * np.log(x) if x > TOLERANCE else 0.0
