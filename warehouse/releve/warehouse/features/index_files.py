"""Indices by wavelength: those that come with the package, and a user's own."""

import csv
import re
from collections.abc import Collection
from functools import cache
from importlib.resources import files

from releve.sql import catalogue
from releve.sql.formulas import FormulaError, symbols_of
from releve.warehouse.errors import StudyError
from releve.warehouse.features.wavelengths import without_wavelengths
from releve.warehouse.inputs import InputFiles

_LONGEST_FORMULA = 400
_SIGNS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "–": "-", "\N{NO-BREAK SPACE}": " ", "\n": " "})


@cache
def known_indices() -> dict[str, str]:
    """Each one's formula: the catalogue's, and then those by wavelength."""
    lines = (files(__package__) / "narrow_band_indices.csv").read_text(encoding="utf-8").splitlines()
    return catalogue.formulas() | {row["name"]: row["formula"].translate(_SIGNS) for row in csv.DictReader(lines)}


def own_indices(path: str, inputs: InputFiles) -> dict[str, str]:
    def read() -> list[list[str]]:
        from releve.warehouse.tabular import find_column, read_table

        table = read_table(inputs.path(path))
        names, formulas = (table[find_column(table.columns, column, path)] for column in ("name", "formula"))
        return [[f"{path}, {table.index.name} {line}", names[line], formulas[line]] for line in table.index]

    found: dict[str, str] = {}
    taken = {name.lower() for name in known_indices()} | {"all"}
    symbols = {*catalogue.constants(), *catalogue.band_symbols()}
    for where, name, text in inputs.remember(path, "indices", read):
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,49}", name):
            raise StudyError(f'{where}: "{name}" cannot name an index. Use letters, digits and _, a letter first.')
        if name.lower() in taken:
            raise StudyError(
                f'{where}: there already is an index {name}. Give yours another name, such as "{name}_own".'
            )
        taken.add(name.lower())
        found[name] = text.removeprefix("=").translate(_SIGNS)
        try:
            _check(found[name], symbols)
        except FormulaError as error:
            raise StudyError(f'{where}: {name} is "{text}", but {error}') from None
    return found


def _check(formula: str, known: Collection[str]) -> None:
    if len(formula) > _LONGEST_FORMULA:
        raise FormulaError(f"a formula may have {_LONGEST_FORMULA} characters.")
    symbols = symbols_of(plain := without_wavelengths(formula))
    for symbol in (symbol for symbol in symbols if symbol not in known):
        raise FormulaError(f"{symbol} is unknown. Write wavelengths in nm, as R670, D703 or Dmax(650, 750).")
    if plain == formula and not set(symbols) & catalogue.band_symbols():
        raise FormulaError("it uses no band.")
