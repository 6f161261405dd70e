"""Computing a file tile by tile."""

from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from releve.warehouse.grid import Window
from releve.warehouse.parallel import in_order
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.declaration import Table

if TYPE_CHECKING:
    import pyarrow as pa


class TileWork(NamedTuple):
    tiles: Sequence[Window]
    schema: "pa.Schema"
    rows_of: Callable[[Window], "pa.RecordBatch"]
    threads: int


def write_tiles(step: Any, out: Output, table: Table, local: TileWork | None = None) -> int:
    """Returns the number of rows. The work is the step's `tile_work()`, unless it rests on this process's memory."""
    from releve.warehouse.imagery.pixel_files import TileWriter

    counts = []

    def write(path: Path) -> None:
        with (
            nullcontext(local) if local else step.tile_work() as work,
            closing(TileWriter(path, work.schema)) as writer,
        ):
            for rows in in_order(work.rows_of, work.tiles, work.threads):
                writer.write(rows)
        counts.append(writer.rows)

    out.add(table, out.store(table, ".parquet", write), counts[0])
    return counts[0]
