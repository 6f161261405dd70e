"""The images of an experiment's samples, kept beside their features."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from releve.warehouse.experiment import Experiment
    from releve.warehouse.features.reader import FeatureReader

_PIXELS_AT_ONCE = 2**24


def write_images(path: Path, reader: "FeatureReader", side: int, ids: NDArray, rows: NDArray, cols: NDArray) -> NDArray:
    """Stores the patches' images a few at a time, and returns their features."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    order, step = np.lexsort((ids, cols, rows)), _PIXELS_AT_ONCE // side**2
    features = []
    schema = pa.schema({"sample_id": pa.string(), "image": pa.binary()})
    with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=False, write_statistics=False) as writer:
        for part in np.split(order, range(step, len(order), step)):
            found = reader.at(rows[part], cols[part])
            assert found.images is not None
            writer.write_table(pa.table([ids[part].tolist(), [own.tobytes() for own in found.images]], schema=schema))
            features.append(found.features)
    return np.concatenate(features)[np.argsort(order)]


def sample_images(experiment: "Experiment", sample_ids: Sequence[str] | NDArray) -> NDArray[np.uint8]:
    """(samples, bands, side, side), in the order given. Stored where a learner of the experiment sees images."""
    import pyarrow.parquet as pq

    from releve.warehouse.steps.features import Features

    study, plan = experiment.study, experiment.patches
    shape = (1 if plan.is_turned_grey else len(plan.bands), plan.side, plan.side)
    images = np.empty((len(sample_ids), *shape), np.uint8)
    waiting: dict[str, list[int]] = {}
    for position, sample_id in enumerate(sample_ids):
        waiting.setdefault(sample_id, []).append(position)
    for step in Features.instances(study, experiment):
        with pq.ParquetFile(study.root / step.entry.details["images"]) as file:
            for group in range(file.num_row_groups):
                for sample_id, image in zip(*file.read_row_group(group).to_pydict().values(), strict=True):
                    images[waiting.pop(sample_id, [])] = np.frombuffer(image, np.uint8).reshape(shape)
    if waiting:
        raise KeyError(f"{experiment.name} has no image of the sample {next(iter(waiting))}")
    return images
