"""Loading a partition's pixels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from releve.warehouse.errors import StudyError
from releve.warehouse.grid import Grid, Window
from releve.warehouse.imagery.scene import PreparedScene, Scene
from releve.warehouse.sensor import day_of
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.empirical_lines import line_steps, with_lines
from releve.warehouse.steps.radiometry import radiometry_steps, with_curves
from releve.warehouse.steps.scenes import Scenes, SensorStep
from releve.warehouse.storage.layout import WAREHOUSE
from releve.warehouse.storage.manifest import fingerprint
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.inputs import PIXELS

if TYPE_CHECKING:
    from releve.warehouse.imagery.observations import Observations


class Pixels(SensorStep):
    """Every observed cell of every scene, on the sensor's grid. A scene that is already loaded is not read again."""

    name, table = "pixels", PIXELS

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Scenes), *self.shift_steps(), *line_steps(self), *radiometry_steps(self)]

    def inputs(self) -> Any:
        return self.sensor.grid, self.sensor.resampling, self.clip(), self.sensor.identity(self.partition.year)

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow.parquet as pq

        from releve.warehouse.imagery.loading import Load, load_scenes

        scenes, root = with_curves(self, db, with_lines(self, db, self.aligned(db, self.scenes))), self.study.root
        loads, stored = [], []
        for key, window in self.loaded_windows(scenes).items():
            path = self._path(key, scenes[key], window)
            loads.append(Load(scenes[key], window, root / path))
            stored.append(_details(scenes[key], window, path))
        if not loads:
            raise StudyError(
                f"No scene of {self.partition} reaches the study area. Leave that year's files out, or set "
                f"clip = false under [sensors.{self.sensor.name}]."
            )
        missing = [load for load in loads if not load.path.exists()]
        load_scenes(missing, root, self.sensor.grid, self.sensor.resampling, self.study.threads)
        for scene_details in stored:
            out.add(
                self.main_table,
                scene_details["path"],
                pq.read_metadata(root / scene_details["path"]).num_rows,
            )
        out.entry.details.update(sensor=self.sensor.name, grid=vars(self.sensor.grid), scenes=stored)

    def observations(self, grid: Grid) -> "Observations":
        from releve.warehouse.imagery.observations import Observations

        return Observations(self.study.root, self.entry.details, grid, self.sensor.settings.resampling)

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        paths = self.entry.files[self.main_table.name]
        return {
            "scenes": len(paths),
            "megabytes": sum((self.study.root / path).stat().st_size for path in paths) / 1e6,
        }

    def _path(self, scene_id: str, scene: Scene, window: Window) -> str:
        """Named after all that decides the file's content. Scale, offset and the source's place on disk do not."""
        name = fingerprint(
            self.version, _content(scene), scene.quality, self.sensor.grid, self.sensor.resampling, window
        )
        folders = f"year={scene.year}", f"date={day_of(scene) or 'NULL'}", f"scene_id={scene_id}"
        return WAREHOUSE.joinpath(self.main_table.name, *folders, f"{name}.parquet").as_posix()


def _content(scene: Scene) -> list[Any]:
    """Scale and offset do change what is computed from a band."""
    bands = [replace(band, path="", scale=1, offset=0, symbol=None, wavelength_nm=None) for band in scene.bands]
    if not isinstance(scene, PreparedScene):
        return bands
    scaling = [(band.scale, band.offset) for band in (*scene.source.bands, *scene.bands)]
    return [*bands, scene.operation, scaling, _content(scene.source)]


def _details(scene: Scene, window: Window, path: str) -> dict[str, Any]:
    return {
        "path": path,
        "date": str(day_of(scene) or ""),
        "window": list(window),
        "scaling": {band.name: [band.scale, band.offset] for band in scene.bands},
        "types": " ".join(band.dtype for band in scene.bands),
        "flags": [rule.reason for rule in scene.quality],
    }
