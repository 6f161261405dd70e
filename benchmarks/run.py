"""Every job beside its peers, one after another. Exits with 1 if an answer differs or a target is missed."""

import argparse
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time

from timing import HERE

WITHOUT_AVX512 = "scoring_avx2"
JOBS = ("scoring", WITHOUT_AVX512, "tuning", "texture", "objects", "loading", "files_to_map", "scaling", "interfaces")
JOBS += ("recipes", "commands", "linear", "sampling", "cover")
ONLY_WHEN_NAMED = "habitats drone_survey spectra cubes patches default_model orchestration daemon soak 'export STUDY'"
# oneDAL's own kernels have no such switch, so that peer keeps whatever the processor offers.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def passes(job: str) -> bool:
    if job != WITHOUT_AVX512:
        name, *arguments = shlex.split(job)
        return not subprocess.call([sys.executable, HERE / f"{name}.py", *arguments])
    if platform.machine().lower() not in ("x86_64", "amd64"):
        print("Skipped: this processor has no AVX to switch off.")
        return True
    with tempfile.TemporaryDirectory() as kernels:
        command = [sys.executable, HERE / "scoring.py", "--fastest-peers"]
        return not subprocess.call(command, env=os.environ | AVX2 | {"NUMBA_CACHE_DIR": kernels})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS, help=f"by default {' '.join(JOBS)}; also {ONLY_WHEN_NAMED}")
    verdicts = {}
    for job in parser.parse_args().jobs:
        print(f"\n== {job}", flush=True)
        start = time.perf_counter()
        verdicts[job] = passes(job), time.perf_counter() - start
    print()
    for job, (is_met, seconds) in verdicts.items():
        print(f"{job}: {'passed' if is_met else 'FAILED'} in {seconds:.0f} s")
    sys.exit(not all(is_met for is_met, _ in verdicts.values()))
