"""Bit-sliced scoring: a block of rows goes through each split at once, as a bitset.

The cost follows the number of splits, not the depth, and no branch depends on the data.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from releve.udfs.trees.bitsets import ROWS, WORDS, add_where, empty_sets, load, lowest_bit, no_rows, store
from releve.udfs.trees.packed import PackedTrees
from releve.udfs.trees.terms import add_terms
from releve.udfs.trees.threshold_table import TableLayout, fill_table

# A step is a split. Its first three fields are bitsets of the threshold table; the others are slots.
_STEP = np.dtype(
    [("high", "u4"), ("low", "u4"), ("missing", "u2"), ("source", "u2"), ("left", "u2"), ("right", "u2")],
    align=True,
)
_NUMBER_BITS = 16


def can_slice(trees: PackedTrees) -> bool:
    """Whether the counts fit the 16 bits that steps and tallies have for them."""
    most_slots = trees.n_scores + np.diff(trees.tree_start).max() + 2
    return max(most_slots, trees.n_trees, len(trees.used_features) + 1) < 2**_NUMBER_BITS


class _Program(NamedTuple):
    """The trees as steps that move rows between slots, each of which holds a bitset.

    The first slots are the classes, and collect the rows of the leaves that are one whole vote. Next comes a
    ring for the splits that wait their turn, and last a slot for each of a tree's other, weighted, leaves.
    """

    steps: NDArray
    tree_first_step: NDArray
    root_slots: NDArray
    first_weighted_slot: int
    n_slots: int
    tally_bits: int
    """The bit planes in which each class's votes are counted. Zero if no leaf is a vote."""
    tree_first_weighted: NDArray
    weighted_terms: NDArray
    """Per weighted leaf: its first term, and the end of its terms."""
    term_score: NDArray
    term_value: NDArray


class Slicer:
    def __init__(self, trees: PackedTrees) -> None:
        self._trees = trees
        self._table = TableLayout(trees)
        self._program = _compile(trees, self._table)

    @property
    def keeps_tree_order(self) -> bool:
        """Votes and weighted leaves are added up apart, so a mix of them rounds differently from a walk."""
        return not (self._program.tally_bits and len(self._program.weighted_terms))

    def scores(self, features: NDArray) -> NDArray[np.float64]:
        """The sum of each row's leaves."""
        self._trees.check_width(features)
        program, n_scores = self._program, self._trees.n_scores
        scores = np.zeros((len(features), n_scores))
        sizes = self._table.size, program.n_slots, n_scores * program.tally_bits, _NUMBER_BITS
        table, slots, tallies, planes = (empty_sets(size) for size in sizes)
        _run(program, self._table.features, self._table.ranks(features), table, slots, tallies, planes, scores)
        return scores


def _compile(trees: PackedTrees, table: TableLayout) -> _Program:
    # Breadth first, a step seldom needs the result of the one before, so the processor overlaps them.
    children, leaf_slot = trees.children(), trees.leaf_votes()
    order = _breadth_first(trees, children)
    turn = np.zeros(len(trees.feature), np.int32)
    turn[np.flatnonzero(trees.is_split)[order]] = np.arange(len(order))
    ring_size = int((turn[children] - turn[trees.is_split][:, None]).max(initial=1))
    first_weighted_slot = trees.n_scores + ring_size

    is_vote = leaf_slot >= 0
    weighted = np.flatnonzero(~is_vote)
    tree_first_weighted = np.searchsorted(weighted, trees.tree_start - trees.tree_first_split)
    n_weighted = np.diff(tree_first_weighted)
    leaf_slot[weighted] = first_weighted_slot + np.arange(len(weighted)) - tree_first_weighted[:-1].repeat(n_weighted)
    slot = trees.n_scores + turn % ring_size
    slot[~trees.is_split] = leaf_slot

    steps = np.empty(len(order), _STEP)
    steps["high"], steps["low"], steps["missing"] = table.high, table.low, table.missing
    steps["source"] = slot[trees.is_split]
    steps["left"], steps["right"] = slot[children].T
    return _Program(
        steps=steps.take(order),
        tree_first_step=trees.tree_first_split,
        root_slots=slot[trees.tree_start[:-1]],
        first_weighted_slot=first_weighted_slot,
        n_slots=first_weighted_slot + int(n_weighted.max()),
        tally_bits=trees.n_trees.bit_length() if is_vote.any() else 0,
        tree_first_weighted=tree_first_weighted,
        weighted_terms=trees.leaf_first_term[np.column_stack([weighted, weighted + 1])],
        term_score=trees.term_score,
        term_value=trees.term_value,
    )


def _breadth_first(trees: PackedTrees, children: NDArray) -> NDArray:
    """The splits tree by tree, and within a tree level by level."""
    nodes, levels, numbers = trees.tree_start[:-1], [], trees.split_numbers()
    while len(nodes):
        levels.append(numbers[nodes[trees.is_split[nodes]]])
        nodes = children[levels[-1]].astype(np.intp).ravel()
    splits = np.concatenate(levels)
    tree = np.arange(trees.n_trees, dtype=np.uint16).repeat(np.diff(trees.tree_first_split))
    return splits[np.argsort(tree[splits], kind="stable")]


