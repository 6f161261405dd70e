"""The simulated table on which R's forests and LDA were run, and their results."""

import numpy as np
import pandas as pd

from releve.udfs.learners.base import TrainingSet


def r_result(shared, name):
    return pd.read_csv(shared / "reference" / "stats" / f"{name}.csv")


def r_training(shared):
    table = r_result(shared, "table")
    return TrainingSet(table.drop(columns="class").to_numpy(np.float32), table["class"].factorize(sort=True)[0])
