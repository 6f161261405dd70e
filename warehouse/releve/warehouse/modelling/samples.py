"""An experiment's samples as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from releve.sql import identifier, query
from releve.udfs.learners.base import TrainingSet
from releve.warehouse.arrow import as_matrix
from releve.warehouse.experiment import Experiment
from releve.warehouse.tables.learning import FEATURES

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@dataclass(frozen=True)
class SampleSet:
    """Rows are in the order of their place and time, so that no model depends on the order of the labels."""

    ids: NDArray
    sensors: NDArray
    years: NDArray
    group_names: NDArray
    groups: NDArray
    class_names: list[str]
    classes: NDArray
    feature_names: list[str]
    features: NDArray[np.float32]
    is_test_only: NDArray[np.bool_]
    is_training: NDArray[np.bool_]
    """For the final models."""
    rows: NDArray
    cols: NDArray
    images: NDArray[np.uint8] | None
    """Where a learner looks at patches."""

    @classmethod
    def read(cls, db: "DuckDBPyConnection", experiment: Experiment) -> Self:
        """Also leaves the view `numbered_samples`, which gives each `sample_id` its `position` here."""
        create_training_samples(db, experiment)
        db.execute(
            'create temp table numbered_samples as select sample_id, is_test_only, "row", col, '
            "sample_id in (from training_samples) as is_training, "
            'row_number() over (order by year, sensor, "row", col, class) - 1 as position from samples'
        )
        names = experiment.feature_names
        table = db.sql(
            "select features.*, numbered.is_test_only as _is_test_only, numbered.is_training as _is_training, "
            'numbered."row" as _row, numbered.col as _col '
            f"from {identifier(FEATURES.of(experiment.name).name)} as features "
            "inner join numbered_samples as numbered using (sample_id) order by numbered.position"
        ).to_arrow_table()

        def column(name: str) -> NDArray:
            return table[name].to_numpy()

        def coded(name: str) -> tuple[NDArray, NDArray]:
            """The distinct texts in order, and each row's position among them, without a string for each row."""
            encoded = table[name].combine_chunks().dictionary_encode()
            texts, positions = np.unique(encoded.dictionary.to_numpy(zero_copy_only=False), return_inverse=True)
            return texts, positions[encoded.indices.to_numpy()]

        (group_names, groups), (class_names, classes) = coded("group_id"), coded("class")
        images = None
        if experiment.sees_images:
            from releve.warehouse.patches.stored import sample_images

            images = sample_images(experiment, column("sample_id"))
        return cls(
            column("sample_id"), np.take(*coded("sensor")), column("year"), group_names, groups, class_names.tolist(),
            classes, names, np.ascontiguousarray(as_matrix(table, names)), column("_is_test_only"),
            column("_is_training"), column("_row"), column("_col"), images,
        )  # fmt: skip

    def training_set(self, rows: NDArray, experiment: Experiment, sees_images: bool = False) -> TrainingSet:
        seen = self.images if sees_images else self.features
        assert seen is not None
        return TrainingSet(
            seen[rows], self.classes[rows], experiment.settings.training.balance_classes, experiment.network
        )

    def with_only(self, names: Sequence[str]) -> Self:
        """With these features, in this order."""
        if list(names) == self.feature_names:
            return self
        positions = {name: position for position, name in enumerate(self.feature_names)}
        columns = [positions[name] for name in names]
        return replace(self, feature_names=list(names), features=np.ascontiguousarray(self.features[:, columns]))


def create_training_samples(db: "DuckDBPyConnection", experiment: Experiment) -> None:
    db.register("training_samples", db.sql(query("training_samples"), params={"train_years": experiment.train_years}))
