"""A fitted scikit-learn or LightGBM classifier's own answers, sooner."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import ArrayLike, NDArray
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.svm import SVC, NuSVC
from sklearn.utils.validation import check_is_fitted

from releve.udfs.model import Model
from releve.udfs.svm import SupportVectorMachine
from releve.udfs.trees.boosted import BoostedTrees
from releve.udfs.trees.forest import Forest

# Blocks do not depend on the number of threads, so neither does any result.
_BLOCK_ROWS = 8192


class FastPredictor:
    """Stands in for an estimator's `predict` and `predict_proba`. A later refit does not change it."""

    def __init__(self, estimator: Any, threads: int) -> None:
        self._model = _model_of(estimator)
        self._threads = threads
        self.classes_: NDArray = self._model.classes
        self.n_features_in_: int = estimator.n_features_in_
        self._names: list[str] = list(getattr(estimator, "feature_names_in_", ()))

    def predict(self, X: ArrayLike) -> NDArray:
        return self._in_blocks(lambda block: self._model.classify(block)[0], X)

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """One column for each of `classes_`."""
        return self._in_blocks(self._model.predict_proba, X)

    def _in_blocks(self, score: Callable[[NDArray], NDArray], table: ArrayLike) -> NDArray:
        features = self._features(table)
        blocks = np.split(features, range(_BLOCK_ROWS, len(features), _BLOCK_ROWS))
        if self._threads == 1 or len(blocks) == 1:
            return np.concatenate([score(block) for block in blocks])
        with ThreadPoolExecutor(self._threads) as pool:
            return np.concatenate(list(pool.map(score, blocks)))

    def _features(self, table: Any) -> NDArray:
        if isinstance(table, pd.DataFrame):
            table = _numbers_of(table.iloc[:, _positions(self._names, table.columns)] if self._names else table)
        elif np.ma.isMaskedArray(table):
            table = np.where(table.mask, np.float32("nan"), table.data)
        features = np.asarray(table)
        if features.shape[1:] != (self.n_features_in_,):
            raise ValueError(
                f"The model takes a dense table of shape (rows, {self.n_features_in_}), "
                f"but this one has shape {features.shape}."
            )
        if features.dtype == object:
            features = features.astype(np.float64)
        if features.dtype.kind not in "biuf":
            raise ValueError(f"The table holds {features.dtype.name} values, not numbers.")
        if isinstance(self._model, SupportVectorMachine) and not np.isfinite(features).all():
            raise ValueError("An SVC cannot score missing or infinite values. Fill them, or drop those rows.")
        return features


def fast_predictor(estimator: Any, threads: int | None = None) -> FastPredictor:
    """A faster scorer for a fitted RandomForestClassifier, ExtraTreesClassifier, SVC or LGBMClassifier.

    It uses every core unless `threads` says otherwise.
    """
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}. Leave it out to use every core.")
    return FastPredictor(estimator, threads or cpu_count())


def _model_of(estimator: Any) -> Model:
    if isinstance(estimator, RandomForestClassifier | ExtraTreesClassifier):
        check_is_fitted(estimator)
        return Forest.from_estimator(estimator)
    if isinstance(estimator, SVC | NuSVC):
        check_is_fitted(estimator)
        return SupportVectorMachine.from_estimator(estimator)

    from lightgbm import LGBMClassifier

    if isinstance(estimator, LGBMClassifier):
        check_is_fitted(estimator)
        return BoostedTrees.from_text(estimator.booster_.model_to_string(), estimator.classes_)
    raise TypeError(
        "fast_predictor takes a fitted RandomForestClassifier, ExtraTreesClassifier, SVC or LGBMClassifier, "
        f"not {type(estimator).__name__}. For a grid search, pass its best_estimator_."
    )


def _positions(names: Sequence[str], columns: pd.Index) -> list[int]:
    """Where each of the model's features is among a table's columns."""
    given = [str(column) for column in columns]
    # LightGBM keeps names with underscores for their spaces.
    given = [name if name in names else name.replace(" ", "_") for name in given]
    if unmatched := [name for name in names if given.count(name) != 1]:
        raise ValueError(f"The table needs exactly one column of each of these names: {', '.join(unmatched)}.")
    return [given.index(name) for name in names]


def _numbers_of(table: pd.DataFrame) -> NDArray:
    if others := [str(name) for name, dtype in table.dtypes.items() if dtype.kind not in "biuf"]:
        raise ValueError(f"These columns do not hold numbers: {', '.join(others)}.")
    return table.to_numpy(np.float32 if (table.dtypes == np.float32).all() else np.float64, na_value=np.nan)
