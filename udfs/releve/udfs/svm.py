"""A one-against-one support vector machine, scored as matrix products."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.model import Model
from releve.udfs.platt import coupled_probabilities

# A block of kernel values, rows by support vectors, stays in a core's own cache.
BLOCK_ROWS = 768
BLOCK_VECTORS = 256
# Rounding of a float32 margin, relative to the size of its terms. Ten times the largest that was measured.
ROUNDING = 4e-6
# Past this squared length, float32 loses the distance between a row and a vector near it.
LONGEST_FLOAT32_ROW = 1e4
# Kernel values stop here, since processors are slow on the subnormal numbers a little further down.
LOWEST_EXPONENT = -60.0
# Gives about the lowest log loss on held-out rows, from 2 to 18 classes.
MARGIN_SLOPE = 2.5


@dataclass(frozen=True, eq=False)
class SupportVectorMachine(Model):
    """Every pair of classes has a margin, and the class that wins most pairs is predicted, as in LIBSVM.

    A row is scaled to z = (row - centre) * scale, where a missing or infinite value becomes 0. The kernel
    with a vector v is exp(-|z - v|²), or z·v if linear: gamma is part of the scale.

    Without Platt's coefficients, the probabilities are a softmax of each class's worst margin against any
    other. They fall as a row nears a boundary, and the predicted class always has the highest. They are not
    calibrated. With the coefficients they are LIBSVM's, whose highest may not be the predicted class.
    """

    classes: NDArray
    centre: NDArray[np.float64]
    scale: NDArray[np.float64]
    vectors: NDArray[np.float64]
    """(vectors, features), scaled, class after class."""
    vector_counts: NDArray[np.int64]
    """Per class."""
    weights: NDArray[np.float64]
    """(classes, vectors): what a vector adds to the margin of its own class over each other class."""
    intercepts: NDArray[np.float64]
    """(classes, classes): the constant in the margin of the row's class over the column's."""
    platt: NDArray[np.float64]
    """(2, pairs): the slope and offset of each pair's sigmoid. (2, 0) if there are none."""
    is_linear: bool = False
    breaks_ties: bool = False
    """Equal votes go to the greater sum of margins, not to the first class."""

    @classmethod
    def from_estimator(cls, estimator: Any) -> Self:
        """From a fitted scikit-learn SVC or NuSVC. A missing value takes the mean of the support vectors."""
        if estimator.kernel not in ("rbf", "linear"):
            raise ValueError(
                f"An SVC with kernel={estimator.kernel!r} has no fast scorer. "
                'Fit it with kernel="rbf" or "linear", or use its own predict.'
            )
        is_linear = estimator.kernel == "linear"
        vectors = _dense(estimator.support_vectors_)
        centre = vectors.mean(axis=0)
        scale = np.full(len(centre), 1.0 if is_linear else np.sqrt(estimator._gamma))
        weights, intercepts = pairwise_terms(estimator)
        counts = estimator.n_support_.astype(np.int64)
        if is_linear:
            intercepts += _pair_margins(_sum_by_class(weights * ((vectors - centre) @ centre), counts))
        return cls(
            classes=estimator.classes_,
            centre=centre,
            scale=scale,
            vectors=(vectors - centre) * scale,
            vector_counts=counts,
            weights=weights,
            intercepts=intercepts,
            platt=np.array([getattr(estimator, "_probA", ()), getattr(estimator, "_probB", ())]),
            is_linear=is_linear,
            breaks_ties=estimator.break_ties and estimator.decision_function_shape == "ovr",
        )

    def predict_proba(self, features: NDArray) -> NDArray[np.floating]:
        return self._score(features)[1]

    def classify(self, features: NDArray) -> tuple[NDArray, NDArray[np.float32]]:
        winners, probabilities = self._score(features)
        return self.classes[winners], probabilities[np.arange(len(winners)), winners].astype(np.float32)

    @property
    def used_features(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.scale)

    def to_arrays(self) -> dict[str, NDArray]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        if missing := [field.name for field in fields(cls) if field.name not in arrays]:
            raise ValueError(f"The stored SVM lacks {', '.join(missing)}.")
        n_classes, n_features = arrays["classes"].size, arrays["centre"].size
        counts = arrays["vector_counts"]
        if counts.dtype.kind != "i" or (counts < 0).any() or not n_classes:
            raise ValueError("The stored SVM has no sound count of vectors for each class.")
        shapes = {
            "centre": (n_features,),
            "scale": (n_features,),
            "vectors": (counts.sum(), n_features),
            "vector_counts": (n_classes,),
            "weights": (n_classes, counts.sum()),
            "intercepts": (n_classes, n_classes),
            "platt": (2, n_classes * (n_classes - 1) // 2 if arrays["platt"].size else 0),
            "is_linear": (),
            "breaks_ties": (),
        }
        for name, shape in shapes.items():
            array = arrays[name]
            if array.shape != shape or array.dtype.kind not in "bif" or not np.isfinite(array).all():
                raise ValueError(f"The stored SVM's {name} must be finite numbers of shape {shape}.")
        stored: dict[str, Any] = {name: arrays[name][()] for name in shapes}
        return cls(classes=arrays["classes"].ravel(), **stored)

    def _score(self, features: NDArray) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
        features = np.asarray(features)
        if features.ndim != 2 or features.shape[1] != len(self.centre):
            raise ValueError(
                f"The SVM takes rows of {len(self.centre)} features, not shape {features.shape}."
            )
        winners = np.zeros(len(features), np.intp)
        probabilities = np.ones((len(features), len(self.classes)), float if self.platt.size else np.float32)
        if len(self.classes) == 1:
            return winners, probabilities
        for start in range(0, len(features), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            # Rows too long for float32 overflow in it, and are then scored again.
            with np.errstate(over="ignore", invalid="ignore"):
                rows = standardise(features[block], self.centre, self.scale)
                winners[block], probabilities[block] = self._score_block(rows)
        return winners, probabilities

    def _score_block(self, rows: NDArray) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
        if self.platt.size:
            margins = self._margins(rows, np.float64)[0]
            return self._vote(margins), coupled_probabilities(margins, self.platt)

        margins, term_sizes = self._margins(rows, np.float64 if self.is_linear else np.float32)
        worst = margins.min(axis=1)
        winners = worst.argmax(axis=0)
        lengths = (rows**2).sum(axis=1)
        rounding = np.where(lengths < LONGEST_FLOAT32_ROW, ROUNDING * (1 + lengths) * term_sizes, np.inf)
        # A class that clearly wins all its pairs needs no count of votes.
        contested = np.flatnonzero(~(worst.max(axis=0) > rounding))
        close = margins[:, :, contested]
        winners[contested] = self._vote(close)
        is_sure = (np.abs(close) > rounding[contested]).all(axis=(0, 1)) & (not self.breaks_ties)
        if (doubtful := contested[~is_sure]).size:
            exact = self._margins(rows[doubtful], np.float64)[0]
            winners[doubtful], worst[:, doubtful] = self._vote(exact), exact.min(axis=1)
        return winners, _softmax_led_by(winners, MARGIN_SLOPE * worst).T

    def _margins(self, rows: NDArray, precision: type) -> tuple[NDArray, NDArray]:
        """(classes, classes, rows), infinite for a class against itself; and the size of each row's terms."""
        n_classes, n_rows = len(self.classes), len(rows)
        # BLAS rounds a ragged edge differently, which would make a row's confidence depend on its place.
        columns: NDArray = np.zeros((rows.shape[1] + 2, n_rows + -n_rows % 48), precision)
        columns[:, :n_rows] = np.vstack([rows.T, (rows**2).sum(axis=1), np.ones(n_rows)])
        sums: NDArray = np.zeros((n_classes, n_classes, columns.shape[1]), precision)
        kernel: NDArray = np.empty((BLOCK_VECTORS, columns.shape[1]), precision)
        may_underflow = not (np.sqrt(columns[-2].max()) + self._longest_vector) ** 2 < -LOWEST_EXPONENT
        for owner, vectors, weights in self._blocks[precision]:
            values = np.matmul(vectors, columns, out=kernel[: len(vectors)])
            if not self.is_linear:
                if may_underflow:
                    np.maximum(values, LOWEST_EXPONENT, out=values)
                np.exp(values, out=values)
            sums[owner] += weights @ values
        margins = _pair_margins(sums)
        margins += (self.intercepts + np.diag(np.full(n_classes, np.inf))).astype(precision)[:, :, None]
        return margins[:, :, :n_rows], np.abs(sums.diagonal()[:n_rows]).max(axis=1)

    @cached_property
    def _longest_vector(self) -> float:
        return np.linalg.norm(self.vectors, axis=1).max(initial=0)

    @cached_property
    def _blocks(self) -> dict[type, list[tuple[int, NDArray, NDArray]]]:
        """For each precision, runs of one class's vectors: that class, the vectors and their weights."""
        lengths = (self.vectors**2).sum(axis=1)
        if self.is_linear:
            vectors = np.pad(self.vectors, ((0, 0), (0, 2)))
        else:
            # Times (z, |z|², 1), this gives -|z - v|² in one product.
            vectors = np.column_stack([2 * self.vectors, -np.ones_like(lengths), -lengths])
        # A class has no margin over itself, so that row is free to add up the size of the terms.
        sizes = np.abs(self.weights).max(axis=0) * (1 + lengths)
        owners = np.repeat(np.arange(len(self.classes)), self.vector_counts)
        weights = np.where(owners == np.arange(len(self.classes))[:, None], sizes, self.weights)
        runs = [
            (owner, slice(start, min(start + BLOCK_VECTORS, end)))
            for owner, end in enumerate(self.vector_counts.cumsum())
            for start in range(end - self.vector_counts[owner], end, BLOCK_VECTORS)
        ]
        return {
            precision: [
                (c, vectors[run].astype(precision), weights[:, run].astype(precision)) for c, run in runs
            ]
            for precision in (np.float32, np.float64)
        }

    def _vote(self, margins: NDArray) -> NDArray[np.intp]:
        is_later = np.tri(len(margins), k=-1, dtype=bool)[:, :, None]
        votes = ((margins > 0) | ((margins == 0) & is_later)).sum(axis=1)
        if not self.breaks_ties:
            return votes.argmax(axis=0)
        totals = np.where(np.isinf(margins), 0, margins).sum(axis=1)
        return np.where(votes == votes.max(axis=0), totals, -np.inf).argmax(axis=0)


def standardise(features: NDArray, centre: NDArray, scale: NDArray) -> NDArray[np.float64]:
    """Centred and scaled, with 0 for a missing or infinite value."""
    rows = np.subtract(features, centre, order="C")
    rows[~np.isfinite(rows)] = 0
    return rows * scale


def pairwise_terms(estimator: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The `weights` and `intercepts` of a fitted SVC, from LIBSVM's packed layout."""
    n_classes = len(estimator.classes_)
    owners = np.repeat(np.arange(n_classes), estimator.n_support_)
    packed = np.arange(n_classes - 1)[:, None]
    weights = np.zeros((n_classes, len(owners)))
    np.put_along_axis(weights, packed + (packed >= owners), np.abs(_dense(estimator.dual_coef_)), axis=0)
    intercepts = np.zeros((n_classes, n_classes))
    # With two classes scikit-learn turns the sign round.
    intercepts[np.triu_indices(n_classes, 1)] = estimator.intercept_ * (-1 if n_classes == 2 else 1)
    return weights, _pair_margins(intercepts)


def _dense(array: Any) -> NDArray:
    return array if isinstance(array, np.ndarray) else array.toarray()


def _pair_margins(sums: NDArray) -> NDArray:
    """What speaks for each class against another, less what speaks for the other."""
    return sums - sums.swapaxes(0, 1)


def _sum_by_class(terms: NDArray, counts: NDArray) -> NDArray:
    return np.array([part.sum(axis=1) for part in np.split(terms, counts.cumsum()[:-1], axis=1)])


def _softmax_led_by(winners: NDArray, scores: NDArray) -> NDArray:
    """Over (classes, rows). Where classes beat each other in a circle, the winner is lifted to the top."""
    odds = np.exp(scores - scores.max(axis=0))
    odds[winners, np.arange(len(winners))] = 1.0001
    return odds / odds.sum(axis=0)
