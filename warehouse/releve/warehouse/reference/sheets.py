"""A sheet: a folder of places as they were handed out, and the classes that people wrote beside them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from shutil import rmtree
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self
from uuid import uuid4

import shapely
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.grid import reproject_points
from releve.warehouse.ground import LON_LAT
from releve.warehouse.settings.labels import FileSettings

if TYPE_CHECKING:
    from releve.warehouse.study import Study

REFERENCE = Path("reference")
SIMULATED_ANSWERS = "simulated_answers.csv"
ADDED = "+"
_RECORD = "drawn.json"
_RECORD_FORMAT = 1
_ANSWER_SUFFIXES = {".gpkg", ".geojson", ".shp", ".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"}


class Question(NamedTuple):
    """One cell to fill in."""

    id: str
    column: str
    year: int


class Sheet:
    parent: ClassVar[Path]
    pattern: ClassVar[str] = "[!.]*"
    takes_new_places: ClassVar[bool] = False
    """A shape that someone drew in has for its id ADDED, its WKB in degrees, a space and the text of its year."""

    def __init__(self, study: "Study", name: str) -> None:
        self.study, self.name = study, name
        self.folder = self.parent / name
        self.geopackage = self.folder / f"{name}.gpkg"

    @classmethod
    def of(cls, study: "Study") -> list[Self]:
        folders = (study.root / cls.parent).glob(cls.pattern)
        return [cls(study, folder.name) for folder in sorted(folders) if folder.is_dir()]

    @cached_property
    def record(self) -> dict[str, Any]:
        """What was handed out. It is written once."""
        path = self.folder / _RECORD
        try:
            record = json.loads((self.study.root / path).read_bytes())
        except (OSError, ValueError):
            raise StudyError(
                f"{path} is missing or damaged, and the answers beside it mean nothing without it. Restore it, or "
                f"move {self.folder} out of {REFERENCE}."
            ) from None
        if record["format"] != _RECORD_FORMAT:
            raise StudyError(f"{path} was written by a newer Relevé. Upgrade to read it.")
        return record

    @property
    def ids(self) -> list[str]:
        return self.record["places"]["id"]

    def questions(self) -> list[Question]:
        raise NotImplementedError

    def shapes(self, crs: str) -> NDArray:
        """The ground of each place."""
        raise NotImplementedError

    @property
    def is_simulated(self) -> bool:
        return (self.study.root / self.folder / SIMULATED_ANSWERS).exists()

    def record_digest(self) -> str:
        return self.study.inputs.digest(self.folder / _RECORD)

    def typed(self) -> list[list[str]]:
        """The id, column and text of all that was filled in. Opening, sorting or saving a file leaves it alike."""
        return [list(entry) for entry in sorted({tuple(entry[:3]) for entry in self._entries})]

    def answers(self, classes: Iterable[str]) -> dict[tuple[str, str], str]:
        """The class of each id and column that has one. It must be among `classes` or in the legend."""
        from releve.warehouse.labels.classes import class_names, label_key
        from releve.warehouse.tabular.values import MISSING

        names = class_names(classes, self.study.settings.legend)
        found: dict[tuple[str, str], tuple[str, str]] = {}
        for place, column, text, where in self._entries:
            if (name := names.get(label_key(text))) is None:
                if text.lower() in MISSING:
                    continue
                known = sorted(set(names.values()))
                raise StudyError(
                    f'{where}: "{text[:60]}" in column "{column}" is no class.{did_you_mean(text, known)} '
                    f"The classes are {listing(known)}. For a new one, add it under [legend] in study.toml."
                )
            other, elsewhere = found.setdefault((place, column), (name, where))
            if other != name:
                raise StudyError(
                    f'One place is "{other}" in {elsewhere}, and "{name}" in {where}. Correct or clear one of the two.'
                )
        return {key: name for key, (name, _) in found.items()}

    @contextmanager
    def creating(self, record: Mapping[str, Any], columns: Mapping[str, Sequence[Any] | NDArray]) -> Iterator[Path]:
        """Write the record and the GeoPackage. The folder, to which the block may add, appears whole or not at all."""
        import geopandas as gpd
        import pandas as pd

        self.record = {"format": _RECORD_FORMAT, **record}
        shapes = self.shapes(self.study.crs)
        longitudes, latitudes = shapely.get_coordinates(
            reproject_points(shapely.point_on_surface(shapes), self.study.crs, LON_LAT)
        ).T.round(7)
        empty = {question.column: pd.array([None] * len(shapes), "str") for question in self.questions()}
        table = {"id": self.ids, **empty, **columns, "longitude": longitudes, "latitude": latitudes}
        unfinished = self.study.root / self.parent / f".unfinished-{uuid4().hex}"
        unfinished.mkdir(parents=True)
        try:
            (unfinished / _RECORD).write_text(json.dumps(self.record), encoding="utf-8")
            gpd.GeoDataFrame(table, geometry=shapes, crs=self.study.crs).to_file(unfinished / self.geopackage.name)
            yield unfinished
            # This fails where a folder of that name holds anything.
            unfinished.rename(self.study.root / self.folder)
        finally:
            rmtree(unfinished, ignore_errors=True)

    def numbered(self, count: int) -> list[str]:
        """Ids carry the sheet's name, so that answers saved into the wrong folder are refused."""
        return [f"{self.name}_{number:0{len(str(count))}}" for number in range(1, count + 1)]

    @cached_property
    def _entries(self) -> list[list[str]]:
        """Id, column, text and where it stands, from every table in the folder."""
        paths = [
            (self.folder / file.name).as_posix()
            for file in sorted((self.study.root / self.folder).iterdir())
            # Office keeps a lock file beside an open workbook.
            if file.suffix.lower() in _ANSWER_SUFFIXES and not file.name.startswith((".", "~$"))
        ]
        ids = {own.casefold(): own for own in self.ids}
        entries = []
        for path in paths:
            for place, column, text, where in self.study.inputs.remember(path, "answers", partial(self._read, path)):
                if place.casefold() not in ids and not (self.takes_new_places and place.startswith(ADDED)):
                    raise StudyError(
                        f'{where}: the id "{"" if place.startswith(ADDED) else place[:60]}" is not among {self.ids[0]} '
                        f"to {self.ids[-1]}. Leave the ids as they were, and remove rows that belong elsewhere."
                    )
                entries.append([ids.get(place.casefold(), place), column, text, where])
        return entries

    def _read(self, path: str) -> list[list[str]]:
        from releve.warehouse.labels.shapes import read_rows
        from releve.warehouse.tabular import find_column

        try:
            table = read_rows(FileSettings(path=path), self.study.root, with_shapes=True)
            ids = table[find_column(table.columns, "id", path)].str.lstrip(ADDED)
            if getattr(table, "crs", None) and "geometry" in table:
                added = table[(ids == "") & table.geometry.notna()]
                ids[added.index] = ADDED + added.to_crs(LON_LAT).geometry.to_wkb(hex=True) + " " + added.get("year", "")
            columns = dict.fromkeys(question.column for question in self.questions())
            filled = {column: table[find_column(table.columns, column, path)] for column in columns}
        except StudyError as error:
            raise StudyError(
                f"{error}\nEvery table in {self.folder} is read as answers, without any setting. Save it with one "
                "layer or worksheet, and text as UTF-8, or move it elsewhere."
            ) from error
        return [
            [ids[row], column, text, f"{path}, {table.index.name} {row}"]
            for column, texts in filled.items()
            for row, text in texts[texts != ""].items()
        ]
