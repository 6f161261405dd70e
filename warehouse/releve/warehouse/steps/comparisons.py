"""How experiments and their variants compare."""

from collections.abc import Sequence

import numpy as np

from releve.sql import query
from releve.warehouse.experiment import Experiment
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.predictions import Predictions
from releve.warehouse.steps.samples import Samples
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.validation import COMPARISONS


class Comparisons(Step):
    """Each pair of experiments and variants on the folds that they share, with the kappa Z-test and McNemar's test."""

    name, table, is_per_experiment = "comparisons", COMPARISONS, False

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study)] if len(study.experiments) > 1 else []

    def needs(self) -> Sequence[Step]:
        study = self.study
        return [
            step
            for own in study.experiments.values()
            for kind in (Predictions, Samples)
            for step in kind.instances(study, own)
        ]

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa
        from scipy.special import bdtr, ndtr

        experiments = self.study.experiments
        models = [Predictions(self.study, own).entry.details["model"] for own in experiments.values()]
        db.register(
            "finals", pa.table({"experiment": list(experiments), "model": models, "position": range(len(models))})
        )
        pairs = db.sql(query("comparisons")).df()
        right, other_right = pairs["n_only_right"], pairs["n_only_other_right"]
        exact = np.minimum(1, 2 * bdtr(np.minimum(right, other_right), right + other_right, 0.5))
        tests = pairs.assign(kappa_p=2 * ndtr(-pairs["kappa_z"].abs()), mcnemar_p=exact.where(pairs["n_shared"] > 0))
        out.write(COMPARISONS, db.from_df(tests))
