"""The query behind each view: which files it reads, and how compact rows become readable ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from releve.sql import identifier, literal
from releve.warehouse.errors import StudyError
from releve.warehouse.storage.manifest import Entry
from releve.warehouse.storage.maps import map_query
from releve.warehouse.storage.view_parts import cell_coordinates, scaled, text_list
from releve.warehouse.tables import TABLES
from releve.warehouse.tables.declaration import Table
from releve.warehouse.tables.inputs import PIXELS
from releve.warehouse.tables.maps import MAP


def declaration(name: str) -> Table:
    if name in TABLES:
        return TABLES[name]
    for table in TABLES.values():
        if "<" in table.name and name.startswith(prefix := table.name.partition("<")[0]):
            return table.of(name.removeprefix(prefix))
    raise StudyError(
        f'The warehouse holds a table "{name}" that this Relevé does not know. Upgrade Relevé, or delete the '
        "warehouse folder and run again."
    )


def is_of_pixels(name: str) -> bool:
    return declaration(name).columns == PIXELS.columns


def view_queries(entries: Iterable[Entry]) -> dict[str, str]:
    """A query for each table that these entries hold. Files are named one by one, never by a pattern."""
    by_table = defaultdict(list)
    for entry in entries:
        for name in entry.files:
            by_table[name].append(entry)
    return {name: _query(name, held) for name, held in by_table.items()}


def empty_query(table: Table) -> str:
    columns = ", ".join(f"null::{column.type} as {identifier(column.name)}" for column in table.columns)
    return f"select {columns} where false"


def _query(name: str, entries: Sequence[Entry]) -> str:
    if name == MAP.name:
        return " union all ".join(map_query(entry) for entry in entries)
    if is_of_pixels(name):
        return _pixels(entries)
    paths = [path for entry in entries for path in entry.files[name]]
    # A file lacks the columns that were declared after it was written. A typed null would strip geometry of its CRS.
    declared = ", ".join(
        f"null{f'::{kind}' * (kind != 'geometry')} as {identifier(column)}"
        for column, kind, _ in declaration(name).columns
    )
    return (
        f"select {declared} where false union all by name "
        f"select * from read_parquet({text_list(paths)}, hive_partitioning = false, union_by_name = true)"
    )


def _pixels(entries: Sequence[Entry]) -> str:
    """Scenes that are stored and scaled alike share one scan, which skips files by year and date."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for entry in entries:
        for scene in entry.details["scenes"]:
            bands = ", ".join(
                f"{identifier(band)}{scaled(*scaling)} as {identifier(band)}"
                for band, scaling in scene["scaling"].items()
            )
            select = (
                f"select {literal(entry.details['sensor'])} as sensor, year, date, scene_id, "
                f"{cell_coordinates(entry.details['grid'])}, flag = 0 as is_clear, "
                f"{text_list([None, *scene['flags']])}[flag + 1] as flag, {bands}"
            )
            alike[select, scene["types"]].append(scene["path"])
    types = "hive_types = {'year': 'integer', 'date': 'date', 'scene_id': 'varchar'}"
    return " union all by name ".join(
        f"{select} from read_parquet({text_list(paths)}, hive_partitioning = true, {types})"
        for (select, _), paths in alike.items()
    )
