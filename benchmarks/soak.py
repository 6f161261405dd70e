"""Kill a run, or fill its disk, at every step of publishing and at random moments: `soak.py [--random N] [--bare]`.

After each fault the warehouse must open and hold whole maps of one model, and a rerun must equal a clean run.
"""

import argparse
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from from_tests import faults
from releve.pipeline.cli import app

PUBLISHING = ("os.rename", "os.link")


def kill() -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk() -> None:
    """From now on the system refuses every write past a few bytes of a file, whichever library makes it."""
    room = random.SystemRandom().choice([0, 0, 700, 4_000, 20_000])
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))


def at_step(number: int, fault: Callable[[], None]) -> None:
    left = iter(range(number, -sys.maxsize, -1))
    sys.addaudithook(lambda event, _: event in PUBLISHING and next(left) == 0 and fault())


def after(seconds: float, fault: Callable[[], None]) -> None:
    """Of processor time, so that the moments cover the whole run on a busy machine too."""

    def wait() -> None:
        while time.process_time() < seconds:
            time.sleep(0.002)
        fault()

    threading.Thread(target=wait, daemon=True).start()


def in_a_fork(run: Callable[[Path], object], root: Path, prepare: Callable[[], None] = lambda: None) -> bool:
    """Whether the run succeeded. Forking spares importing and compiling everything again."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    has_failed = True
    try:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        prepare()
        has_failed = bool(run(root))
    finally:
        os._exit(has_failed)


def soak(folder: Path, run: Callable[[Path], object], n_random: int, first: int, every: int) -> bool:
    before, work = faults.two_years(folder / "before"), folder / "work"
    run(before)
    old_maps = faults.maps(before)
    faults.change(before)
    steps, started = [], time.process_time()
    shutil.copytree(before, work)
    sys.addaudithook(lambda event, _: event in PUBLISHING and steps.append(event))
    run(work)
    n_steps, seconds = len(steps), time.process_time() - started
    clean, new_maps = faults.results(work), faults.maps(work)
    plans = [(at_step, number, fault) for fault in (kill, fill_disk) for number in range(first, n_steps, every)]
    plans += [(after, round(random.uniform(0, seconds), 3), (kill, fill_disk)[n % 2]) for n in range(n_random)]
    print(f"A clean run has {n_steps} steps of publishing and takes {seconds:.1f} s. {len(plans)} faults follow.")
    struck = wrong = 0
    for when, moment, fault in plans:
        shutil.rmtree(work)
        shutil.copytree(before, work)
        struck += not in_a_fork(run, work, lambda: when(moment, fault))  # noqa: B023
        faults.tables(work)
        shown = faults.maps(work)
        problems = [] if shown <= old_maps or shown <= new_maps else ["maps of two models"]
        if in_a_fork(run, work):
            found = faults.results(work)
            problems += [name for name in clean.keys() | found.keys() if clean.get(name) != found.get(name)]
        else:
            problems.append("the rerun failed")
        wrong += bool(problems)
        print(f"{fault.__name__} {when.__name__} {moment}: {', '.join(problems) or 'ok'}", flush=True)
    print(f"{len(plans)} faults, of which {struck} made the run fail. Wrong afterwards: {wrong}.")
    return not wrong


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, default=100, help="faults at random moments")
    parser.add_argument("--first", type=int, default=0, help="the first step of publishing to get a fault")
    parser.add_argument("--every", type=int, default=1, help="a fault at every so many steps of publishing")
    parser.add_argument("--bare", action="store_true", help="without Dagster and the report, which is much quicker")
    options = parser.parse_args()
    random.seed(0)

    def run(root: Path) -> object:
        return faults.update(root).failed if options.bare else app(["run", str(root)], standalone_mode=False)

    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not soak(Path(scratch), run, options.random, options.first, options.every))
