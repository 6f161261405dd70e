"""Computing steps in the order of their needs, some at once. A step that fails holds up only what rests on it."""

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import closing, suppress
from functools import cache
from itertools import chain, islice
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal, NamedTuple

from releve.warehouse.errors import StudyError
from releve.warehouse.running.failures import explain, is_expected
from releve.warehouse.running.opening import open_workflow
from releve.warehouse.steps.base import CheckFailedError, Step
from releve.warehouse.workflow import Workflow

_LOST_PROCESS = "A process of the run ended without a word, as when memory runs out. Lower jobs, and run again."


class Outcome(NamedTuple):
    key: str
    result: Literal["computed", "unchanged", "held_up", "failed", "failed_check"]
    seconds: float = 0
    reason: str = ""
    traceback: str = ""
    """Of a failure that is no fault of the study or the disk."""


def execute(
    workflow: Workflow, keys: Sequence[str], jobs: int, on_start: Callable[[Step], object] = id
) -> Iterator[Outcome]:
    """One outcome for each key."""
    waiting = dict.fromkeys(chain.from_iterable(workflow.batches(keys)))
    unfinished = set(waiting)
    with closing(_Workers(workflow, jobs)) as workers:
        while unfinished:
            is_ready = (key for key in waiting if unfinished.isdisjoint(workflow.needs[key]))
            ready = list(islice(is_ready, jobs - len(workers.running)))
            outcomes = []
            for key in ready:
                del waiting[key]
                if outcome := _without_work(workflow, key):
                    outcomes.append(outcome)
                    continue
                on_start(workflow.steps[key])
                if len(ready) == 1 and not workers.running:
                    outcomes.append(_attempt(workflow, key))
                else:
                    workers.start(key)
            for outcome in outcomes or workers.next_outcomes():
                unfinished.remove(outcome.key)
                yield outcome


def _without_work(workflow: Workflow, key: str) -> Outcome | None:
    workflow.stale(workflow.with_all_they_need([key]))
    if not workflow.stale([key]):
        return Outcome(key, "unchanged")
    if workflow.waits_for(key):
        return Outcome(key, "held_up")
    return Outcome(key, "failed", reason=reason) if (reason := workflow.failure(key)) else None


def _attempt(workflow: Workflow, key: str) -> Outcome:
    started = time.monotonic()
    try:
        was_computed = workflow.run(key)
    except CheckFailedError as error:
        return Outcome(key, "failed_check", reason=str(error))
    except Exception as error:
        return Outcome(key, "failed", 0, explain(error), "" if is_expected(error) else traceback.format_exc())
    return Outcome(key, "computed" if was_computed else "unchanged", time.monotonic() - started)


class _Workers:
    """Processes that each open the study themselves, and share only what they publish."""

    def __init__(self, workflow: Workflow, jobs: int) -> None:
        self.running: dict[Future[Outcome], str] = {}
        self._workflow, self._jobs = workflow, jobs
        self._pool: ProcessPoolExecutor | None = None

    def start(self, key: str) -> None:
        if self._pool is None:
            context = get_context("spawn")
            theirs, self._lifeline = context.Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(self._jobs, context, _end_with, (theirs,))
        study = self._workflow.study
        self.running[self._pool.submit(_in_worker, study.root, max(1, study.threads // self._jobs), key)] = key

    def next_outcomes(self) -> list[Outcome]:
        done, _ = wait(self.running, return_when=FIRST_COMPLETED)
        if is_broken := any(isinstance(future.exception(), BrokenExecutor) for future in done):
            done, _ = wait(self.running)
            self.close()
        self._workflow.look_again()
        outcomes = []
        for future in done:
            key = self.running.pop(future)
            if is_broken and future.exception():
                self._workflow.fail(key, _LOST_PROCESS)
                outcomes.append(Outcome(key, "failed", reason=_LOST_PROCESS))
            else:
                outcomes.append(future.result())
        return outcomes

    def close(self) -> None:
        if self._pool:
            if self.running:
                self._lifeline.close()
            self._pool.shutdown()
            self._pool = None


def _end_with(lifeline: Connection) -> None:
    """A worker ends as soon as the run does, even if that was killed."""

    def watch() -> None:
        with suppress(EOFError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


_opened = cache(open_workflow)


def _in_worker(root: Path, threads: int, key: str) -> Outcome:
    try:
        workflow = _opened(root)
    except StudyError as error:
        return Outcome(key, "failed", reason=str(error))
    workflow.study.threads = threads
    return _attempt(workflow, key)
