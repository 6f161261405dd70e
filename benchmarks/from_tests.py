"""The helpers that the benchmarks share with the tests."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import cookbook
import faults
import studies

__all__ = ["cookbook", "faults", "studies"]
