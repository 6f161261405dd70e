"""Whether images are in one unit. A model that met 0 to 255 gives a plausible, wrong map of 0 to 65,535."""

from contextlib import closing

import numpy as np

from releve.warehouse.check.findings import Findings
from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.imagery.reading import BandReader
from releve.warehouse.sensor import Partition

_FAR_APART = 4
_GLANCE_SIDE = 64
_GLANCES = 3
Sizes = dict[str, tuple[float, float]]


def check(findings: Findings, experiment: Experiment) -> None:
    if len(partitions := experiment.sampled_partitions) < 2:
        return
    bands = some_bands(experiment)
    require_one_unit(experiment, {str(own): usual_sizes(experiment, own, bands) for own in partitions}, len(bands))


def some_bands(experiment: Experiment) -> list[str]:
    read = experiment.plan.bands_read()
    return read[:: max(1, len(read) // 4)]


def require_one_unit(experiment: Experiment, ranges: dict[str, Sizes], n_bands: int) -> None:
    for partition, own in ranges.items():
        for other, theirs in ranges.items():
            apart = [band for band in own if band in theirs and own[band][0] > _FAR_APART * theirs[band][1] > 0]
            if 2 * len(apart) > n_bands:
                shown = (f"{low:.4g} to {high:.4g}" for low, high in (own[apart[0]], theirs[apart[0]]))
                raise StudyError(
                    f"{experiment.section} uses one model for {partition} and {other}, which are in different units: "
                    f"{apart[0]} is {' in the first and '.join(shown)} in the second. Give each a scale that brings "
                    "them to one unit, in a sensor of its own if they are now in the same."
                )


def usual_sizes(experiment: Experiment, partition: Partition, bands: list[str]) -> Sizes:
    """The 2nd and 98th percentile of each band's absolute values, in the middle of a few scenes."""
    sensor = experiment.study.sensors[partition.sensor]
    scenes = list(sensor.scenes_by_year[partition.year].values())
    seen: dict[str, list[np.ndarray]] = {}
    with closing(BandReader(experiment.study.root, sensor.grid)) as reader:
        for scene in scenes[:: -(-len(scenes) // _GLANCES)]:
            row, col, height, width = sensor.window_of(scene)
            middle = Window(row + height // 2, col + width // 2, 0, 0).padded(_GLANCE_SIDE // 2)
            own = [band for band in scene.bands if band.name in bands]
            for band, values in zip(own, reader.clear_values(scene, own, middle), strict=True):
                seen.setdefault(band.name, []).append(np.abs(values[~np.isnan(values)]))
    sizes = {name: np.concatenate(parts) for name, parts in seen.items()}
    return {name: (np.percentile(own, 2), np.percentile(own, 98)) for name, own in sizes.items() if len(own) >= 100}
