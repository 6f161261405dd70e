"""Confusion matrices, and the scores that follow from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from releve.sql import literal, query
from releve.udfs.intervals import clopper_pearson, grouped_interval
from releve.warehouse.errors import listing
from releve.warehouse.steps.base import Database, Step, first_row, register_parents
from releve.warehouse.steps.models import Models
from releve.warehouse.steps.predictions import TEST_LABELS, UNSEEN_GROUPS, Predictions
from releve.warehouse.steps.samples import Samples
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.validation import ACCURACY, ACCURACY_BY_YEAR, CLASS_ACCURACY, CONFUSION, MERGED_ACCURACY


class Confusion(Step):
    """Held-out samples counted by their labelled and predicted class."""

    name, table = "confusion", CONFUSION

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Predictions)]

    def compute(self, db: Database, out: Output) -> None:
        out.write(CONFUSION, db.sql(query("confusion")))


class Accuracy(Step):
    """Held-out accuracy, overall, by class and by year, with intervals from resampling groups."""

    name, table, version = "accuracy", ACCURACY, 2

    def needs(self) -> Sequence[Step]:
        return [
            *map(self.sibling, (Confusion, Predictions, Models)),
            *Samples.instances(self.study, self.experiment),
        ]

    def inputs(self) -> Any:
        return self.study.settings.seed, self.study.settings.parents

    def compute(self, db: Database, out: Output) -> None:
        out.write(ACCURACY_BY_YEAR, db.sql(query("accuracy_by_year")))
        designs = {design for (design,) in db.sql("select distinct design from confusion").fetchall()}
        if not designs:
            out.write(ACCURACY, [])
            out.write(CLASS_ACCURACY, [])
            return
        headline = TEST_LABELS if TEST_LABELS in designs else UNSEEN_GROUPS
        model = self.sibling(Predictions).entry.details["model"]
        is_final = f"model = {literal(model)} and design = {literal(headline)} as is_final"
        for table, intervals, keys in zip(
            (ACCURACY, CLASS_ACCURACY),
            self._intervals(db),
            ("model, design", "model, design, class"),
            strict=True,
        ):
            out.write(
                table, db.sql(query(table.name)).join(db.from_df(intervals), keys, how="left").project(f"*, {is_final}")
            )

        if rejected := db.sql(query("mostly_rejected"), params={"model": model, "design": headline}).fetchall():
            out.entry.notes.append(
                f"In {self.experiment.name}, most test samples of these classes are rejected, so the map, its areas "
                "and its diversity show too little of them: "
                f"{listing((f'{name} ({share:.0%})' for name, share in rejected), 8)}. Add labels of them, or loosen "
                "the rules under [decision]."
            )
        if parents := self.study.settings.parents:
            register_parents(db, parents)
            db.register("merged", db.sql(query("merged_confusion")))
            out.write(MERGED_ACCURACY, db.sql(query("merged_accuracy")).project(f"*, {is_final}"))

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(db, "select design, n, overall_accuracy, kappa, macro_f1 from accuracy where is_final")

    def _intervals(self, db: Database) -> tuple[Any, Any]:
        import pandas as pd

        overall, by_class = [], []
        for (model, design), counts in db.sql(query("group_counts")).df().groupby(["model", "design"]):
            wide = counts.pivot(index="group_id", columns="class", values=["n_correct", "n_predicted", "n_reference"])
            correct, predicted, reference = (wide[name].fillna(0).to_numpy(float) for name in wide.columns.unique(0))
            hits = np.column_stack([correct, correct, correct.sum(axis=1)])
            totals = np.column_stack([predicted, reference, reference.sum(axis=1)])
            limits = {
                "": grouped_interval(hits, totals, self.study.settings.seed),
                "_exact": clopper_pearson(hits.sum(axis=0), totals.sum(axis=0)),
            }
            low, high = limits[""]
            key = {"model": model, "design": design}
            overall.append(
                {
                    **key,
                    "n_groups": len(wide),
                    "overall_accuracy_low": low[-1],
                    "overall_accuracy_high": high[-1],
                }
            )
            columns = {
                f"{side}_accuracy{method}_{end}": np.where(reference.any(axis=0), of_side, np.nan)
                for method, ends in limits.items()
                for end, values in zip(("low", "high"), ends, strict=True)
                for side, of_side in zip(("users", "producers"), values[:-1].reshape(2, -1), strict=True)
            }
            by_class.append(pd.DataFrame({**key, "class": wide["n_correct"].columns, **columns}))
        return pd.DataFrame(overall), pd.concat(by_class)
