"""The habitat recipe at the paper's size, on the simulated country: 950,000 pixels, nine models, five mapped years."""

import argparse
import sys
import tempfile
from pathlib import Path

from releve.warehouse import connect
from releve.warehouse.demo.study import write_demo
from timing import MOST_MEGABYTES, RELEVE, in_a_process


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1450)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        write_demo(root, "habitats", parser.parse_args().size)
        settings = (root / "study.toml").read_text(encoding="utf-8")
        (root / "study.toml").write_text(settings.replace("map_years = [2010, 2019]", ""), encoding="utf-8")
        seconds, peak, _ = in_a_process(RELEVE, "run", root)
        years, cells = (
            connect(root)
            .raw_sql(
                "select count(distinct year), sum(n_cells) // count(distinct year) from class_areas where "
                "status != 'masked'"
            )
            .fetchone()
        )
    print(
        f"{cells:,} unmasked pixels in each of {years} years, with validation: {seconds:.0f} s, peak memory "
        f"{peak:.0f} MB"
    )
    return 0 if peak <= MOST_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
