"""Statistics of the cells in each object."""

from collections.abc import Sequence

_AGGREGATES = {"mean": "avg({})", "median": "median({})", "spread": "stddev_pop({})", "count": "sum(stands_for)"}


def object_query(summaries: Sequence[tuple[int, str]], brightness: int | None) -> str:
    """One row per `unit` of the table `observed`, with a column for each pair of feature and statistic.

    Features are the columns f0, f1 and so on. Given one as `brightness`, only an object's sunlit cells count: those
    that are at least as bright as its mean.
    """
    cells = "observed"
    if brightness is not None:
        means = f"select unit, avg(f{brightness}) as typical from observed group by unit"
        cells += f" inner join ({means}) using (unit) where coalesce(f{brightness} >= typical, typical is null)"
    columns = [f"{_AGGREGATES[statistic].format(f'f{feature}')}::float" for feature, statistic in summaries]
    return (
        f"select unit, {', '.join(f'{column} as s{n}' for n, column in enumerate(columns))} from {cells} group by unit"
    )
