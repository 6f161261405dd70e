"""Which features matter, and how large a forest has to be. These describe the training samples, and change no map."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from releve.udfs.learners import learner
from releve.warehouse.experiment import Experiment
from releve.warehouse.modelling.budget import untuned
from releve.warehouse.parallel import in_order
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.models import TrainingStep
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.analysis import (
    ACCURACY_CURVE,
    BEST_SUBSETS,
    DISCRIMINANTS,
    FEATURE_CORRELATIONS,
    IMPORTANCE,
)

if TYPE_CHECKING:
    from releve.warehouse.modelling.bootstraps import Bootstraps

_TREES = 500
_MOST_CORRELATED = 1_000
_MEASURES = {"mda": -1, "mdg": -1, "mdfc": -1, "wilks_lambda": 1}
"""With the sign that puts the most important feature first."""


class AnalysisStep(TrainingStep):
    setting: ClassVar[str]
    """The key under [analysis] that asks for it."""

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study, experiment)] if experiment and getattr(experiment.settings.analysis, cls.setting) else []

    def inputs(self) -> Any:
        return super().inputs(), getattr(self.experiment.settings.analysis, self.setting)

    def bootstraps(self, db: Database) -> "Bootstraps":
        from releve.warehouse.modelling.bootstraps import Bootstraps
        from releve.warehouse.modelling.samples import SampleSet

        return Bootstraps(self.experiment, SampleSet.read(db, self.experiment))

    def parameters(self, name: str) -> dict[str, float]:
        return untuned(self.experiment.settings.learners.get(name, {}))


class Importance(AnalysisStep):
    """How much each feature matters to a forest and to discriminant analysis, and how the features correlate."""

    name, table, setting = "importance", IMPORTANCE, "importance"

    def compute(self, db: Database, out: Output) -> None:
        import pandas as pd

        from releve.udfs.importance import discriminant_analysis, forest_importance

        drawn, names, study = self.bootstraps(db), np.array(self.experiment.feature_names), self.study
        forest = forest_importance(
            drawn.training, drawn.counts(_TREES), self.parameters("forest"), study.settings.seed, study.threads
        )
        linear = discriminant_analysis(drawn.training, self.parameters("lda").get("shrinkage"))
        measures = pd.DataFrame(
            {"feature": names, **forest._asdict(), "mdfc": linear.mdfc, "wilks_lambda": linear.wilks_lambda}
        )
        ranks = {
            f"{key}_rank": (sign * measures[key]).rank(method="first", na_option="bottom")
            for key, sign in _MEASURES.items()
        }
        feature, function = np.indices(linear.coefficients.shape).reshape(2, -1)
        tables = {
            IMPORTANCE: measures.assign(**ranks),
            DISCRIMINANTS: pd.DataFrame(
                {
                    "feature": names[feature],
                    "function": function + 1,
                    "coefficient": linear.coefficients.ravel(),
                    "function_share": linear.function_shares[function],
                }
            ),
        }
        strongest = np.sort(np.argsort(ranks["mda_rank"].to_numpy())[:_MOST_CORRELATED])
        matrix = pd.DataFrame(drawn.training.features[:, strongest], columns=names[strongest]).corr()
        tables[FEATURE_CORRELATIONS] = (
            matrix.rename_axis(index="feature", columns="other_feature").stack().reset_index(name="correlation")
        )
        for table, rows in tables.items():
            out.write(table, db.from_df(rows))


class AccuracyCurve(AnalysisStep):
    """A forest's out-of-bag accuracy against its number of trees and of features tried at a split."""

    name, table, setting = "accuracy_curve", ACCURACY_CURVE, "curve"

    def compute(self, db: Database, out: Output) -> None:
        from releve.udfs.out_of_bag import accuracy_curve

        drawn, curve = self.bootstraps(db), self.experiment.settings.analysis.curve
        assert curve is not None
        sizes, rows = sorted(set(curve.trees)), []
        for tried in sorted({min(own, len(self.experiment.feature_names)) for own in curve.split_features}):
            parameters = self.parameters("forest") | {"split_features": tried}
            forests = (
                drawn.votes("forest", parameters, drawn.counts(sizes[-1], repeat), repeat)
                for repeat in range(curve.repeats)
            )
            scores = np.array([accuracy_curve(votes, drawn.classes, sizes) for votes in forests])
            for trees, own in zip(sizes, scores.T, strict=True):
                spread = float(own.std(ddof=1)) if len(own) > 1 else None
                rows.append({"split_features": tried, "trees": trees, "overall_accuracy": own.mean(), "spread": spread})
        out.write(ACCURACY_CURVE, rows)


class BestSubsets(AnalysisStep):
    """The out-of-bag accuracy of every set of so many features, beside the sets that each importance measure picks."""

    name, table, setting = "best_subsets", BEST_SUBSETS, "best_subsets"

    def needs(self) -> Sequence[Step]:
        return [*super().needs(), *Importance.instances(self.study, self.experiment)]

    def compute(self, db: Database, out: Output) -> None:
        from releve.udfs.out_of_bag import accuracy_curve

        drawn, analysis = self.bootstraps(db), self.experiment.settings.analysis
        wanted, names = analysis.best_subsets, self.experiment.feature_names
        assert wanted is not None
        counts, subsets = drawn.counts(wanted.bootstraps), list(combinations(range(len(names)), wanted.size))
        picked = {
            key: {
                name
                for (name,) in db.sql(f"select feature from importance where {key}_rank <= {wanted.size}").fetchall()
            }
            for key in (_MEASURES if analysis.importance else ())
        }

        def accuracy(job: tuple[str, Sequence[int]]) -> NDArray:
            votes = drawn.votes(job[0], learner(job[0]).with_defaults({}), counts, columns=job[1], threads=1)
            return accuracy_curve(votes, drawn.classes, [wanted.bootstraps])[0]

        rows = []
        for name in dict.fromkeys(wanted.learners):
            scores = np.array(list(in_order(accuracy, [(name, subset) for subset in subsets], self.study.threads)))
            for rank, position in enumerate(np.argsort(-scores, kind="stable"), 1):
                features = [names[column] for column in subsets[position]]
                by = ", ".join(key for key, own in picked.items() if own == set(features)) or None
                rows.append(
                    {
                        "learner": name,
                        "rank": rank,
                        "features": features,
                        "overall_accuracy": scores[position],
                        "picked_by": by,
                    }
                )
        out.write(BEST_SUBSETS, rows)
