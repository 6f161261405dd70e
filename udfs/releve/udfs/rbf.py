"""Weighted sums of a radial kernel in float32: two matrix products with an exponential between them.

BLAS would do the products, but at half the speed on matrices this thin, with rounding that depends on a
row's place in its block, and with a return to the GIL after each one.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types, uint64
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

TILE_HEIGHT = 6
# Kernel values for this many vectors and columns stay in the first-level cache.
RUN_VECTORS = 16 * TILE_HEIGHT
RUN_COLUMNS = 64


class PackedVectors(NamedTuple):
    """Support vectors laid out for `kernel_sums`. Each class is padded to whole tiles with zero weights."""

    vectors: NDArray[np.float32]
    """(vectors, features + 2). Times (z, |z|², 1), a vector v gives the kernel's exponent in base 2."""
    weights: NDArray[np.float32]
    """(sums, vectors)."""
    class_starts: NDArray[np.int64]


def pack(vectors: NDArray, weights: NDArray, counts: NDArray) -> PackedVectors:
    """From (vectors, features) in order of class, (sums, vectors), and each class's number of vectors."""
    padding = -counts % TILE_HEIGHT
    places = np.arange(len(vectors)) + np.repeat(padding.cumsum() - padding, counts)
    starts = np.cumulative_sum(counts + padding, dtype=np.int64, include_initial=True)
    packed = PackedVectors(
        np.zeros((starts[-1], vectors.shape[1] + 2), np.float32),
        np.zeros((len(weights) + -len(weights) % TILE_HEIGHT, starts[-1]), np.float32),
        starts,
    )
    lengths = (vectors**2).sum(axis=1)
    packed.vectors[places] = np.column_stack([2 * vectors, -np.ones_like(lengths), -lengths]) / np.log(2)
    packed.weights[: len(weights), places] = weights
    return packed


def kernel_sums(packed: PackedVectors, rows: NDArray) -> NDArray[np.float32]:
    """(classes, classes, rows): each sum of weight times exp(-|row - vector|²) over each class's vectors."""
    n_classes, n_rows = len(packed.class_starts) - 1, len(rows)
    columns = np.ones((rows.shape[1] + 2, n_rows + -n_rows % RUN_COLUMNS), np.float32)
    columns[:-2, :n_rows], columns[-2, :n_rows] = rows.T, np.einsum("rf,rf->r", rows, rows)
    sums = np.zeros((n_classes, len(packed.weights), columns.shape[1]), np.float32)
    _add_kernel_sums(*packed, columns, sums)
    return sums[:, :n_classes, :n_rows]


@njit(nogil=True, cache=True, fastmath={"contract"})
def _add_kernel_sums(
    vectors: NDArray, weights: NDArray, class_starts: NDArray, columns: NDArray, sums: NDArray
) -> None:
    flat_kernel = np.zeros(RUN_VECTORS * RUN_COLUMNS, np.float32)
    kernel = flat_kernel.reshape(RUN_VECTORS, RUN_COLUMNS)
    # The rows of `columns` are often a power of two apart, and would keep pushing each other out of the cache.
    run = np.empty((len(columns), RUN_COLUMNS), np.float32)
    for column in range(0, columns.shape[1], RUN_COLUMNS):
        for row in range(len(run)):
            for lane in range(RUN_COLUMNS):
                run[row, lane] = columns[row, uint64(column + lane)]
        for owner in range(len(sums)):
            owner_sums = sums[owner]
            for start in range(class_starts[owner], class_starts[owner + 1], RUN_VECTORS):
                n_vectors = min(RUN_VECTORS, class_starts[owner + 1] - start)
                for row in range(0, n_vectors, TILE_HEIGHT):
                    _add_tile(kernel, (row, 0), vectors, (start + row, 0), run, (0, 0), len(run))
                for index in range(n_vectors * RUN_COLUMNS):
                    flat_kernel[index] = _exp2(flat_kernel[index])
                for row in range(0, len(weights), TILE_HEIGHT):
                    _add_tile(owner_sums, (row, column), weights, (row, start), kernel, (0, 0), n_vectors)
                for index in range(n_vectors * RUN_COLUMNS):
                    flat_kernel[index] = 0


# Of 2^x on [-0.5, 0.5], highest power first. The relative error is about 1e-7.
_POWERS = tuple(
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .astype(np.float32)
)
# Kernel values stop at 2 to this power, since processors are slow on subnormal numbers.
_LOWEST_EXPONENT = np.float32(-80)
# Adding this rounds a float32 to a whole number, and leaves that number's float exponent in the lowest bits.
_ROUNDER = np.float32(1.5 * 2**23 + 127)


@njit(inline="always")
def _exp2(exponent: np.float32) -> np.float32:
    """Unlike the C library's, this compiles to vector instructions."""
    exponent = exponent if exponent > _LOWEST_EXPONENT else _LOWEST_EXPONENT
    rounded = np.float32(exponent + _ROUNDER)
    fraction = exponent - (rounded - _ROUNDER)
    power = _POWERS[0] * fraction + _POWERS[1]
    power = (power * fraction + _POWERS[2]) * fraction + _POWERS[3]
    power = (power * fraction + _POWERS[4]) * fraction + _POWERS[5]
    return power * np.int32(rounded.view(np.int32) << 23).view(np.float32)


def _tile_product(_: Any, out: Any, out_at: Any, a: Any, a_at: Any, b: Any, b_at: Any, depth: Any) -> Any:
    """Adds a (TILE_HEIGHT, depth) part of `a` times a (depth, RUN_COLUMNS) part of `b` to a tile of `out`.

    Each `_at` is a part's top left corner. numba alone would not keep the tile in registers.
    """
    corner, matrix = types.UniTuple(types.intp, 2), types.float32[:, ::1]
    signature = types.void(matrix, corner, matrix, corner, matrix, corner, types.intp)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        # As many columns at a time as fill the registers. Each column's sum is the same whatever their number.
        width = RUN_COLUMNS if "+avx512f" in context.codegen().magic_tuple()[2] else RUN_COLUMNS // 4
        for first in range(0, RUN_COLUMNS, width):
            add_columns(context, builder, arguments, first, width)

    def add_columns(context: Any, builder: Any, arguments: Any, first: int, width: int) -> None:
        lanes, whole = ir.VectorType(ir.FloatType(), width), context.get_value_type(types.intp)

        def address(argument: int, down: Any, across: Any) -> Any:
            array = context.make_array(matrix)(context, builder, arguments[argument])
            top, left = cgutils.unpack_tuple(builder, arguments[argument + 1])
            at = [builder.add(top, down), builder.add(left, across)]
            return cgutils.get_item_pointer(context, builder, matrix, array, at)

        def lanes_at(argument: int, down: Any) -> Any:
            return builder.bitcast(address(argument, down, whole(first)), lanes.as_pointer())

        rows = [whole(row) for row in range(TILE_HEIGHT)]
        totals = [cgutils.alloca_once_value(builder, lanes(None)) for _ in rows]
        with cgutils.for_range(builder, arguments[6]) as loop:
            across = builder.load(lanes_at(4, loop.index), align=4)
            for row, total in zip(rows, totals, strict=True):
                single = builder.insert_element(lanes(None), builder.load(address(2, row, loop.index)), whole(0))
                spread = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), width)(None))
                product = builder.fmul(spread, across, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in zip(rows, totals, strict=True):
            target = lanes_at(0, row)
            builder.store(builder.fadd(builder.load(target, align=4), builder.load(total)), target, align=4)

    return signature, generate


_add_tile: Any = intrinsic(_tile_product)
