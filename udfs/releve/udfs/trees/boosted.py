"""LightGBM's classifiers, scored with LightGBM's own answers."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.trees.ensemble import Tree, TreeEnsemble
from releve.udfs.trees.packed import PackedTrees, stored_vector

# LightGBM reads a value this close to zero as zero.
_ZERO = float(np.float32(1e-35))
# The fields of a split's decision_type.
_IS_CATEGORICAL, _DEFAULT_LEFT, _MISSING_TYPE = 0b0001, 0b0010, 0b1100
_ZERO_MISSING, _NAN_MISSING = 0b0100, 0b1000


class BoostedTrees(TreeEnsemble):
    """Probabilities are the softmax of the summed leaf values.

    With two classes the first has no trees and scores zero, which makes the softmax LightGBM's sigmoid.
    """

    def __init__(self, trees: PackedTrees, classes: NDArray, zero_is_missing: NDArray | None = None) -> None:
        super().__init__(trees, classes)
        self._zero_is_missing = np.empty(0, np.intp) if zero_is_missing is None else zero_is_missing
        if not np.isin(self._zero_is_missing, trees.used_features).all():
            raise ValueError("The trees are damaged: zero is missing in a feature that they do not test.")

    @classmethod
    def from_text(cls, text: str, classes: NDArray, *, nan_follows_majority: bool = False) -> Self:
        """From a Booster's `model_to_string`.

        In a feature that was never missing in training, LightGBM reads NaN as zero. With
        `nan_follows_majority` it goes the way that most training rows went instead, as in a forest.
        """
        header, *blocks = (_fields(block) for block in text.partition("\nend of trees")[0].split("\nTree="))
        objective, *options = header.get("objective", "custom").split()
        if objective not in ("binary", "multiclass"):
            raise ValueError(f'The objective is "{objective}". Only "binary" and "multiclass" are supported.')
        scale = float(dict(option.split(":") for option in options).get("sigmoid", 1))
        per_round = int(header["num_tree_per_iteration"])
        if "average_output" in header:
            scale /= len(blocks) // per_round
        # A model that saw one class still has the outputs of two.
        n_scores = max(per_round, 2)
        if len(classes) not in (1, n_scores):
            raise ValueError(f"The model has outputs for {n_scores} classes, but was fitted on {len(classes)}.")
        scales = scale * np.eye(n_scores)[-per_round:, : len(classes)]
        trees = (_tree_of(block, scales[i % per_round], nan_follows_majority) for i, block in enumerate(blocks))
        return cls(PackedTrees.pack(trees, int(header["max_feature_idx"]) + 1), classes, _zero_is_missing(blocks))

    def to_arrays(self) -> dict[str, NDArray]:
        return super().to_arrays() | {"zero_is_missing": self._zero_is_missing}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        plain = TreeEnsemble.from_arrays(arrays)
        return cls(plain.trees, plain.classes, stored_vector(arrays, "zero_is_missing", np.int64))

    def _probabilities(self, scores: NDArray) -> NDArray:
        return super()._probabilities(np.exp(scores - scores.max(axis=1, keepdims=True)))

    def _comparable(self, features: NDArray) -> NDArray:
        features = np.array(features, np.float64 if features.dtype == np.float64 else np.float32)
        columns = features[:, self._zero_is_missing]
        features[:, self._zero_is_missing] = np.where(np.abs(columns) <= _ZERO, np.nan, columns)
        return features


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.splitlines())}


def _numbers(block: Mapping[str, str], key: str, dtype: type = np.int64) -> NDArray:
    return np.array(block[key].split(), dtype)


def _tree_of(block: Mapping[str, str], scales: NDArray, nan_follows_majority: bool) -> Tree:
    """Splits keep their numbers, and leaves follow them."""
    decision = _numbers(block, "decision_type")
    if np.any(decision & _IS_CATEGORICAL):
        raise ValueError("The model has categorical splits, which are not supported. Fit it on numbers only.")
    if block["is_linear"] != "0":
        raise ValueError("The model has linear trees, which are not supported. Fit it without linear_tree.")
    threshold = _numbers(block, "threshold", np.float64)
    # Values that are read as zero have to stay together, on zero's side.
    beside_zero = np.where(threshold < 0, np.nextafter(-_ZERO, -1), _ZERO)
    threshold = np.where(np.abs(threshold) <= _ZERO, beside_zero, threshold)
    left, right = (
        np.where(child < 0, len(decision) + ~child, child)
        for child in (_numbers(block, "left_child"), _numbers(block, "right_child"))
    )
    n_rows = np.concatenate([_numbers(block, "internal_count"), _numbers(block, "leaf_count")])
    unforeseen_left = n_rows[left] > n_rows[right] if nan_follows_majority else threshold >= 0
    missing_left = np.where(decision & _MISSING_TYPE, decision & _DEFAULT_LEFT, unforeseen_left)
    leaf_values = _numbers(block, "leaf_value", np.float64)
    splits = _numbers(block, "split_feature"), threshold, left, right, missing_left
    at_leaves = np.full(len(leaf_values), -1)
    values = np.outer(np.concatenate([np.zeros(len(decision)), leaf_values]), scales)
    return Tree._make([*(np.concatenate([field, at_leaves]) for field in splits), values])


def _zero_is_missing(blocks: list[dict[str, str]]) -> NDArray:
    """The features in which the model takes zero for a missing value."""
    feature, decision = (
        np.concatenate([_numbers(block, key) for block in blocks]) for key in ("split_feature", "decision_type")
    )
    features = np.unique(feature[decision & _MISSING_TYPE == _ZERO_MISSING])
    if np.isin(feature[decision & _MISSING_TYPE == _NAN_MISSING], features).any():
        raise ValueError("The model was fitted partly with zero_as_missing and partly without. Use one setting.")
    return features
