"""Columns that labels take from a second table."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.labels.classes import label_keys, unify, unlabelled_keys
from releve.warehouse.labels.shapes import read_rows
from releve.warehouse.settings.labels import JoinSettings, LabelSettings
from releve.warehouse.tabular import find_column, match_column


def join_table(
    table: pd.DataFrame, source: LabelSettings, join: JoinSettings, names: Mapping[str, str], root: Path
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`table` with the second table's columns, and the `step` and `reason` for rows that it gives no class.

    Of rows that repeat a key, the first with a class counts. Where both files have a column, the labels'
    own is kept, unless it is the class.
    """
    other = read_rows(join, root)
    ids = table[find_column(table.columns, join.on, source.path)]
    other_ids = other.pop(find_column(other.columns, join.table_on or join.on, join.path))
    keys, other_keys = label_keys(ids), label_keys(other_ids)
    is_found = keys.isin(other_keys) & (keys != "")
    if not is_found.any():
        raise StudyError(
            f'No "{ids.name}" of {source.path} ({listing(ids.unique(), 3)}) is in {join.path} '
            f"({listing(other_ids.unique(), 3)}). Check on and table_on under [labels.join]."
        )
    other = other.set_axis(other_keys).loc[lambda rows: rows.index != ""]
    problems = pd.DataFrame({"step": None, "reason": None}, index=table.index, dtype="str")
    if class_column := match_column(other.columns, source.class_column) if source.class_column else None:
        if own := match_column(table.columns, class_column):
            table = table.drop(columns=own)
        labelled = other[~label_keys(other[class_column]).isin(unlabelled_keys(source))]
        other = pd.concat([labelled, other])
        classes = unify(labelled[class_column], names).rename("class").rename_axis("key")
        classes = classes.reset_index().drop_duplicates().loc[lambda rows: rows.duplicated("key", keep=False)]
        rivals = keys.map(classes.groupby("key")["class"].agg(listing)).astype("str")
        subject = f'Its {ids.name} "' + ids + '" '
        problems.loc[~is_found, "step"] = "no_class"
        problems.loc[~is_found, "reason"] = subject + f"is not in {join.path}."
        problems.loc[rivals.notna(), "step"] = "class_conflict"
        problems.loc[rivals.notna(), "reason"] = subject + f"has several classes in {join.path}: " + rivals + "."
    new = [name for name in other.columns if not match_column(table.columns, name)]
    added = other.loc[~other.index.duplicated(), new].reindex(keys, fill_value="").set_axis(table.index)
    return table.join(added), problems.dropna()
