"""Tables beside images that give their dates or wavelengths."""

from typing import TYPE_CHECKING

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.inputs import InputFiles

if TYPE_CHECKING:
    import pandas as pd


def read_dates(path: str, inputs: InputFiles) -> list[tuple[str, str]]:
    """In band order: the file that each row speaks of ("" for every file), and its ISO date or year."""

    def read() -> list[tuple[str, str]]:
        from releve.warehouse.tabular import match_column, parse_dates, read_table

        table = _in_band_order(read_table(inputs.path(path)))
        texts = _column(table, path, "date", "time", "timestamp", "datetime", "acquired", "acquisition date", "year")
        if not texts.str.fullmatch(r"\d{4}").all():
            times = parse_dates(texts, path)
            if times.isna().any():
                raise StudyError(f"Line {times.isna().idxmax()} of {path} has no date. Fill it in.")
            texts = times.dt.strftime("%Y-%m-%dT%H:%M:%S")
        files = match_column(table.columns, "file", "filename", "path", "image", "scene")
        return list(zip(table[files] if files else [""] * len(table), texts, strict=True))

    return inputs.remember(path, "dates", read)


def read_wavelengths(path: str, inputs: InputFiles) -> list[float]:
    """In band order, in nanometres."""

    def read() -> list[float]:
        from releve.warehouse.imagery.probing import in_nanometres
        from releve.warehouse.tabular import parse_numbers, read_table

        table = _in_band_order(read_table(inputs.path(path)))
        numbers = parse_numbers(_column(table, path, "wavelength", "wavelength_nm", "wavelength_um", "nm"), path)
        if not (numbers > 0).all():
            raise StudyError(f"Line {(numbers > 0).idxmin()} of {path} has no wavelength. Fill it in.")
        return [in_nanometres(float(number)) for number in numbers]

    return inputs.remember(path, "wavelengths", read)


def _in_band_order(table: "pd.DataFrame") -> "pd.DataFrame":
    from releve.warehouse.tabular import match_column

    band = match_column(table.columns, "band", "layer")
    if band is None or not table[band].str.fullmatch(r"\d+").all():
        return table
    return table.sort_values(band, key=lambda numbers: numbers.astype(int), kind="stable")


def _column(table: "pd.DataFrame", path: str, *names: str) -> "pd.Series":
    from releve.warehouse.tabular import match_column

    column = table.columns[0] if len(table.columns) == 1 else match_column(table.columns, *names)
    if column is None:
        raise StudyError(f'{path} has no column "{names[0]}". Rename one of its columns: {listing(table.columns)}.')
    return table[column]
