"""Computing tiles on a Dask cluster. Each worker opens the study on shared storage, and only tiles' rows travel."""

import logging
import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from releve.warehouse.errors import StudyError
from releve.warehouse.grid import Window
from releve.warehouse.parallel import in_order_on
from releve.warehouse.settings.compute import LOCAL_CLUSTER
from releve.warehouse.study import Study

if TYPE_CHECKING:
    import pyarrow as pa
    from distributed import Client

CLUSTER_VARIABLE = "RELEVE_CLUSTER"
_PATIENCE_S = 60
_opening = threading.Lock()


def chosen_cluster(study: Study) -> str | None:
    """A scheduler can run any code in its clients, so a study file alone never leads to one."""
    named, trusted = study.settings.compute.cluster, os.environ.get(CLUSTER_VARIABLE)
    if named not in (None, LOCAL_CLUSTER, trusted):
        raise StudyError(
            f'study.toml has cluster = "{named}". A scheduler can run any code on this machine, so nothing was sent '
            f"to it. If it is yours, set {CLUSTER_VARIABLE}={named} in the environment. Otherwise remove the line."
        )
    if (named or trusted) and not find_spec("distributed"):
        raise StudyError('A cluster needs Dask. In Relevé\'s folder, run: pip install ".[cluster]"')
    return named or trusted or None


def rows_from_cluster(
    address: str, step: Any, fingerprint: str, tiles: Sequence[Window], keeping: Callable[..., "pa.RecordBatch"]
) -> Generator["pa.RecordBatch"]:
    """In the tiles' order. Dask gives the tiles of a lost worker to another."""
    rows_of = partial(_rows_in_worker, step.study.root, step.key, fingerprint)
    with _client(address, step.study.threads) as client:
        ahead = 4 * sum(client.nthreads().values())
        with client.get_executor(pure=False) as pool:
            yield from in_order_on(pool, partial(keeping, rows_of), tiles, ahead)


@contextmanager
def _client(address: str, threads: int) -> Iterator["Client"]:
    from distributed import Client

    try:
        client = Client(_local_cluster(threads) if address == LOCAL_CLUSTER else address, set_as_default=False)
    except OSError as error:
        raise StudyError(f"The cluster at {address} does not answer ({error}). Start its scheduler.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_S)
        except TimeoutError:
            raise StudyError(f"The cluster at {address} has had no worker for {_PATIENCE_S} s. Start one.") from None
        yield client


@cache
def _local_cluster(workers: int) -> Any:
    """It serves all maps of a run, and Dask closes it when the process ends."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        silence_logs=logging.CRITICAL,
    )


def _rows_in_worker(root: Path, key: str, fingerprint: str, tile: Window) -> "pa.RecordBatch":
    with _opening:
        work, _kept_open = _work_in_worker(root, key, fingerprint)
    return work.rows_of(tile)


@lru_cache(maxsize=4)
def _work_in_worker(root: Path, key: str, fingerprint: str) -> tuple[Any, ExitStack]:
    """Its files close once it has left the cache and no tile uses it."""
    from releve.warehouse.running.opening import open_workflow

    if not root.is_dir():
        raise StudyError(f"A worker of the cluster cannot see {root}. Mount the study at that path on every worker.")
    workflow = open_workflow(root)
    workflow.study.threads = 1
    step: Any = workflow.steps.get(key)
    if step is None or step.fingerprint() != fingerprint:
        raise StudyError(
            f"A worker of the cluster finds other inputs for {key} than this run did. The study has changed since, "
            "or the worker has other files or another version of Relevé. Put that right, and run again."
        )
    stack = ExitStack()
    return stack.enter_context(step.tile_work()), stack
