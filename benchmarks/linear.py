"""CPU time of the penalised linear learners and of SFFS, on simulated collinear spectra of ten classes."""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

from releve.udfs.learners import learner
from releve.udfs.learners.base import TrainingSet
from releve.udfs.sffs import sffs

COSTS = [0.01, 0.1, 1, 5, 10, 50, 100, 500, 1_000, 5_000, 10_000]


def spectra(n_rows: int, n_bands: int) -> TrainingSet:
    random = np.random.default_rng(0)
    classes = np.arange(n_rows) % 10
    shapes = np.cos(np.outer(np.arange(25), np.linspace(0, np.pi, n_bands))) * 0.7 ** np.arange(25)[:, None]
    causes = 0.6 * random.normal(size=(10, 25))[classes] + random.normal(size=(n_rows, 25))
    return TrainingSet((causes @ shapes + random.normal(0, 0.01, (n_rows, n_bands))).astype(np.float32), classes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000)
    parser.add_argument("--bands", type=int, default=40)
    options = parser.parse_args()
    training = spectra(options.rows, options.bands)
    start = time.process_time()
    sffs(training.features, training.classes, np.arange(options.rows) % 200, 6, 0, 1)
    print(f"sffs: {time.process_time() - start:.3f} s")
    for name in ("logistic_l1", "logistic_l2", "linear_svm"):
        learner(name).fit(spectra(50, 5), {}, 0, 1)
        for costs in ([1], COSTS):
            start = time.process_time()
            learner(name).predict_grid(training, training.features, [{"c": c} for c in costs], 0, 1)
            print(f"{name}, {len(costs)} values of c: {time.process_time() - start:.3f} s", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
