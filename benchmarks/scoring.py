"""`fast_predictor` against each library's own `predict` and the fastest peer, on simulated rows and one thread.

    python benchmarks/scoring.py [JOB ... | --fastest-peers]

Exits with 1 if any answer differs or a target is missed.
"""

import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from releve.udfs import fast_predictor
from timing import is_installed, report, timed

Predict = Callable[[NDArray], NDArray]


def onedal(estimator: Any, features: NDArray, classes: NDArray) -> Predict:
    import daal4py
    import sklearnex.ensemble
    import sklearnex.svm

    daal4py.daalinit(1)
    if isinstance(estimator, SVC):
        return sklearnex.svm.SVC(n_jobs=1).fit(features, classes).predict
    return sklearnex.ensemble.RandomForestClassifier(estimator.n_estimators, n_jobs=1).fit(features, classes).predict


def tl2cgen(estimator: Any, *_: NDArray) -> Predict:
    """The half minute of compiling is not counted."""
    import tl2cgen
    import treelite

    with tempfile.TemporaryDirectory() as folder:
        model, library = treelite.frontend.from_lightgbm(estimator.booster_), f"{folder}/model.so"
        tl2cgen.export_lib(model, "gcc", library, params={"parallel_comp": 8, "quantize": 1})
        compiled = tl2cgen.Predictor(library, nthread=1)
    return lambda rows: compiled.predict(tl2cgen.DMatrix(rows.astype(float))).reshape(len(rows), -1).argmax(axis=1)


class Peer(NamedTuple):
    name: str
    module: str
    prepare: Callable[[Any, NDArray, NDArray], Predict]
    least_agreement: float


FASTEST = {
    # oneDAL fits its own model, so doubtful rows can differ: in a forest, as many as between two seeds.
    "forest": Peer("oneDAL", "sklearnex", onedal, 0.85),
    "svm": Peer("oneDAL", "sklearnex", onedal, 0.99),
    "lightgbm": Peer("TL2cgen", "tl2cgen", tl2cgen, 1),
}


class Job(NamedTuple):
    estimator: Any
    target: float | None = None
    training_rows: int = 4_000
    features: int = 21
    classes: int = 16
    missing: float = 0
    rows: int = 32_768


JOBS = {
    "forest": Job(RandomForestClassifier(500), target=10),
    "lightgbm": Job(LGBMClassifier(n_estimators=100, n_jobs=1, verbose=-1), target=8),
    "svm": Job(SVC(), target=25, training_rows=3_150),
    "forest-small": Job(RandomForestClassifier(200), training_rows=300, features=10, classes=4),
    "forest-deep": Job(RandomForestClassifier(10), training_rows=100_000),
    "forest-wide": Job(RandomForestClassifier(200), training_rows=600, features=2_000, classes=5, rows=8_192),
    "forest-250-classes": Job(RandomForestClassifier(20), classes=250),
    "forest-impure": Job(RandomForestClassifier(100, min_samples_leaf=5)),
    "forest-gaps": Job(RandomForestClassifier(100), missing=0.2),
    "forest-2048-rows": Job(RandomForestClassifier(200), rows=2_048),
    "forest-one-row": Job(RandomForestClassifier(200), rows=1),
    "extra-trees": Job(ExtraTreesClassifier(100)),
    "lightgbm-binary": Job(
        LGBMClassifier(n_estimators=200, num_leaves=127, n_jobs=1, verbose=-1),
        training_rows=20_000,
        classes=2,
    ),
}


def simulated(job: Job) -> tuple[NDArray, NDArray]:
    """Gaussian classes that overlap about as much whatever the number of features."""
    random = np.random.default_rng(0)
    centres = random.normal(scale=1.5 / job.features**0.25, size=(job.classes, job.features))
    classes = random.integers(job.classes, size=job.training_rows + job.rows)
    features = random.normal(centres[classes]).astype(np.float32)
    features[random.random(features.shape) < job.missing] = np.nan
    return features, classes


def run(name: str, job: Job) -> bool:
    features, classes = simulated(job)
    estimator = job.estimator.set_params(random_state=0)
    training = features[: job.training_rows], classes[: job.training_rows]
    estimator.fit(*training)
    rows = features[job.training_rows :]
    fast = fast_predictor(estimator, threads=1)
    peer_seconds, expected = timed(lambda: estimator.predict(rows), repeats=2)
    our_seconds, predicted = timed(lambda: fast.predict(rows), repeats=3)
    if differing := np.count_nonzero(predicted != expected):
        print(f"{name}: {differing:,} of {job.rows:,} answers DIFFER")
    size = f", {len(estimator.support_):,} support vectors" if isinstance(estimator, SVC) else ""
    title = f"{name} ({job.rows:,} rows{size})"
    is_met = report(title, type(estimator).__name__, peer_seconds, our_seconds, job.target) and not differing
    if (peer := FASTEST.get(name)) and is_installed(peer.name, find_spec(peer.module)):
        predict = peer.prepare(estimator, *training)
        peer_seconds, theirs = timed(lambda: predict(rows), repeats=2)
        agreement = np.mean(theirs == predicted)
        is_met &= report(f"  {agreement:.1%} the same", peer.name, peer_seconds, our_seconds, 2)
        is_met &= bool(agreement >= peer.least_agreement)
    return is_met


if __name__ == "__main__":
    names = sys.argv[1:] or list(JOBS)
    if names == ["--fastest-peers"]:
        jobs = {name: JOBS[name]._replace(target=None) for name in FASTEST}
    elif set(names) <= set(JOBS):
        jobs = {name: JOBS[name] for name in names}
    else:
        sys.exit(f"The jobs are: {', '.join(JOBS)}.")
    with threadpool_limits(1):
        passed = [run(name, job) for name, job in jobs.items()]
    sys.exit(not all(passed))
