"""The custom features and the masks that users write in SQL."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from releve.sql import identifier
from releve.sql.expressions import Expression
from releve.warehouse.errors import StudyError
from releve.warehouse.features.running import run_shut_off


class Expressions:
    def __init__(self, custom: Mapping[str, Expression], masks: Mapping[int, tuple[str, Expression]]) -> None:
        """`masks` are by their number, with their name."""
        self._custom, self._masks = custom, masks
        self._written = [*custom.items(), *masks.values()]
        self.columns = sorted({column for _, own in self._written for column in own.columns} - custom.keys())
        """What `run` needs."""

    def run(self, columns: Mapping[str, NDArray], rows: int) -> tuple[dict[str, NDArray], NDArray]:
        """The custom features, and for each row the number of the first mask that holds, or 0."""
        import duckdb
        import pyarrow as pa

        from releve.warehouse.arrow import as_matrix, with_nulls

        if not self._written:
            return {}, np.zeros(rows, np.uint8)
        observed = {name: with_nulls(columns[name]) for name in self.columns} or {"_": np.zeros(rows, np.uint8)}
        try:
            result = run_shut_off(self._sql(), pa.table(observed))
        except (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException) as error:
            written = "; ".join(f"{name} = {own.sql}" for name, own in self._written)
            raise StudyError(
                f"An expression in study.toml cannot be computed: {str(error).splitlines()[0]} Correct it: {written}"
            ) from None
        features = dict(zip(self._custom, as_matrix(result, list(self._custom)).T, strict=True))
        return features, result.column(len(self._custom)).to_numpy()

    def try_out(self) -> None:
        """Raises StudyError for an expression that can never be computed, which `run` takes for a missing value."""
        import duckdb
        import pyarrow as pa

        self.run(dict.fromkeys(self.columns, np.ones(1, np.float32)), 1)
        for position, (name, (sql, columns)) in enumerate(self._written):
            kind = "float" if position < len(self._custom) else "boolean"
            try:
                ones = pa.table({own: [1.0] for own in ("_", *columns)})
                run_shut_off(f"select ({sql})::{kind} from observed", ones)
            except duckdb.ConversionException as error:
                raise StudyError(
                    f"{name} = {sql} in study.toml cannot be computed: {str(error).splitlines()[0]}. Layers "
                    "and features are numbers, so compare a class layer with its codes."
                ) from None
            except duckdb.Error:
                continue  # undefined for these values only, as a logarithm of 0 is

    def _sql(self) -> str:
        sql = "from observed"
        for name, expression in self._custom.items():
            column = identifier(name)
            # A logarithm of 0 or a division by 0 is a missing value, as in an index.
            sql = f"select *, try(({expression.sql})::float) as {column} from ({sql})"
            sql = f"select * replace (if(isfinite({column}), {column}, null) as {column}) from ({sql})"
        masks = [f"when try(({mask.sql})::boolean) then {number}" for number, (_, mask) in self._masks.items()]
        first_mask = f"case {' '.join(masks)} else 0 end" if masks else "0"
        return f"select {', '.join([*map(identifier, self._custom), first_mask])} from ({sql})"
