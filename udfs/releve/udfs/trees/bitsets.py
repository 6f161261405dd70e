"""A set of rows as one value in numba code, with a bit per row.

It is a plain LLVM vector, which the compiler spreads over whatever registers the processor has. numba's cache
notices changes only in a kernel's own file: after editing this one, delete `__pycache__`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

WORDS = 16
ROWS = 64 * WORDS
_VECTOR = ir.VectorType(ir.IntType(64), WORDS)
_CACHE_LINE = 64
# numba's own annotation keeps the first parameter, the typing context, which callers do not pass.
intrinsic: Callable[[Callable], Callable] = extending.intrinsic


def empty_sets(count: int) -> NDArray[np.uint64]:
    """Room for bitsets, aligned as `load` and `store` demand."""
    words = np.zeros(count * WORDS + _CACHE_LINE // 8, np.uint64)
    start = -words.ctypes.data % _CACHE_LINE // 8
    return words[start : start + count * WORDS].reshape(count, WORDS)


class _Bitset(types.Type):
    def __init__(self) -> None:
        super().__init__("Bitset")


@register_model(_Bitset)
class _BitsetModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    """Where the nth vector is, in the array that is the first argument; n is the second."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])


@intrinsic
def load(_: Any, sets: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _VECTOR)
        return builder.load(address, align=_CACHE_LINE, typ=_VECTOR)

    return _Bitset()(sets, index), emit


@intrinsic
def store(_: Any, sets: Any, index: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _VECTOR), _CACHE_LINE)

    return types.void(sets, index, rows), emit


@intrinsic
def no_rows(_: Any) -> Any:
    return _Bitset()(), lambda *_: _VECTOR(None)


@intrinsic
def add_where(_: Any, numbers: Any, index: Any, word: Any, amount: Any) -> Any:
    """In the nth run of 64 uint16 numbers, adds an amount to those whose bit is set in a word."""
    run = ir.VectorType(ir.IntType(16), 64)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, run)
        first = builder.insert_element(run(None), arguments[3], ir.IntType(32)(0))
        amounts = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))
        is_set = builder.bitcast(arguments[2], ir.VectorType(ir.IntType(1), 64))
        before = builder.load(address, align=2, typ=run)
        builder.store(builder.add(before, builder.select(is_set, amounts, run(None))), address, 2)

    return types.void(numbers, index, types.uint64, types.uint16), emit


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.uint64(types.uint64), emit


def _define(symbol: Callable, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda _, builder, __, arguments: getattr(builder, instruction)(*arguments)

    @overload(symbol)
    def on_bitsets(a, b):  # type: ignore[no-untyped-def]  # numba wants the lambda's very signature
        return (lambda a, b: apply(a, b)) if a == b == _Bitset() else None


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
