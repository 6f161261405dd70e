"""The one query that turns observations and layers into features and masks, and running it."""

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from releve.sql import identifier
from releve.sql.composites import Calendar, Composite, composite_query, inputs_of, sole_input
from releve.sql.expressions import Expression
from releve.warehouse.errors import StudyError
from releve.warehouse.features.plan import CLEAR_COUNT, FeaturePlan
from releve.warehouse.features.texture import Texture
from releve.warehouse.imagery.layers import LayerVariable

if TYPE_CHECKING:
    import pyarrow as pa

_threads = threading.local()


class FeatureQuery:
    def __init__(self, plan: FeaturePlan, wanted: Sequence[str], calendar: Calendar, with_masks: bool = True) -> None:
        needed = plan.behind(wanted, with_masks)
        composites = {name: value for name, value in needed.items() if isinstance(value, Composite)}
        self.inputs = inputs_of(composites.values(), calendar)
        self.layers = {name: value for name, value in needed.items() if isinstance(value, LayerVariable)}
        self.textures = {name: value for name, value in needed.items() if isinstance(value, Texture)}
        self._wanted, self._masks = list(wanted), plan.masks if with_masks else {}
        self._expressions = {name: value for name, value in needed.items() if isinstance(value, Expression)}
        carried = (CLEAR_COUNT, *self.layers, *self.textures)
        self.columns = [*self.inputs.values(), *carried]
        """What `run` needs, each as float32 with NaN for a gap."""
        self._parts, self._compiling = (composites, calendar, carried), threading.Lock()
        copies = {
            name: own for name in wanted if name in composites and (own := sole_input(composites[name], calendar))
        }
        sources = {name: self.inputs[own] for name, own in copies.items()} | {name: name for name in carried}
        is_copy = not self._masks and all(name in sources for name in wanted)
        self._copied = [sources[name] for name in wanted] if is_copy else None
        """The columns that already are the features, as for the bands of a single date."""

    @cached_property
    def _sql(self) -> str:
        composites, calendar, carried = self._parts
        inner = composite_query(tuple(composites.values()), calendar, carried) if composites else "from observed"
        named = [f"_c{position} as {identifier(name)}" for position, name in enumerate(composites)]
        sql = f"select {', '.join([*named, *map(identifier, carried)])} from ({inner})"
        for name, expression in self._expressions.items():
            column = identifier(name)
            # A logarithm of 0 or a division by 0 is a missing value, as in an index.
            sql = f"select *, try(({expression.sql})::float) as {column} from ({sql})"
            sql = f"select * replace (if(isfinite({column}), {column}, null) as {column}) from ({sql})"
        masks = [
            f"when try(({mask.sql})::boolean) then {number}" for number, mask in enumerate(self._masks.values(), 1)
        ]
        first_mask = f"case {' '.join(masks)} else 0 end" if masks else "0"
        return f"select {', '.join([*map(identifier, self._wanted), first_mask])} from ({sql})"

    def try_out(self) -> None:
        """Raises StudyError for an expression that can never be computed, which `run` takes for a missing value."""
        import duckdb
        import pyarrow as pa

        self.run(dict.fromkeys(self.columns, np.ones(1, np.float32)))
        for name, (sql, columns) in (self._expressions | self._masks).items():
            kind = "boolean" if name in self._masks else "float"
            try:
                run_shut_off(
                    f"select ({sql})::{kind} from observed", pa.table({"_": [1.0], **{own: [1.0] for own in columns}})
                )
            except duckdb.ConversionException as error:
                raise StudyError(
                    f"{name} = {sql} in study.toml cannot be computed: {str(error).splitlines()[0]}. Layers "
                    "and features "
                    "are numbers, so compare a class layer with its codes."
                ) from None
            except duckdb.Error:
                continue  # undefined for these values only, as a logarithm of 0 is

    def run(self, columns: Mapping[str, NDArray]) -> tuple[NDArray[np.float32], NDArray]:
        """The features, and for each row the number of the first mask that holds, or 0."""
        import duckdb
        import pyarrow as pa

        from releve.warehouse.arrow import as_matrix, with_nulls

        rows = len(columns[CLEAR_COUNT])
        if self._copied is not None:
            copies = np.array([columns[name] for name in self._copied], np.float32)
            return copies.reshape(len(self._copied), rows).T, np.zeros(rows, np.uint8)
        with self._compiling:
            sql = self._sql
        try:
            result = run_shut_off(sql, pa.table({name: with_nulls(columns[name]) for name in self.columns}))
        except (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException) as error:
            written = "; ".join(f"{name} = {own.sql}" for name, own in (self._expressions | self._masks).items())
            raise StudyError(
                f"An expression in study.toml cannot be computed: {str(error).splitlines()[0]} Correct it: {written}"
            ) from None
        return as_matrix(result, self._wanted), result.column(len(self._wanted)).to_numpy()


def run_shut_off(sql: str, observed: "pa.Table") -> "pa.Table":
    """On this thread's own connection, which reaches no file: a query may hold expressions from the study file."""
    from releve.warehouse.engine import open_duckdb

    if not hasattr(_threads, "connection"):
        _threads.connection = open_duckdb(threads=1, enable_external_access=False, autoload_known_extensions=False)
    _threads.connection.register("observed", observed)
    try:
        return _threads.connection.execute(sql).to_arrow_table()
    finally:
        _threads.connection.unregister("observed")
