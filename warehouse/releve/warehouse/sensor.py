"""A sensor's scenes, and the grid that they are loaded onto."""

import math
from collections.abc import Iterable
from datetime import date
from functools import cached_property, lru_cache, reduce
from typing import NamedTuple

import shapely

from releve.warehouse.grid import Frame, Grid, Window
from releve.warehouse.ground import check_crs
from releve.warehouse.imagery.resampling import choose_method
from releve.warehouse.imagery.scene import Band, Scene
from releve.warehouse.imagery.spectrum import has_seam, is_dense
from releve.warehouse.settings.sensor import SensorSettings
from releve.warehouse.storage.manifest import fingerprint


class Partition(NamedTuple):
    sensor: str
    year: int

    def __str__(self) -> str:
        return f"{self.sensor} {self.year}"


def first_of_year(partitions: Iterable[Partition], year: int) -> Partition | None:
    """Where several sensors have that year, the first stands for it."""
    return next((own for own in partitions if own.year == year), None)


class Sensor:
    def __init__(
        self,
        name: str,
        settings: SensorSettings,
        scenes: Iterable[Scene],
        notes: list[str],
        source: "Sensor | None" = None,
    ) -> None:
        """`source` has the scenes that these are prepared or simulated from."""
        self.name, self.settings, self.notes = name, settings, notes
        self.lineage: list[Sensor] = [*(source.lineage if source else ()), self]
        """From the sensor as its files hold it, through each stage of preparation, to this one."""
        self.original = self.lineage[0]
        self.unprepared = self
        """The stage that [prepare] starts from."""
        self.scenes_by_year: dict[int, dict[str, Scene]] = {}
        """Each year's scenes by their id, in order of time. A copy of a scene counts once."""
        for scene in scenes:
            kept = self.scenes_by_year.setdefault(scene.year, {}).setdefault(scene_id(scene), scene)
            if kept is not scene and source is None:
                notes.append(f"{scene.name} is a copy of {kept.name}, and counts once.")
        self.scenes = [scene for year in self.scenes_by_year.values() for scene in year.values()]

    @property
    def years(self) -> list[int]:
        return sorted(self.scenes_by_year)

    @cached_property
    def bands(self) -> dict[str, Band]:
        """One example of each measured band."""
        return {band.name: band for scene in self.scenes for band in scene.bands if not band.is_categorical}

    def dates(self, year: int) -> list[date | None]:
        return list(dict.fromkeys(day_of(scene) for scene in self.scenes_by_year.get(year, {}).values()))

    def identity(self, year: int) -> object:
        """All that a year's scenes depend on, for a fingerprint. Spelling out each stage of a cube would take long."""
        scenes = list(self.scenes_by_year[year].values())
        if self.original is self:
            return scenes
        bands = [(band.name, band.symbol, band.wavelength_nm) for band in self.bands.values()]
        return self.original._digests[year], [scene.operations for scene in scenes], bands

    @cached_property
    def _digests(self) -> dict[int, str]:
        return {year: fingerprint(self.identity(year)) for year in self.years}

    def first_day(self, year: int) -> date:
        return date(year, self.settings.year_starts, 1)

    @cached_property
    def grid(self) -> Grid:
        if given := self.settings.grid:
            check_crs(given.crs, f"[sensors.{self.name}.grid]")
            return Grid(given.crs, *given.origin, *given.resolution)
        if self.original is not self:
            return self.lineage[-2].grid
        first = self.scenes[0]
        frame = finest_frame(first)
        left, _, _, top = frame.outline(frame.crs).bounds
        cell = frame.transform
        grid = Grid(frame.crs, left, top, math.hypot(cell.a, cell.d), math.hypot(cell.b, cell.e))
        # Counting from the corner of the whole first date numbers the cells alike however a mosaic is cut.
        first_date = by_day(self.scenes)[first.year, day_of(first)]
        corner = grid.transform(grid.window_around(footprint(first_date, grid.crs)))
        return Grid(grid.crs, corner.c, corner.f, grid.cell_width, grid.cell_height)

    @cached_property
    def resampling(self) -> str:
        """How its files reach the grid. Interpolating a coarser cube would invent spectra that were never measured."""
        files = self.original
        if self.settings.resampling != "auto" or not is_dense(files.bands.values()):
            return self.settings.resampling
        joined = next((scene for scene in files.scenes if has_seam(scene.measured)), None)
        return "nearest" if joined and choose_method(finest_frame(joined), files.grid, False) != "average" else "auto"

    def window_of(self, scene: Scene) -> Window:
        return reduce(Window.hull, (_window_around(self.grid, frame) for frame in frames([scene])))


@lru_cache(maxsize=65_536)
def _window_around(grid: Grid, frame: Frame) -> Window:
    return grid.window_around(frame.outline(grid.crs))


def scene_id(scene: Scene) -> str:
    return fingerprint(scene.time, [(band.digest, band.subdataset, band.index) for band in scene.original.bands])[:16]


def day_of(scene: Scene) -> date | None:
    return scene.time.date() if scene.time else None


def by_day(scenes: Iterable[Scene]) -> dict[tuple[int, date | None], list[Scene]]:
    """By year and day."""
    days: dict[tuple[int, date | None], list[Scene]] = {}
    for scene in scenes:
        days.setdefault((scene.year, day_of(scene)), []).append(scene)
    return days


def finest_frame(scene: Scene) -> Frame:
    return min((band.frame for band in scene.bands if not band.is_categorical), key=lambda frame: frame.cell_size)


def frames(scenes: Iterable[Scene]) -> list[Frame]:
    """The distinct pieces of ground that the scenes cover."""
    return list(dict.fromkeys(band.frame for scene in scenes for band in scene.bands if not band.is_categorical))


def footprint(scenes: Iterable[Scene], crs: str) -> shapely.Geometry:
    return shapely.union_all([frame.outline(crs) for frame in frames(scenes)])
