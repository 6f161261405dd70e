"""How sure the held-out predictions were, which labels they doubt, and how experiments compare."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from releve.sql import literal, query
from releve.warehouse.experiment import Experiment
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.ground_truth import Objects
from releve.warehouse.steps.predictions import OUT_OF_BAG, TEST_LABELS, UNSEEN_GROUPS, Predictions
from releve.warehouse.steps.samples import Samples
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.validation import COMPARISONS, REVIEW_QUEUE, UNAMBIGUITY


class Review(Step):
    """Labels that deserve a second look, and the distribution of confidence among right and wrong predictions."""

    name, table = "review_queue", REVIEW_QUEUE

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study, experiment)] if experiment and not experiment.base else []

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Predictions), self.sibling(Objects), *Samples.instances(self.study, self.experiment)]

    def inputs(self) -> Any:
        return self.experiment.settings.analysis.review_confidence

    def compute(self, db: Database, out: Output) -> None:
        own = f"from predictions where model = {literal(self.sibling(Predictions).entry.details['model'])}"
        design = OUT_OF_BAG if db.sql(f"{own} and design = '{OUT_OF_BAG}' limit 1").fetchall() else UNSEEN_GROUPS
        db.execute(f"create temp view judged as {own} and repeat = 1 and design in ('{design}', '{TEST_LABELS}')")
        out.write(UNAMBIGUITY, db.sql(query("unambiguity")))
        out.write(REVIEW_QUEUE, db.sql(query("review_queue"), params={"min_confidence": self.inputs()}))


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
        out.write(COMPARISONS, db.from_arrow(pa.Table.from_pandas(tests)))
