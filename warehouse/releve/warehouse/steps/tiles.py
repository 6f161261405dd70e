"""Computing a file tile by tile, here or on a cluster. A run that is killed loses only its unfinished tiles."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from releve.warehouse.grid import Window
from releve.warehouse.parallel import in_order
from releve.warehouse.running.cluster import chosen_cluster, rows_from_cluster
from releve.warehouse.storage.cleanup import finished_tiles
from releve.warehouse.storage.layout import replacing
from releve.warehouse.storage.manifest import fingerprint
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
            closing(_rows(step, out.entry.fingerprint, table, work, bool(local))) as batches,
        ):
            for rows in batches:
                writer.write(rows)
        counts.append(writer.rows)

    out.add(table, out.store(table, ".parquet", write), counts[0])
    return counts[0]


def _rows(step: Any, version: str, table: Table, work: TileWork, is_local: bool) -> Generator["pa.RecordBatch"]:
    # The step's fingerprint covers its model, so tiles of another model lie in another folder.
    folder = finished_tiles(step.study.root, step.key) / fingerprint(version, table.name, str(work.schema))
    keeping = partial(_kept, folder)
    if not is_local and (address := chosen_cluster(step.study)):
        return rows_from_cluster(address, step, version, work.tiles, keeping)
    return in_order(partial(keeping, work.rows_of), work.tiles, work.threads)


def _kept(folder: Path, rows_of: Callable[[Window], "pa.RecordBatch"], tile: Window) -> "pa.RecordBatch":
    """A tile's rows as an earlier run left them, or else computed and left for a later one."""
    import pyarrow as pa

    path = folder / f"{'_'.join(map(str, tile))}.arrow"
    with suppress(OSError, pa.ArrowException), pa.OSFile(str(path)) as file:
        return pa.ipc.open_file(file).get_batch(0)
    rows = rows_of(tile)
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with replacing(path) as draft, pa.ipc.new_file(str(draft), rows.schema, options=options) as writer:
        writer.write_batch(rows)
    return rows
