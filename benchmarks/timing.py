"""Timing and reporting that the benchmarks share. Only a ratio from one run means anything."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")
RELEVE = Path(sys.executable).with_name("releve")


def timed(job: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The job's least CPU time, in seconds, and its result. Repeat it to leave out warming up."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = job()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def report(job: str, peer: str, peer_seconds: float, our_seconds: float, target: float | None = None) -> bool:
    """Prints how many times faster than the peer we were. False if that misses the target."""
    ratio = peer_seconds / our_seconds
    is_met = target is None or ratio >= target
    verdict = "" if target is None else f" (target {target:g}×: {'met' if is_met else 'MISSED'})"
    print(f"{job}: {peer} {peer_seconds:.3g} s, Relevé {our_seconds:.3g} s, {ratio:.1f}×{verdict}", flush=True)
    return is_met


def in_a_process(*command: object) -> tuple[float, float]:
    """Wall-clock seconds and peak memory in MB of a command, start-up included."""
    # A process inherits its parent's peak, so a small one stands between this one and the command.
    measured = subprocess.run([sys.executable, __file__, *map(str, command)], capture_output=True, text=True)
    if measured.returncode:
        sys.exit(f"{command} failed:\n{measured.stderr}")
    seconds, megabytes = map(float, measured.stdout.split())
    return seconds, megabytes


if __name__ == "__main__":
    started = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(time.perf_counter() - started, peak)
