"""Tables beside images that give their dates or wavelengths, and tables of spectra."""

from collections.abc import Iterable
from statistics import median
from typing import TYPE_CHECKING, Any

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.imagery.band_names import in_nanometres, name_from
from releve.warehouse.inputs import InputFiles

if TYPE_CHECKING:
    import pandas as pd

_WAVELENGTH = ("wavelength", "wavelength_nm", "wavelength_um", "wavelengths", "nm", "wl", "sr_wl", "lambda")
_CENTRE = ("centre", "center", "centre_nm", "center_nm", "centre_um", "center_um", *_WAVELENGTH)
_WIDTH = ("width", "fwhm", "width_nm", "fwhm_nm", "width_um", "fwhm_um", "bandwidth")
_MOST_REFLECTANCE = 1.5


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
        from releve.warehouse.tabular import read_table

        return _wavelengths(_column(_in_band_order(read_table(inputs.path(path))), path, *_WAVELENGTH, *_CENTRE), path)

    return inputs.remember(path, "wavelengths", read)


def read_spectra(path: str, inputs: InputFiles, names: Iterable[str]) -> dict[str, Any]:
    """For each column of reflectances: its wavelengths in order, or else its bands, and its values from 0 to 1.

    The columns of `names` show whether the table is in percent.
    """

    def read() -> dict[str, list[list]]:
        from releve.warehouse.tabular import read_table

        return _curves(read_table(inputs.path(path)), path, may_be_by_band=True)

    spectra, wanted = inputs.remember(path, "spectra", read), set(map(name_from, names))
    # Field spectra are wild where water absorbs, so the unit is judged by the middle values.
    brightest = max((median(values) for name, (_, values) in spectra.items() if name_from(name) in wanted), default=1)
    if not 0 < brightest <= 100 * _MOST_REFLECTANCE:
        raise StudyError(f"{path} holds reflectances near {brightest:g}. Write them from 0 to 1, or in percent.")
    whole = 1 if brightest <= _MOST_REFLECTANCE else 100
    return {name: [places, [value / whole for value in values]] for name, (places, values) in spectra.items()}


def read_response_table(path: str, inputs: InputFiles) -> dict[str, dict[str, Any]]:
    """By band: under "widths" its centre and width, or under "curves" its wavelengths and responses."""

    def read() -> dict[str, dict[str, Any]]:
        from releve.warehouse.tabular import match_column, parse_numbers, read_table, refuse_first

        table = read_table(inputs.path(path))
        if match_column(table.columns, *_WIDTH) is None:
            curves = _curves(table, path)
            if flat := [name for name, (_, heights) in curves.items() if max(heights) <= 0 or len(heights) < 2]:
                raise StudyError(f'The column "{flat[0]}" of {path} responds to no range of wavelengths. Remove it.')
            return {
                "widths": {},
                "curves": {name: [at, [max(h, 0) for h in own]] for name, (at, own) in curves.items()},
            }
        names, texts = _column(table, path, "band", "name"), _column(table, path, *_WIDTH)
        refuse_first(names, (names == "") | names.duplicated(), path, "is no band name, or is there twice. Correct it.")
        centres, widths = _wavelengths(_column(table, path, *_CENTRE), path), parse_numbers(texts, path, False)
        refuse_first(texts, ~(widths > 0), path, "is no width. Correct it.")
        widths *= 1000 if widths.max() < 1 else 1
        return {"widths": dict(zip(names, zip(centres, widths.tolist(), strict=True), strict=True)), "curves": {}}

    return inputs.remember(path, "responses", read)


def _curves(table: "pd.DataFrame", path: str, may_be_by_band: bool = False) -> dict[str, list[list]]:
    """Each column against the wavelengths, in their order and without its empty cells. Remarks are left out."""
    from releve.warehouse.tabular import match_column, parse_numbers, refuse_first

    band = match_column(table.columns, "band")
    is_by_band = may_be_by_band and band and not match_column(table.columns, *_WAVELENGTH)
    texts = table[band] if is_by_band else _column(table, path, *_WAVELENGTH)
    refuse_first(texts, texts.duplicated(), path, "is there twice. Give each curve a column of its own.")
    table = table.assign(**{str(texts.name): texts if is_by_band else _wavelengths(texts, path)}).sort_values(
        texts.name
    )
    names = [name for name in table if name not in (texts.name, band) and table[name].str.match(r"[-+.,]*\d").any()]
    columns = {name: parse_numbers(table[name], path, may_be_thousands=False).dropna() for name in names}
    curves = {name: [table[texts.name][own.index].tolist(), own.tolist()] for name, own in columns.items()}
    if not curves:
        raise StudyError(f'{path} has no numbers beside "{texts.name}". Add a column for each curve.')
    return curves


def _wavelengths(texts: "pd.Series", path: str) -> list[float]:
    from releve.warehouse.tabular import parse_numbers

    # Where 1,350 could be either, reading it as micrometres gives the same wavelength.
    numbers = parse_numbers(texts, path, may_be_thousands=False)
    if not (numbers > 0).all():
        raise StudyError(f"Line {(numbers > 0).idxmin()} of {path} has no wavelength. Fill it in.")
    return [in_nanometres(float(number)) for number in numbers]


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
