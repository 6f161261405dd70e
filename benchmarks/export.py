"""Time, memory and the report's size for a whole export of a built study: python benchmarks/export.py STUDY

`releve demo STUDY --recipe texture --size 16800` builds a map of 282 million cells.
"""

import sys
from pathlib import Path

from releve.warehouse.export.folder import REPORT, export
from releve.warehouse.study import Study
from timing import RELEVE, in_a_process, timed

MOST_MEGABYTES = 25


def remove_exports(root: Path) -> None:
    for path in export(Study(root)):
        (root / path).unlink()


if __name__ == "__main__":
    root = Path(sys.argv[1])
    remove_exports(root)
    seconds, files = timed(lambda: export(Study(root)))
    print(f"{len(files)} files, with libraries loaded as at the end of a run: {seconds:.2f} s of CPU")
    print(f"Nothing changed: {timed(lambda: export(Study(root)))[0]:.3f} s of CPU")
    remove_exports(root)
    print("releve export: {:.1f} s, peak memory {:.0f} MB".format(*in_a_process(RELEVE, "export", root)))
    megabytes = (root / REPORT).stat().st_size / 1e6
    print(f"Report: {megabytes:.1f} MB (target under {MOST_MEGABYTES})")
    sys.exit(megabytes >= MOST_MEGABYTES)
