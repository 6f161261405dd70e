"""Whole-image statistics, and the curves that adjust each image by them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.imagery.preparation.matching import reference_of
from releve.warehouse.imagery.preparation.radiometry import Curve, Curves, Histogram, matching_curve, straight_curve
from releve.warehouse.imagery.preparation.stages import with_operation
from releve.warehouse.imagery.reading import BandReader
from releve.warehouse.imagery.resampling import TILE
from releve.warehouse.imagery.scene import Operation, Scene
from releve.warehouse.parallel import in_order
from releve.warehouse.sensor import Partition, Sensor, day_of
from releve.warehouse.settings.preparation import PrepareSettings
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.empirical_lines import line_steps, with_lines
from releve.warehouse.steps.scenes import Scenes, SensorStep
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.preparation import IMAGE_STATISTICS, REFERENCE_HISTOGRAMS


class ImageStatistics(SensorStep):
    """The distribution of each image's clear values, by which its radiometry is adjusted."""

    name, table = "image_statistics", IMAGE_STATISTICS

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        references = set(_references(study).values())
        return [
            cls(study, None, own)
            for own in study.partitions
            if own in references or study.sensors[own.sensor].settings.prepare.radiometry != "none"
        ]

    @property
    def sensor(self) -> Sensor:
        """Before it is adjusted."""
        whole = super().sensor
        return whole if whole.settings.prepare.radiometry == "none" else whole.lineage[-2]

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Scenes), *line_steps(self)]

    def inputs(self) -> Any:
        per = self.sensor.settings.prepare.radiometry_per
        return self.sensor.grid, self.sensor.resampling, self.clip(), self.sensor.identity(self.partition.year), per

    def compute(self, db: Database, out: Output) -> None:
        from releve.warehouse.imagery.loading import within_memory

        scenes, settings = with_lines(self, db, self.scenes), self.sensor.settings.prepare
        windows = self.loaded_windows(scenes)
        tiles = ((key, part) for key, own in windows.items() for tile in own.tiles(TILE) if (part := tile.overlap(own)))
        found: dict[tuple[str, str], Histogram] = {}
        with (
            within_memory([[scene] for scene in scenes.values()], self.study.threads) as threads,
            closing(BandReader(self.study.root, self.sensor.grid, self.sensor.resampling)) as reader,
        ):

            def count(tile: tuple[str, Window]) -> dict[tuple[str, str], Histogram]:
                scene, image = scenes[tile[0]], _image(settings, tile[0], scenes[tile[0]])
                planes = zip(scene.measured, reader.clear_values(scene, scene.measured, tile[1]), strict=True)
                return {(image, band.name): Histogram.of(values, band) for band, values in planes}

            for histograms in in_order(count, tiles, threads):
                for key, own in histograms.items():
                    found[key] = Histogram.pooled([found[key], own]) if key in found else own
        rows = []
        for (image, band), histogram in found.items():
            if n_cells := int(histogram.counts.sum()):
                quantiles = histogram.quantiles().tolist()
                summary = {"minimum": quantiles[0], "median": quantiles[len(quantiles) // 2], "maximum": quantiles[-1]}
                rows.append({"image": image, "band": band, "n_cells": n_cells, **summary, "quantiles": quantiles})
        out.write(IMAGE_STATISTICS, rows)


class ReferenceHistograms(Step):
    """The histograms that images are matched to: those of the reference's images, as the pixel table holds them."""

    name, table = "reference_histograms", REFERENCE_HISTOGRAMS
    is_per_experiment = False

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study)] if _references(study) else []

    def needs(self) -> Sequence[Step]:
        return [self.sibling(ImageStatistics, own) for own in dict.fromkeys(_references(self.study).values())]

    def inputs(self) -> Any:
        references = _references(self.study)
        return references, [self.study.sensors[own.sensor].settings.prepare for own in references.values()]

    def compute(self, db: Database, out: Output) -> None:
        rows = []
        for name, reference in _references(self.study).items():
            source = {"sensor": name, "reference_sensor": reference.sensor, "reference_year": reference.year}
            for band in self.study.sensors[name].bands:
                rows.append({**source, "band": band, "quantiles": self._quantiles(db, reference, band)})
        out.write(REFERENCE_HISTOGRAMS, rows)

    def _quantiles(self, db: Database, reference: Partition, band: str) -> list[float]:
        sensor = self.study.sensors[reference.sensor]
        settings = sensor.settings.prepare
        query = (
            "select n_cells, quantiles from image_statistics where sensor = ? and year = ? and band = ? order by image"
        )
        parts = []
        for n_cells, own in db.execute(query, [*reference, band]).fetchall():
            values = _straight(settings, own).at(own) if settings.radiometry in ("min_max", "stretch") else own
            parts.append(Histogram(np.array(values, np.float32), np.full(len(own), float(n_cells))))
        if not parts:
            raise StudyError(
                f"{reference} has no clear cell in {band}, so nothing can be matched to it. Change match_to."
            )
        pooled = Histogram.pooled(parts).quantiles()
        if settings.radiometry == "match" and not sensor.lineage[-2].bands[band].holds_bytes:
            pooled = _straight(settings, pooled.tolist()).at(pooled)
        return pooled.tolist()


def radiometry_steps(step: SensorStep) -> list[Step]:
    """Those that `with_curves` reads."""
    adjusted = _adjusted(step.sensor)
    if adjusted is None:
        return []
    is_matched = adjusted.settings.prepare.radiometry == "match"
    return [step.of_sensor(ImageStatistics, adjusted), *([ReferenceHistograms(step.study)] if is_matched else [])]


def with_curves(step: SensorStep, db: Database, scenes: Mapping[str, Scene]) -> dict[str, Scene]:
    adjusted = _adjusted(step.sensor)
    if adjusted is None:
        return dict(scenes)
    settings, references = adjusted.settings.prepare, {}
    if settings.radiometry == "match":
        query = "select band, quantiles from reference_histograms where sensor = ?"
        references = dict(db.execute(query, [adjusted.name]).fetchall())
    curves: dict[str, dict[str, Curve]] = defaultdict(dict)
    for image, band, own in db.sql("select image, band, quantiles from image_statistics order by band").fetchall():
        curves[image][band] = matching_curve(own, references[band]) if references else _straight(settings, own)

    def fitted(key: str, scene: Scene) -> Scene:
        own: Operation = Curves(settings, curves[_image(settings, key, scene)])
        return with_operation(scene, lambda operation: own if isinstance(operation, Curves) else operation)

    return {key: fitted(key, scene) for key, scene in scenes.items()}


def _adjusted(sensor: Sensor) -> Sensor | None:
    """The sensor itself, or the one that it is simulated from."""
    return next((own for own in sensor.lineage if own.settings.prepare.radiometry != "none"), None)


def _references(study: Study) -> dict[str, Partition]:
    matched = [name for name, sensor in study.sensors.items() if sensor.settings.prepare.radiometry == "match"]
    return {name: reference_of(study, name) for name in matched}


def _image(settings: PrepareSettings, scene_id: str, scene: Scene) -> str:
    return str({"scene": scene_id, "date": day_of(scene) or scene.year, "year": scene.year}[settings.radiometry_per])


def _straight(settings: PrepareSettings, quantiles: Sequence[float]) -> Curve:
    return straight_curve(quantiles, 0 if settings.radiometry == "min_max" else settings.stretch_percent)
