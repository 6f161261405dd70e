"""Running queries on arrays."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow as pa

_threads = threading.local()
# Larger buffers would come fresh from the system for each query.
_BATCH_ROWS = 65_536


def run_shut_off(sql: str, observed: "pa.Table") -> "pa.Table":
    """On this thread's own connection, which reaches no file: a query may hold expressions from the study file."""
    from releve.warehouse.engine import open_shut_off

    if not hasattr(_threads, "connection"):
        _threads.connection = open_shut_off(threads=1)
    _threads.connection.register("observed", observed)
    try:
        return _threads.connection.execute(sql).to_arrow_table(_BATCH_ROWS)
    finally:
        _threads.connection.unregister("observed")


def run_stacked(sql: str, parts: Sequence[Sequence[NDArray]]) -> list[NDArray[np.float32]]:
    """One query on several tables of one shape, whose columns it knows as c0, c1 and so on.

    Each column of the result is (parts, rows), with NaN for whatever is not finite.
    """
    import pyarrow as pa

    from releve.warehouse.arrow import with_nulls

    columns = {f"c{n}": pa.chunked_array(map(with_nulls, own)) for n, own in enumerate(zip(*parts, strict=True))}
    results, found = run_shut_off(sql, pa.table(columns)).columns, []
    while results:
        values = results.pop(0).to_numpy().astype(np.float32, copy=False).reshape(len(parts), len(parts[0][0]))
        found.append(np.where(is_infinite, np.nan, values) if (is_infinite := np.isinf(values)).any() else values)
    return found
