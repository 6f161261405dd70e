"""A study folder: its settings, what its input files turn out to hold, and its warehouse."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import shapely

from releve.sql import macros
from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import reproject_outline
from releve.warehouse.ground import LON_LAT, check_crs, is_in_metres, local_utm
from releve.warehouse.imagery.discovery import find_scenes
from releve.warehouse.imagery.layers import single_band
from releve.warehouse.imagery.preparation.simulation import simulated, source_of
from releve.warehouse.imagery.preparation.stages import prepared
from releve.warehouse.imagery.scene import Band, Scene
from releve.warehouse.inputs import InputFiles
from releve.warehouse.sensor import Partition, Sensor, footprint
from releve.warehouse.settings.labels import FileSettings, matching_files
from releve.warehouse.settings.study import StudySettings, read_settings
from releve.warehouse.storage.layout import WORKING
from releve.warehouse.storage.manifest import Manifest, fingerprint

if TYPE_CHECKING:
    import duckdb

    from releve.warehouse.labels.objects import StudyLabels


class Study:
    """Files are looked at when first needed and then remembered, so open a study anew to see changes."""

    def __init__(
        self, folder: Path | str, settings: StudySettings | None = None, inputs: InputFiles | None = None
    ) -> None:
        self.root = Path(folder).resolve()
        self.settings = settings or read_settings(self.root)
        self.manifest = Manifest(self.root)
        self.inputs = inputs or InputFiles(self.root)
        self.experiments = {name: Experiment(self, name) for name in self.settings.with_variants}
        self._sensors: dict[str, Sensor] = {}
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.threads = self.settings.compute.threads or cores or 1

    def sensor(self, name: str) -> Sensor:
        if name not in self._sensors:
            settings = self.settings.sensors[name]
            if source := source_of(name, self.settings.sensors):
                sensor = simulated(name, settings, self.sensor(source), self.inputs)
            else:
                area = self.boundary(LON_LAT) if settings.stac else None
                found = find_scenes(name, settings, self.inputs, area, self.threads)
                sensor = Sensor(name, settings, found.scenes, list(found.notes))
            self._sensors[name] = prepared(sensor)
            self.inputs.save()
        return self._sensors[name]

    @cached_property
    def sensors(self) -> dict[str, Sensor]:
        return {name: self.sensor(name) for name in self.settings.sensors}

    @property
    def scenes(self) -> list[Scene]:
        return [scene for sensor in self.sensors.values() for scene in sensor.scenes]

    @property
    def partitions(self) -> list[Partition]:
        """The combinations of sensor and year that have imagery."""
        return [Partition(name, year) for name, sensor in self.sensors.items() for year in sensor.years]

    @cached_property
    def layer_files(self) -> dict[str, tuple[Band, ...]]:
        return {
            name: tuple(
                replace(band, is_categorical=layer.kind == "classes")
                for band in single_band(
                    layer.path, self.inputs, layer.band, layer.crs, layer.nodata, threads=self.threads
                )
            )
            for name, layer in self.settings.layers.items()
        }

    @cached_property
    def crs(self) -> str:
        """Of objects, samples and zones."""
        if given := self.settings.crs:
            check_crs(given, "study.toml")
            if not is_in_metres(given):
                raise StudyError(
                    f'crs = "{given}" in study.toml does not measure the ground in metres, which buffers and blocks '
                    "need. Use the local UTM zone or national grid, or remove the line."
                )
            return given
        first = next(iter(self.sensors.values()))
        crs = first.grid.crs
        return crs if is_in_metres(crs) else local_utm(footprint(first.scenes[:1], crs).centroid, crs)

    @cached_property
    def labels(self) -> "StudyLabels":
        from releve.warehouse.labels.objects import study_labels

        return study_labels(self)

    def boundary(self, crs: str) -> shapely.Geometry | None:
        """The study boundary, if the user gave one."""
        area = self.settings.area
        if area is None:
            return None

        def read() -> list[str]:
            from releve.warehouse.zones import read_polygons

            polygons = read_polygons(area, self.root, "[area]")
            return [polygons.crs.to_wkt(), polygons.union_all().wkb_hex]

        own_crs, wkb = self.inputs.remember(area.path, f"boundary {fingerprint(area)}", read)
        return shapely.make_valid(reproject_outline(shapely.from_wkb(wkb), own_crs, crs), method="structure")

    def digests(self, sources: Iterable[FileSettings]) -> list[str | None]:
        """Of the files that these sections read, with None for one that is not there."""
        paths = [file for source in sources for path in source.files() for file in matching_files(path, self.root)]
        return [self.inputs.digest(path) if self.inputs.path(path).exists() else None for path in paths]

    def cursor(self) -> "duckdb.DuckDBPyConnection":
        """A connection with the macros and its own temporary tables. It never opens the catalog."""
        return self._database.cursor()

    def open_database(self, memory_limit: str) -> "duckdb.DuckDBPyConnection":
        from releve.warehouse.engine import open_study_files

        (self.root / WORKING).mkdir(exist_ok=True)
        spill = str(self.root / WORKING / f"spill-{uuid4().hex}")
        return open_study_files(self.root, threads=self.threads, memory_limit=memory_limit, temp_directory=spill)

    @cached_property
    def _database(self) -> "duckdb.DuckDBPyConnection":
        database = self.open_database("1GB")
        for macro in macros():
            database.execute(macro)
        return database