@njit(nogil=True, cache=True)
def _run(
    program: _Program,
    features: NDArray,
    ranks: NDArray,
    table: NDArray,
    slots: NDArray,
    tallies: NDArray,
    planes: NDArray,
    scores: NDArray,
) -> None:
    """Slots, tallies and planes come empty, and whatever reads one empties it again."""
    n_scores, tally_bits, weighted_slot = scores.shape[1], program.tally_bits, program.first_weighted_slot
    numbers = np.empty(ROWS, np.uint16)
    pending = np.empty((ROWS, 3), np.uint32)
    for start in range(0, len(scores), ROWS):
        n_rows = min(ROWS, len(scores) - start)
        has_missing = fill_table(ranks, start, n_rows, features, table)
        for tree, root_slot in enumerate(program.root_slots):
            for word in range((n_rows + 63) // 64):
                slots[root_slot, word] = ~uint64(0) >> uint64(max(64 * (word + 1) - n_rows, 0))
            steps = program.steps[program.tree_first_step[tree] : program.tree_first_step[tree + 1]]
            _take_steps(steps, table, has_missing, slots)
            if tally_bits:
                _count_votes(slots, n_scores, tally_bits, tallies)
            terms = program.weighted_terms[program.tree_first_weighted[tree] : program.tree_first_weighted[tree + 1]]
            if len(terms):
                _read_numbers(planes[: _number_leaves(slots[weighted_slot:], len(terms), planes)], numbers)
                count = _list_rows(slots[weighted_slot], numbers, terms, pending)
                add_terms(pending, count, program.term_score, program.term_value, scores[start:])
        for score in range(n_scores if tally_bits else 0):
            _read_numbers(tallies[score * tally_bits : (score + 1) * tally_bits], numbers)
            for row in range(n_rows):
                scores[uint64(start + row), score] += numbers[row]


@njit(nogil=True, cache=True)
def _take_steps(steps: NDArray, table: NDArray, has_missing: bool, slots: NDArray) -> None:
    for i in range(len(steps)):
        step = steps[i]
        high, source, left, right = step.high, step.source, step.left, step.right
        goes_left = load(table, high) | (load(table, high + 1) & load(table, step.low))
        if has_missing:
            goes_left = goes_left | load(table, step.missing)
        rows = load(slots, source)
        store(slots, source, no_rows())
        store(slots, left, load(slots, left) | (rows & goes_left))
        store(slots, right, load(slots, right) | (rows ^ (rows & goes_left)))


@njit(nogil=True, cache=True)
def _count_votes(slots: NDArray, n_scores: int, tally_bits: int, tallies: NDArray) -> None:
    """Binary addition, for all the rows at once."""
    for score in range(n_scores):
        carry = load(slots, score)
        store(slots, score, no_rows())
        for plane in range(score * tally_bits, (score + 1) * tally_bits):
            before = load(tallies, plane)
            store(tallies, plane, before ^ carry)
            carry = before & carry


@njit(nogil=True, cache=True)
def _number_leaves(leaves: NDArray, n_leaves: int, planes: NDArray) -> int:
    """Writes each row's leaf number in bit planes, and returns how many. The first leaf takes every row."""
    n_bits = 0
    while n_leaves > 1:
        # The odd leaves are those with the lowest bit set. Merging pairs then shifts the numbers right.
        odd = no_rows()
        for leaf in range(1, n_leaves):
            rows = load(leaves, leaf)
            store(leaves, leaf, no_rows())
            store(leaves, leaf >> 1, load(leaves, leaf >> 1) | rows)
            if leaf & 1:
                odd = odd | rows
        store(planes, n_bits, odd)
        n_bits, n_leaves = n_bits + 1, (n_leaves + 1) // 2
    return n_bits


@njit(nogil=True, cache=True)
def _read_numbers(planes: NDArray, numbers: NDArray) -> None:
    """Turns bit planes into a number for each row."""
    for row in range(ROWS):
        numbers[row] = 0
    for bit in range(len(planes)):
        for word in range(WORDS):
            add_where(numbers, word, planes[bit, word], 1 << bit)
        store(planes, bit, no_rows())


@njit(nogil=True, cache=True)
def _list_rows(rows: NDArray, leaf_numbers: NDArray, leaf_terms: NDArray, pending: NDArray) -> int:
    """Lists a bitset's rows as `add_terms` takes them, and returns how many there are."""
    count = 0
    for word in range(WORDS):
        bits, rows[word] = rows[word], 0
        while bits:
            row = uint64(64 * word) + lowest_bit(bits)
            bits &= bits - uint64(1)
            entry, leaf = uint64(count), leaf_numbers[row]
            pending[entry, 0], pending[entry, 1], pending[entry, 2] = (
                row,
                leaf_terms[leaf, 0],
                leaf_terms[leaf, 1],
            )
            count += 1
    return count
