"""The habitat study's three tuning grids, on simulated rows, against refitting every setting.

The paper's size is --halves 30 --tree-share 1, which takes the peers hours.
"""

import argparse
import sys
from dataclasses import replace

import numpy as np
from joblib import parallel_config
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from releve.udfs.learners import learner
from releve.udfs.learners.base import TrainingSet
from releve.udfs.tuning import search
from timing import report, timed

GRIDS = {
    "svm": {
        "c": [0.1, 0.5, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15],
        "gamma": [0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.09, 0.1, 0.2, 0.5, 1],
    },
    "forest": {"min_node_size": [1, 2, 3, 4, 5], "trees": [250, 500, 750, 1000, 1500, 2000, 2500]},
    "c50": {"min_cases": [1, 2, 3, 4, 5, 6, 7, 8], "trials": [1, 2, 5, 10, 15, 20, 25, 30, 35, 40, 50]},
}
# Of mean accuracy. A tree that is cut short draws other random numbers than one that was stopped early.
TOLERANCES = {"svm": 0.005, "forest": 0.04, "c50": 0}
TARGET = 5


def simulated(n_rows: int) -> TrainingSet:
    features, classes = make_classification(
        n_rows, 21, n_informative=12, n_classes=18, n_clusters_per_class=1, class_sep=1.8, random_state=0
    )
    return TrainingSet(features.astype(np.float32), classes)


def refit(name: str, training: TrainingSet, halves: list, grid: dict, threads: int) -> list[float]:
    """The mean accuracy of each setting, in the order of ParameterGrid."""
    if name == "c50":
        # scikit-learn has no C5.0, so the peer is our own learner, fitted once for each setting.
        def accuracy(setting: dict, train: np.ndarray, test: np.ndarray) -> float:
            half = replace(training, features=training.features[train], classes=training.classes[train])
            model = learner(name).fit(half, setting, 0, threads)
            return np.mean(model.classify(training.features[test])[0] == training.classes[test])

        return [np.mean([accuracy(setting, *half) for half in halves]) for setting in ParameterGrid(grid)]
    if name == "svm":
        estimator = make_pipeline(StandardScaler(), SVC())
        peer_grid = {"svc__C": grid["c"], "svc__gamma": grid["gamma"]}
    else:
        estimator = RandomForestClassifier(random_state=0)
        peer_grid = {"min_samples_split": np.add(grid["min_node_size"], 1), "n_estimators": grid["trees"]}
    # Threads, since the CPU time of other processes would not be counted.
    with parallel_config("threading"):
        peer = GridSearchCV(estimator, peer_grid, cv=halves, refit=False, n_jobs=threads)
        return peer.fit(training.features, training.classes).cv_results_["mean_test_score"]


def compare(name: str, training: TrainingSet, halves: list, grid: dict, threads: int) -> bool:
    warm_up = {key: values[:1] for key, values in grid.items()}
    search(learner(name), training, halves[:1], warm_up, None, 0, threads)
    our_seconds, found = timed(lambda: search(learner(name), training, halves, grid, None, 0, threads))
    peer_seconds, expected = timed(lambda: refit(name, training, halves, grid, threads))
    ours = [
        np.mean([score.overall_accuracy for score in found.scores if score.setting == setting])
        for setting in ParameterGrid(grid)
    ]
    # C5.0 has no target against itself: its grid asks for only 4.7 times the trees of its largest model.
    peer, target = ("one fit per setting", None) if name == "c50" else ("GridSearchCV", TARGET)
    is_fast = report(f"{name}, {len(ours)} settings", peer, peer_seconds, our_seconds, target)
    difference = np.abs(np.subtract(ours, expected)).max()
    agrees = difference <= TOLERANCES[name]
    print(f"  best {found.best}; accuracies differ by at most {difference:.4f}{'' if agrees else ': TOO MUCH'}")
    return is_fast and agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000)
    parser.add_argument("--halves", type=int, default=1)
    parser.add_argument("--tree-share", type=float, default=0.1, help="scales the forest grid's tree counts")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--learners", nargs="+", choices=GRIDS, default=list(GRIDS))
    options = parser.parse_args()

    training = simulated(options.rows)
    splitter = StratifiedShuffleSplit(options.halves, test_size=0.5, random_state=0)
    halves = list(splitter.split(training.features, training.classes))
    trees = [max(1, round(count * options.tree_share)) for count in GRIDS["forest"]["trees"]]
    grids = GRIDS | {"forest": GRIDS["forest"] | {"trees": trees}}
    with threadpool_limits(1, "blas"):
        passes = [compare(name, training, halves, grids[name], options.threads) for name in options.learners]
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
