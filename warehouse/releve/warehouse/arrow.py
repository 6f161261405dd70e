"""Handing NumPy arrays to DuckDB and Parquet without copies."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def with_nulls(values: NDArray, is_valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """A column that is null where `is_valid` is false, or by default where it is NaN."""
    if is_valid is None:
        is_valid = ~np.isnan(values)
    # pyarrow's own `mask` argument sets these bits one at a time, ten times slower.
    bitmap = None if is_valid.all() else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [bitmap, data])


def as_matrix(table: pa.Table | pa.RecordBatch, names: Sequence[str]) -> NDArray[np.float32]:
    """Float columns as (rows, columns), each column contiguous, with NaN for null."""
    matrix = np.empty((len(names), table.num_rows), np.float32)
    for out, name in zip(matrix, names, strict=True):
        out[:] = table[name].to_numpy(zero_copy_only=False)
    return matrix.T
