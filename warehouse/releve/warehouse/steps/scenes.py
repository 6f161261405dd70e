"""What is known about a partition's scenes before their pixels are loaded."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.imagery.alignment import ShiftMeter, moved_back, reference_candidates
from releve.warehouse.imagery.scene import Scene
from releve.warehouse.parallel import in_order
from releve.warehouse.sensor import Partition, Sensor, day_of, finest_frame
from releve.warehouse.steps.base import Database, PartitionedStep, Step
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.inputs import SCENE_BANDS, SCENE_SHIFTS, SCENES

NOTABLE_SHIFT_CELLS = 0.5
_CLIP_MARGIN_CELLS = 4


class SensorStep(PartitionedStep):
    is_per_experiment = False

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study, None, own) for own in study.partitions if cls.applies_to(study.sensors[own.sensor])]

    @classmethod
    def applies_to(cls, sensor: Sensor) -> bool:
        return True

    @property
    def sensor(self) -> Sensor:
        return self.study.sensors[self.partition.sensor]

    @property
    def scenes(self) -> dict[str, Scene]:
        return self.sensor.scenes_by_year[self.partition.year]

    def of_sensor(self, kind: type[Step], sensor: Sensor) -> Any:
        """The step of that kind for another sensor in this year."""
        return self.sibling(kind, Partition(sensor.name, self.partition.year))

    def shift_steps(self) -> list[Step]:
        """Those that `aligned` reads."""
        return [self.of_sensor(SceneShifts, self.sensor.original)] if self.sensor.settings.align else []

    def aligned(self, db: Database, scenes: Mapping[str, Scene]) -> dict[str, Scene]:
        query = "select scene_id, shift_east_cells, shift_north_cells from scene_shifts where is_corrected"
        shifts = db.sql(query).fetchall() if self.shift_steps() else []
        grid = self.sensor.original.grid
        return {**scenes, **{key: moved_back(scenes[key], grid, east, north) for key, east, north in shifts}}

    def clip(self) -> Window | None:
        """The part of the grid that is loaded, unless all is."""
        settings, grid = self.sensor.settings, self.sensor.grid
        wanted = settings.stac is not None if settings.clip is None else settings.clip
        boundary = self.study.boundary(grid.crs) if wanted else None
        return None if boundary is None else grid.window_around(boundary).padded(_CLIP_MARGIN_CELLS)

    def loaded_windows(self, scenes: Mapping[str, Scene]) -> dict[str, Window]:
        """Of those scenes that reach the clip."""
        clip = self.clip()
        whole = {key: self.sensor.window_of(scene.original) for key, scene in scenes.items()}
        return {key: part for key, window in whole.items() if (part := window.overlap(clip or window))}


class Scenes(SensorStep):
    """The scenes that the sensor's files hold, and for each band its file, scale and offset."""

    name, table = "scenes", SCENES

    def inputs(self) -> Any:
        return self.sensor.identity(self.partition.year)

    def compute(self, db: Database, out: Output) -> None:
        scenes, bands = [], []
        for scene_id, scene in self.scenes.items():
            frame = finest_frame(scene)
            when = {"scene_id": scene_id, "name": scene.name, "date": day_of(scene), "time": scene.time}
            size = {"width": frame.width, "height": frame.height, "n_bands": len(scene.bands)}
            scenes.append({**when, **size, "crs": frame.crs})
            for band in scene.bands:
                stored = {"band": band.name, "position": band.index, "stored_type": band.dtype}
                kept = ("path", "digest", "scale", "offset", "wavelength_nm", "is_categorical")
                bands.append({"scene_id": scene_id, **stored, **{name: getattr(band, name) for name in kept}})
        out.write(SCENES, scenes)
        out.write(SCENE_BANDS, bands)

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return {"dates": len(self.sensor.dates(self.partition.year)), "bands": len(self.sensor.bands)}


class SceneShifts(SensorStep):
    """How far each scene lies from the reference date. A shift shows as false change along every edge."""

    name, table = "scene_shifts", SCENE_SHIFTS

    @classmethod
    def applies_to(cls, sensor: Sensor) -> bool:
        return not sensor.settings.from_sensor

    @property
    def sensor(self) -> Sensor:
        return super().sensor.original

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Scenes)]

    def inputs(self) -> Any:
        per_ground = {self.sensor.window_of(scene): scene for scene in self.scenes.values()}
        candidates = [reference_candidates(self.sensor, scene) for scene in per_ground.values()]
        return candidates, self.sensor.grid, self.sensor.settings.align

    def compute(self, db: Database, out: Output) -> None:
        with closing(ShiftMeter(self.study.root, self.sensor)) as meter:
            shifts = dict(
                zip(
                    self.scenes,
                    in_order(meter.measure, self.scenes.values(), self.study.threads),
                    strict=True,
                )
            )
        align = self.sensor.settings.align
        notable = {key: shift for key, shift in shifts.items() if shift.cells > NOTABLE_SHIFT_CELLS}
        out.write(
            SCENE_SHIFTS,
            [
                {
                    "scene_id": key,
                    "date": day_of(self.scenes[key]),
                    "reference_date": shift.reference,
                    "shift_east_cells": shift.east,
                    "shift_north_cells": shift.north,
                    "is_corrected": align and key in notable,
                }
                for key, shift in shifts.items()
            ],
        )
        if notable and not align:
            key = max(notable, key=lambda key: notable[key].cells)
            out.entry.notes.append(
                f"{len(notable)} of {len(shifts)} scenes of {self.partition} lie over half a cell from the reference "
                f"date, and the furthest, {self.scenes[key].name}, by {notable[key].cells:.1f}. "
                "That shows as false change along edges. "
                f"To correct it, set align = true under [sensors.{self.sensor.name}]. See scene_shifts."
            )
