"""A user's SQL condition on the columns of a label file."""

import re

import duckdb
import numpy as np
import pandas as pd

from releve.warehouse.engine import open_shut_off
from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.tabular import is_missing, parse_dates, parse_numbers

CODE = r"0\d+|\d+[eE]\d+"
DATE = r"\d{1,4}[-./] ?\d{1,2}[-./] ?\d{4}\b|\d{4}[-./]\d{1,2}[-./]\d|\d\d?/\d\d?/\d\d$|.*[A-Za-z]{3}.* \d{4}$"
POSITION = "releve_position"


def meets(table: pd.DataFrame, condition: str, key: str, file: str, day_first: bool | None) -> pd.Series:
    """Whether each row meets the condition of setting `key`. A row with a missing value does not.

    Columns of numbers or dates compare as such, and text whatever its case. A column
    "GPS error" also answers to gps_error.
    """
    aliases = {re.sub(r"\W+", "_", name).strip("_").lower(): name for name in table.columns}
    aliases |= {name.lower(): name for name in table.columns}
    text = condition.lower().replace('""', '"')
    named = {
        alias: table[name]
        for alias, name in aliases.items()
        if alias and re.search(rf"(?<!\w){re.escape(alias)}(?!\w)", text)
    }
    typed = pd.DataFrame({alias: _typed(texts, file, day_first) for alias, texts in named.items()}, table.index)
    typed[POSITION] = np.arange(len(table))
    context = f'{key} = "{condition}" cannot be applied to {file}'
    with open_shut_off() as connection:
        connection.register("labels", typed.reset_index(drop=True))
        connection.execute("set default_collation = 'nocase.nfc'; set lock_configuration = true")
        try:
            # Text that parses both bare and in brackets is a single expression.
            duckdb.SQLExpression(condition)
            sql = f"select (\n{condition}\n) from labels order by {POSITION}"
            # Some table functions, such as those for profiling, write files by other ways than the ones that are shut.
            if '"type":"TABLE_FUNCTION"' in connection.execute("select json_serialize_sql(?)", [sql]).fetchall()[0][0]:
                raise StudyError(f"{context}: it calls a table function, and may only use the file's own columns.")
            result = connection.sql(sql)
            if list(map(str, result.types)) != ["BOOLEAN"]:
                raise StudyError(f'{context}: it is not true or false. Write a test, such as "cover >= 75".')
            answers = result.df().iloc[:, 0]
        except duckdb.Error as error:
            cause = str(error).splitlines()[0]
            texts = [column for alias, column in named.items() if typed[alias].dtype == "str"]
            raise StudyError(f"{context}.\n{cause}\n{_advice(cause, texts, list(table.columns))}") from error
    if len(answers) != len(table):
        raise StudyError(f"{context}: it must give one answer for each label.")
    return pd.Series(answers.fillna(False).to_numpy(bool), index=table.index)


def _typed(texts: pd.Series, file: str, day_first: bool | None) -> pd.Series:
    filled = texts[~is_missing(texts)]
    if len(filled) and filled.str.lower().isin(["true", "false"]).all():
        return texts.str.lower().map({"true": True, "false": False}).astype("boolean")
    try:
        if len(filled) and filled.str.match(DATE).all():
            return parse_dates(texts, file, day_first).dt.normalize()
    except StudyError:
        # As text, dates would compare in the wrong order without a word.
        if not filled.str.contains("[A-Za-z]{3}").all():
            raise
    try:
        if len(filled) and not filled.str.fullmatch(CODE).any():
            return parse_numbers(texts, file).convert_dtypes()
    except StudyError:
        pass
    return texts.mask(texts == "")


def _advice(cause: str, text_columns: list[pd.Series], columns: list[str]) -> str:
    if "VARCHAR" in cause or "convert string" in cause:
        for texts in text_columns:
            try:
                parse_numbers(texts, "the file")
            except StudyError as error:
                return f'"{texts.name}" is compared as text, with values in single quotes, because in {error}'
    unknown = cause.split('"')[1] if "Referenced column" in cause else ""
    return (
        f"Write one condition, with text in 'single quotes' and column names in \"double quotes\"."
        f"{did_you_mean(unknown, columns)} The columns are {listing(columns, 40)}."
    )
