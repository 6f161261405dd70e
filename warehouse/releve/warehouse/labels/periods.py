"""When each label holds."""

import pandas as pd

from releve.warehouse.settings.labels import LabelSettings
from releve.warehouse.tabular import find_column, is_missing, parse_dates, refuse_first

YEAR = r"(?:18|19|20|21)\d\d(?:[.,]0+)?"


def read_periods(table: pd.DataFrame, source: LabelSettings) -> pd.DataFrame:
    """`date_from`, `date_to` and `year` of each row. A single date fills both ends."""

    def texts_of(name: str | None) -> pd.Series:
        if name is None:
            return pd.Series("", index=table.index, dtype="str")
        return table[find_column(table.columns, name, source.path)]

    starts, ends, years = map(texts_of, (source.date_column, source.end_date_column, source.year_column))
    refuse_first(starts, starts.str.fullmatch(YEAR), source.path, "is a year. Name it as year_column.")
    # Read as one column, since either may hold the date that shows whether days come first.
    both = pd.concat([starts, ends]).rename(None if source.end_date_column else starts.name)
    dates = parse_dates(both, source.path, source.day_first).dt.normalize()
    first, last = dates.iloc[: len(table)], dates.iloc[len(table) :]
    refuse_first(ends, last < first, source.path, "is before the start of its period. Correct one of the two.")
    is_year = years.str.fullmatch(YEAR)
    refuse_first(years, ~is_year & ~is_missing(years), source.path, "is not a year. Write one such as 2021.")
    return pd.DataFrame(
        {
            "date_from": first.fillna(last),
            "date_to": last.fillna(first),
            "year": years.str[:4].where(is_year).astype("float64").astype("Int64"),
        }
    )


def lies_within(periods: pd.DataFrame, first: pd.Timestamp, last: pd.Timestamp) -> pd.Series:
    """Whether the middle of each period, else its year, is in the range. Undated labels are not."""
    middle = (periods["date_from"] + (periods["date_to"] - periods["date_from"]) / 2).dt.normalize()
    by_year = periods["year"].between(first.year, last.year).fillna(False).astype(bool)
    return middle.between(first, last) | (middle.isna() & by_year)
