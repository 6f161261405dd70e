"""A one-against-one support vector machine, scored as matrix products."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.model import Model
from releve.udfs.platt import coupled_probabilities
from releve.udfs.scaling import standardise

if TYPE_CHECKING:
    from releve.udfs.rbf import PackedVectors

# Rows are scored in blocks that hold about this many margins.
BLOCK_MARGINS = 2**18
MOST_BLOCK_ROWS = 2048
# Rounding of a float32 margin, relative to the size of its terms: over ten times the most measured.
ROUNDING = 4e-6
# Past this squared length, float32 loses the distance between a row and a vector near it.
LONGEST_FLOAT32_ROW = 1e4
# Gives about the lowest log loss on held-out simulated rows, from 2 to 18 classes.
MARGIN_SLOPE = 2.0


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
        model = cls(
            classes=estimator.classes_,
            centre=centre,
            scale=scale,
            vectors=(vectors - centre) * scale,
            vector_counts=estimator.n_support_.astype(np.int64),
            weights=weights,
            intercepts=intercepts,
            platt=np.array([getattr(estimator, "_probA", ()), getattr(estimator, "_probB", ())]),
            is_linear=is_linear,
            breaks_ties=estimator.break_ties and estimator.decision_function_shape == "ovr",
        )
        if is_linear:
            # Unlike a distance, a dot product changes when the origin moves.
            return replace(model, intercepts=intercepts + _pair_margins(model._planes @ centre))
        return model

    def predict_proba(self, features: NDArray) -> NDArray[np.floating]:
        return self._score(features)[1]

    def classify(self, features: NDArray) -> tuple[NDArray, NDArray[np.float32]]:
        winners, probabilities = self._score(features)
        return self.classes[winners], probabilities[np.arange(len(winners)), winners].astype(np.float32)

    def scores(self, features: NDArray) -> NDArray[np.floating]:
        """-log(1 + the sum of the odds against a class in each of its pairs): smooth in every margin."""
        scores = np.zeros((len(self.classes), len(features)), np.float32)
        for block, rows in self._blocks(features):
            with np.errstate(over="ignore", invalid="ignore"):
                against, rounding = self._quick_margins(rows)
                if (too_long := np.flatnonzero(~np.isfinite(rounding))).size:
                    against[:, :, too_long] = self._exact_margins(rows[too_long])
            against *= -MARGIN_SLOPE
            top = against.max(axis=1, initial=0)
            against -= top[:, None]
            scores[:, block] = -top - np.log(np.exp(-top) + np.exp(against, out=against).sum(axis=1))
        return scores.T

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

    def _blocks(self, features: NDArray) -> Iterator[tuple[slice, NDArray]]:
        """Runs of rows, scaled. None if there is one class, which needs no scoring."""
        features = np.asarray(features)
        if features.ndim != 2 or features.shape[1] != len(self.centre):
            raise ValueError(f"The SVM takes rows of {len(self.centre)} features, not shape {features.shape}.")
        block_rows = min(max(BLOCK_MARGINS // self.intercepts.size, 64), MOST_BLOCK_ROWS)
        for start in range(0, len(features) if len(self.classes) > 1 else 0, block_rows):
            block = slice(start, start + block_rows)
            with np.errstate(over="ignore", invalid="ignore"):
                rows = standardise(features[block], self.centre, self.scale)
            yield block, rows

    def _score(self, features: NDArray) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
        winners = np.zeros(len(features), np.intp)
        probabilities = np.ones((len(features), len(self.classes)), float if self.platt.size else np.float32)
        for block, rows in self._blocks(features):
            # Rows too long for float32 overflow in it, and are then scored again.
            with np.errstate(over="ignore", invalid="ignore"):
                winners[block], probabilities[block] = self._score_block(rows)
        return winners, probabilities

    def _score_block(self, rows: NDArray) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
        if self.platt.size:
            margins = self._exact_margins(rows)
            return self._vote(margins), coupled_probabilities(margins, self.platt)

        margins, rounding = self._quick_margins(rows)
        worst = margins.min(axis=1)
        winners = worst.argmax(axis=0)
        # A class that clearly wins all its pairs needs no count of votes.
        contested = np.flatnonzero(~(worst.max(axis=0) > rounding))
        close = margins[:, :, contested]
        winners[contested] = self._vote(close)
        is_sure = (np.abs(close) > rounding[contested]).all(axis=(0, 1)) & (not self.breaks_ties)
        if (doubtful := contested[~is_sure]).size:
            exact = self._exact_margins(rows[doubtful])
            winners[doubtful], worst[:, doubtful] = self._vote(exact), exact.min(axis=1)
        return winners, _softmax_led_by(winners, MARGIN_SLOPE * worst).T

    def _quick_margins(self, rows: NDArray) -> tuple[NDArray, NDArray]:
        """The margins, and for each row how far rounding to float32 may have moved them."""
        if self.is_linear:
            return self._exact_margins(rows), np.zeros(len(rows))
        from releve.udfs.rbf import kernel_sums

        sums = kernel_sums(self._packed, rows)
        lengths = np.einsum("rf,rf->r", rows, rows)
        rounding = ROUNDING * (1 + lengths) * sums.diagonal().max(axis=1)
        return self._margins(sums), np.where(lengths < LONGEST_FLOAT32_ROW, rounding, np.inf)

    def _exact_margins(self, rows: NDArray) -> NDArray[np.float64]:
        if self.is_linear:
            return self._margins(self._planes @ rows.T)
        sums = [weights @ radial_kernel(vectors, rows) for vectors, weights in self._by_class]
        return self._margins(np.array(sums))

    def _margins(self, sums: NDArray) -> NDArray:
        """(classes, classes, rows), and infinite for a class against itself."""
        margins = _pair_margins(sums)
        margins += self.intercepts.astype(sums.dtype)[:, :, None]
        margins[np.diag_indices(len(margins))] = np.inf
        return margins

    @cached_property
    def _by_class(self) -> list[tuple[NDArray, NDArray]]:
        ends = self.vector_counts.cumsum()[:-1]
        return list(zip(np.split(self.vectors, ends), np.split(self.weights, ends, axis=1), strict=True))

    @cached_property
    def _planes(self) -> NDArray[np.float64]:
        return np.array([weights @ vectors for vectors, weights in self._by_class])

    @cached_property
    def _packed(self) -> "PackedVectors":
        from releve.udfs.rbf import pack

        owners = np.repeat(np.arange(len(self.classes)), self.vector_counts)
        # A class has no margin over itself, so that sum is free to add up the size of the terms.
        sizes = self.weights.max(axis=0) * (1 + (self.vectors**2).sum(axis=1))
        weights = np.where(owners == np.arange(len(self.classes))[:, None], sizes, self.weights)
        return pack(self.vectors, weights, self.vector_counts)

    def _vote(self, margins: NDArray) -> NDArray[np.intp]:
        is_later = np.tri(len(margins), k=-1, dtype=bool)[:, :, None]
        votes = ((margins > 0) | ((margins == 0) & is_later)).sum(axis=1)
        if not self.breaks_ties:
            return votes.argmax(axis=0)
        totals = np.where(np.isinf(margins), 0, margins).sum(axis=1)
        return np.where(votes == votes.max(axis=0), totals, -np.inf).argmax(axis=0)


def radial_kernel(first: NDArray, second: NDArray) -> NDArray[np.float64]:
    """exp(-|a - b|²) for each row a of the first and b of the second, with no other array of that size."""
    kernel = 2 * first @ second.T
    kernel -= (first**2).sum(axis=1)[:, None]
    kernel -= (second**2).sum(axis=1)
    return np.exp(kernel, out=kernel)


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


def _softmax_led_by(winners: NDArray, scores: NDArray) -> NDArray:
    """Over (classes, rows). Where classes beat each other in a circle, the winner is lifted to the top."""
    odds = np.exp(scores - scores.max(axis=0))
    odds[winners, np.arange(len(winners))] = 1.0001
    return odds / odds.sum(axis=0)
