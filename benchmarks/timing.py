"""Timing and reporting that the benchmarks share. Only a ratio from one run means anything."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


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
