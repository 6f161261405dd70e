import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from releve.warehouse.errors import StudyError
from releve.warehouse.tabular import find_column, parse_dates, parse_numbers, read_table


def table_of(tmp_path, text, saved_as="utf-8", **options):
    path = tmp_path / "plots.csv"
    path.write_bytes(text.encode(saved_as))
    return read_table(path, **options)


def column(*values):
    return pd.Series(values, index=range(2, len(values) + 2), name="value", dtype="str")


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('x,y,class\n"1,5",2,91E0\n3,4,Hêtre\n', [2, 3]),
        ("\ufeffx;y;class\r\n1,5;2;91E0\r\n3;4;Hêtre", [2, 3]),
        ("x\ty\tclass\t\n1,5\t2\t91E0\t\n3\t4\tHêtre\t\n", [2, 3]),
        ("Plots, June;;\n\n x ; y ;class\n1,5; 2 ;91E0\n;;\n3;4;Hêtre\u00a0\n\n", [4, 6]),
        ("sep=;\nx;y;class\n1,5;2;91E0\nx;y;class\n3;4;Hêtre\n", [3, 5]),
    ],
)
def test_layouts_give_the_same_cells_with_their_own_line_numbers(tmp_path, text, lines):
    table = table_of(tmp_path, text)
    assert table.to_dict("list") == {"x": ["1,5", "3"], "y": ["2", "4"], "class": ["91E0", "Hêtre"]}
    assert list(table.index) == lines


@pytest.mark.parametrize("header", ["", "date\n"])
def test_a_list_of_dates_keeps_its_first_date(tmp_path, header):
    table = table_of(tmp_path, header + "2007-09-14\n2007-09-30\n")
    assert table.iloc[:, 0].tolist() == ["2007-09-14", "2007-09-30"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,class\n1,2,a\n1,2,a\n1,5,2,b\n", "line 4 has 4 values, but the header has 3"),
        ('x,y,class\n1,2,"a\n3,4,b\n', "line 2 has a quotation mark"),
        ("x,class,class\n1,a,b\n", 'several columns called "class"'),
        ("\n\n", "is empty"),
    ],
)
def test_broken_tables_name_the_cause(tmp_path, text, message):
    with pytest.raises(StudyError, match=message):
        table_of(tmp_path, text)


def test_another_encoding_must_be_named(tmp_path):
    with pytest.raises(StudyError, match='encoding = "cp1252"'):
        table_of(tmp_path, "class\nHêtre\n", "cp1252")
    assert table_of(tmp_path, "class\nHêtre\n", "cp1252", encoding="cp1252")["class"].tolist() == ["Hêtre"]


def test_workbook_cells_become_text_and_sheets_are_chosen(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Survey"], [], [None, "class", "x", "date"], [None, 3, 1.5, datetime.date(2021, 2, 1)]):
        book.active.append(row)
    book.create_sheet("Empty")
    book.save(tmp_path / "plots.xlsx")
    expected = {4: {"class": "3", "x": "1.5", "date": "2021-02-01"}}
    assert read_table(tmp_path / "plots.xlsx").to_dict("index") == expected
    book.create_sheet("Notes").append(["by Ana"])
    book.save(tmp_path / "plots.xlsx")
    with pytest.raises(StudyError, match="several worksheets: Sheet, Notes"):
        read_table(tmp_path / "plots.xlsx")
    assert read_table(tmp_path / "plots.xlsx", "sheet").to_dict("index") == expected


def test_a_cell_merged_downwards_fills_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Survey"], [], ["plot", "class"], ["A", "oak"], [None, "ash"], [None, "elm"]):
        book.active.append(row)
    for cells in ("A1:B2", "A4:A5"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "plots.xlsx")
    assert read_table(tmp_path / "plots.xlsx")["plot"].tolist() == ["A", "A", ""]


def test_columns_match_in_any_case_and_a_wrong_one_gets_a_suggestion():
    columns = ["Plot ID", "Lat (°N)", "species"]
    assert [find_column(columns, name, "f") for name in ("plot_id", "lat", "SPECIES")] == columns
    with pytest.raises(StudyError, match=r'Did you mean "species"\? Its columns are Plot ID'):
        find_column(columns, "specie", "f")


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,5", "−2,125", "NA", ""], [1.5, -2.125, np.nan, np.nan]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2,000", "1e3"], [1234.5, 2000, 1000]),
        (["5 773 731,8", "340'912", "75 %"], [5773731.8, 340912, 75]),
        (["1.234", "2"], [1.234, 2]),
        ([], []),
    ],
)
def test_numbers(texts, numbers):
    np.testing.assert_array_equal(parse_numbers(column(*texts), "f"), numbers)


@pytest.mark.parametrize(("text", "message"), [("1,234", "thousands"), ("12 m", "not a number")])
def test_doubtful_numbers_name_line_and_value(text, message):
    with pytest.raises(StudyError, match=f'f.csv, line 3: "{text}" in column "value" .*{message}'):
        parse_numbers(column("7", text), "f.csv")


SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y"]


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(date=st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1)))
def test_dates_in_any_spelling(spelling, date):
    dates = [date, datetime.date(2021, 6, 30)]
    parsed = parse_dates(column(*(day.strftime(spelling) for day in dates), "NA"), "f")
    assert parsed.dt.date.tolist() == [*dates, pd.NaT]


def test_a_time_keeps_its_own_clock():
    assert parse_dates(column("2021-06-30T23:30:00-05:00"), "f").iloc[0] == pd.Timestamp("2021-06-30 23:30")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/02/2024"], "could be day or month first"),
        (["13/02/2024", "02/13/2024"], "line 3.*same order"),
        (["13/02/24"], "which number is the year"),
        (["44377"], "day number"),
        (["2021"], "not a whole date"),
        (["June 2021"], "not a whole date"),
        (["2021-13-01"], "not a whole date"),
    ],
)
def test_doubtful_dates_are_refused(texts, message):
    with pytest.raises(StudyError, match=message):
        parse_dates(column(*texts), "f")


def test_day_first_settles_the_order():
    assert [parse_dates(column("01/02/24"), "f", order).iloc[0].month for order in (True, False)] == [2, 1]
