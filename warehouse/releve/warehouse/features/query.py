"""The one query that turns observations and layers into features and masks, and running it."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.sql import identifier
from releve.sql.composites import Calendar, Composite, composite_query, inputs_of
from releve.sql.expressions import Expression
from releve.warehouse.errors import StudyError
from releve.warehouse.features.plan import CLEAR_COUNT, FeaturePlan
from releve.warehouse.imagery.layers import LayerVariable

_threads = threading.local()


class FeatureQuery:
    def __init__(self, plan: FeaturePlan, wanted: Sequence[str], calendar: Calendar) -> None:
        needed = plan.behind(wanted)
        composites = {name: value for name, value in needed.items() if isinstance(value, Composite)}
        self.inputs = inputs_of(composites.values(), calendar)
        self.layers = {name: value for name, value in needed.items() if isinstance(value, LayerVariable)}
        self._wanted, self._masks = list(wanted), plan.masks
        self._expressions = {name: value for name, value in needed.items() if isinstance(value, Expression)}
        carried = (CLEAR_COUNT, *self.layers)
        self.columns = [*self.inputs.values(), *carried]
        """What `run` needs, each as float32 with NaN for a gap."""
        inner = composite_query(tuple(composites.values()), calendar, carried) if composites else "from observed"
        named = [f"c{position} as {identifier(name)}" for position, name in enumerate(composites)]
        sql = f"select {', '.join([*named, *map(identifier, carried)])} from ({inner})"
        for name, expression in self._expressions.items():
            column = identifier(name)
            # A logarithm of 0 or a division by 0 is a missing value, as in an index.
            sql = f"select *, try(({expression.sql})::float) as {column} from ({sql})"
            sql = f"select * replace (if(isfinite({column}), {column}, null) as {column}) from ({sql})"
        masks = "".join(
            f"when try(({mask.sql})::boolean) then {number} " for number, mask in enumerate(plan.masks.values(), 1)
        )
        self._sql = (
            f"select {', '.join([*map(identifier, wanted), f'case {masks}else 0 end' if masks else '0'])} from ({sql})"
        )

    def run(self, columns: Mapping[str, NDArray]) -> tuple[NDArray[np.float32], NDArray]:
        """The features, and for each row the number of the first mask that holds, or 0."""
        import duckdb
        import pyarrow as pa

        from releve.warehouse.arrow import as_matrix, with_nulls

        rows = len(columns[CLEAR_COUNT])
        if not self._wanted and not self._masks:
            return np.empty((rows, 0), np.float32), np.zeros(rows, np.int32)
        connection = _connection()
        connection.register("observed", pa.table({name: with_nulls(columns[name]) for name in self.columns}))
        try:
            result = connection.execute(self._sql).to_arrow_table()
        except (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException) as error:
            written = "; ".join(f"{name} = {own.sql}" for name, own in (self._expressions | self._masks).items())
            raise StudyError(
                f"An expression in study.toml cannot be computed: {str(error).splitlines()[0]} Correct it: {written}"
            ) from None
        finally:
            connection.unregister("observed")
        return as_matrix(result, self._wanted), result.column(len(self._wanted)).to_numpy()


def _connection() -> Any:
    """One per thread, shut off from files: the query holds expressions from the study file."""
    from releve.warehouse.engine import open_duckdb

    if not hasattr(_threads, "connection"):
        _threads.connection = open_duckdb(threads=1, enable_external_access=False, autoload_known_extensions=False)
    return _threads.connection
