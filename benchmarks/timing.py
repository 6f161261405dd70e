"""Timing and reporting that the benchmarks share. Only a ratio from one run means anything."""

import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")
RELEVE = Path(sys.executable).with_name("releve")
HERE = Path(__file__).parent
MOST_MEGABYTES = 2000


class Cost(NamedTuple):
    seconds: float
    """By the clock."""
    megabytes: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s ({self.cpu_seconds:.3g} s of CPU), {self.megabytes:,.0f} MB"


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
    verdict = "" if target is None else _verdict(f"{target:g}×", is_met)
    print(f"{job}: {peer} {peer_seconds:.3g} s, Relevé {our_seconds:.3g} s, {ratio:.1f}×{verdict}", flush=True)
    return is_met


def at_most(what: str, ratio: float, limit: float) -> bool:
    """As `report`, for a ratio that should stay low."""
    print(f"{what}: {ratio:.2f}×{_verdict(f'at most {limit:g}×', ratio <= limit)}", flush=True)
    return ratio <= limit


def slowest(seconds: dict[str, float]) -> str:
    return ", ".join(f"{name} {seconds[name]:.3g}" for name in sorted(seconds, key=seconds.get, reverse=True)[:6])


def scales(small: Cost, large: Cost, times: float) -> bool:
    """Whether a job `times` as large takes no more than its share of time, and both fit in memory."""
    fits = at_most("  Peak memory against 2 GB", max(small.megabytes, large.megabytes) / MOST_MEGABYTES, 1)
    return at_most("  Growth in CPU time", large.cpu_seconds / small.cpu_seconds, 1.1 * times) and fits


def _verdict(target: str, is_met: bool) -> str:
    return f" (target {target}: {'met' if is_met else 'MISSED'})"


def is_installed(peer: str, is_found: object, remedy: str = "`make benchmarks` installs it.") -> bool:
    if not is_found:
        print(f"Skipped: {peer} is not installed. {remedy}", flush=True)
    return bool(is_found)


def has_orfeo() -> bool:
    return is_installed("Orfeo ToolBox", shutil.which("otbcli"), "On Debian: apt-get install otb-bin libotb-apps")


def in_a_process(*command: object) -> Cost:
    """Start-up included."""
    # A process inherits its parent's peak, so a small one stands between this one and the command.
    measured = subprocess.run([sys.executable, __file__, *map(str, command)], capture_output=True, text=True)
    if measured.returncode:
        sys.exit(f"{command} failed:\n{measured.stderr}")
    return Cost(*map(float, measured.stdout.split()))


if __name__ == "__main__":
    started = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(time.perf_counter() - started, peak, used.ru_utime + used.ru_stime)
