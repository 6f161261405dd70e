"""Calibrating each date against its reference targets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import date
from functools import cache, partial
from typing import Any

import numpy as np

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.imagery.preparation.band_map import BandMap
from releve.warehouse.imagery.preparation.stages import with_operation
from releve.warehouse.imagery.preparation.targets import Line, Targets, described, fit_line
from releve.warehouse.imagery.reading import BandReader
from releve.warehouse.imagery.scene import Band, Operation, Scene
from releve.warehouse.sensor import Sensor, by_day, day_of
from releve.warehouse.settings.preparation import EmpiricalLineSettings
from releve.warehouse.steps.base import Database, Step, first_row
from releve.warehouse.steps.scenes import Scenes, SensorStep
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.preparation import EMPIRICAL_LINES

_NOTABLE_RMSE = 0.03


class EmpiricalLines(SensorStep):
    """For each date and band, the straight line from the targets' values in the image to their known reflectance."""

    name, table = "empirical_lines", EMPIRICAL_LINES

    @classmethod
    def applies_to(cls, sensor: Sensor) -> bool:
        return sensor.settings.prepare.empirical_line is not None

    @property
    def settings(self) -> EmpiricalLineSettings:
        assert self.sensor.settings.prepare.empirical_line
        return self.sensor.settings.prepare.empirical_line

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Scenes), *self.shift_steps()]

    def inputs(self) -> Any:
        table = self.settings.reflectance
        digests = (
            self.study.digests([self.settings.targets]),
            isinstance(table, str) and self.study.inputs.digest(table),
        )
        return (
            self.settings,
            digests,
            self.sensor.grid,
            self.sensor.resampling,
            self.sensor.identity(self.partition.year),
        )

    def compute(self, db: Database, out: Output) -> None:
        targets, rows = Targets(self.study, self.sensor, self.settings), []
        originals = [scene.original for scene in self.aligned(db, self.scenes).values()]
        with closing(BandReader(self.study.root, self.sensor.grid, self.sensor.resampling)) as reader:
            for (_, day), scenes in by_day(originals).items():
                names, held = targets.on(scenes), {band.name for scene in scenes for band in scene.bands}
                values = np.array([targets.measure(reader, scenes, name) for name in names])
                known = np.array([targets.reflectances[name] for name in names])
                fits = zip(targets.bands, map(fit_line, values.T, known.T), strict=True)
                lines = _checked({band: line for band, line in fits if band.name in held}, scenes[0], targets, out)
                for band, line in lines.items():
                    rows.append({"date": day, "band": band.name, "wavelength_nm": band.wavelength_nm, **line._asdict()})
        out.write(EMPIRICAL_LINES, rows)

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(db, "select min(n_targets) as targets, median(rmse) as median_rmse from empirical_lines")


def _checked(fits: Mapping[Band, Line | None], scene: Scene, targets: Targets, out: Output) -> dict[Band, Line]:
    lines = {band: line for band, line in fits.items() if line}
    if lacking := [described(band) for band in fits if band not in lines]:
        raise StudyError(
            f"The targets of {targets.section} fix no line for {listing(lacking, 5)} of {scene.name}: under two of "
            "them have clear cells there, or they are equally bright. Use a dark and a bright target on observed "
            "ground, or leave those bands out with drop_nm."
        )
    if 2 * sum(line.gain <= 0 for line in lines.values()) > len(lines):
        raise StudyError(
            f"In {scene.name}, the targets that should be brighter are darker. Check that those of {targets.section} "
            "have the right names and places."
        )
    if poor := [described(band) for band, line in lines.items() if line.gain <= 0 or (line.rmse or 0) > _NOTABLE_RMSE]:
        out.entry.notes.append(
            f"The targets in {scene.name} fit a line badly in {listing(poor, 5)}. Those bands are noisy or saturated, "
            "or a target is misplaced or in shadow. See empirical_lines."
        )
    return lines


def line_steps(step: SensorStep) -> list[Step]:
    """Those that `with_lines` reads."""
    original = step.sensor.original
    return [step.of_sensor(EmpiricalLines, original)] if EmpiricalLines.applies_to(original) else []


def with_lines(step: SensorStep, db: Database, scenes: Mapping[str, Scene]) -> dict[str, Scene]:
    if not line_steps(step):
        return dict(scenes)
    lines: dict[date | None, dict[str, tuple[float, float]]] = defaultdict(dict)
    for day, band, *line in db.sql('select date, band, gain, "offset" from empirical_lines order by band').fetchall():
        lines[day][band] = tuple(line)

    @cache
    def fitted(day: date | None, operation: Operation) -> Operation:
        if isinstance(operation, BandMap) and not operation.is_fitted:
            return BandMap(operation.weights, lines[day])
        return operation

    return {key: with_operation(scene, partial(fitted, day_of(scene))) for key, scene in scenes.items()}
