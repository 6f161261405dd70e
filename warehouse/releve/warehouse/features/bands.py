"""The bands that an experiment's sensors share, and the formulas that they can supply."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from releve.sql import catalogue
from releve.sql.composites import Variable
from releve.sql.formulas import FormulaError, needs_reflectance, symbols_of
from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.features.wavelengths import MissingWavelengthError, Wavelengths
from releve.warehouse.imagery.scene import Band
from releve.warehouse.imagery.spectrum import is_dense, unbroken_runs
from releve.warehouse.sensor import Sensor


class UnsuppliedError(StudyError):
    """An index needs what the bands or the settings lack."""


class SharedBands:
    def __init__(self, sensors: Sequence[Sensor], section: str) -> None:
        self.section = section
        self.names = [name for name in sensors[0].bands if all(name in sensor.bands for sensor in sensors)]
        if not self.names:
            held = "; ".join(f"{sensor.name} has {listing(sensor.bands)}" for sensor in sensors)
            raise StudyError(
                f"The sensors of {section} share no band name: {held}. Name their bands alike with "
                "`bands`, or give each sensor an experiment of its own."
            )
        self.examples = {name: [sensor.bands[name] for sensor in sensors] for name in self.names}
        self.by_symbol = {band.symbol: band for own in reversed(self.examples.values()) for band in own if band.symbol}
        firsts = [own[0] for own in self.examples.values()]
        runs = unbroken_runs(firsts) if is_dense(firsts) else []
        self.runs = {band.name: number for number, run in enumerate(runs) for band in run}

    def variable(self, name: str, formula: str, given: Mapping[str, float]) -> Variable:
        """An index in these bands. `given` are constants that replace the catalogue's."""
        index = f"The index {name} under {self.section}"
        try:
            expanded, used = self._wavelengths.expand(formula)
        except MissingWavelengthError as error:
            raise UnsuppliedError(f"{index} needs {error}. Drop the index, or use a sensor that has them.") from None
        except FormulaError as error:
            raise StudyError(f"{index} is {formula}, but {error}") from None
        centres = {f"lambda{symbol}": band.wavelength_nm for symbol, band in self.by_symbol.items()}
        values, symbols = catalogue.constants() | centres | {**given}, symbols_of(expanded)
        used |= {symbol: self.by_symbol[symbol].name for symbol in symbols if symbol in self.by_symbol}
        constants = {symbol: value for symbol in symbols if (value := values.get(symbol)) is not None}
        for symbol in (symbol for symbol in symbols if symbol not in used and symbol not in constants):
            remedy = (
                f"Give it, as constants = {{ {symbol} = ... }}."
                if symbol in values
                else f"The bands are {listing(self.names)}. Name them red, nir and so on, or drop the index."
            )
            raise UnsuppliedError(f"{index} needs {symbol}, in {formula}. {remedy}")
        if (raw := self.unscaled(used.values())) and needs_reflectance(expanded, used, constants):
            raise UnsuppliedError(f"{index} needs reflectance from 0 to 1, but {raw}")
        return Variable(0, expanded, tuple(used.items()), tuple(constants.items()))

    def unscaled(self, names: Iterable[str]) -> str | None:
        """Why these bands cannot be reflectance, and the remedy."""
        for band in (band for name in names for band in self.examples[name] if _is_raw_count(band)):
            return f"{band.path} holds {band.dtype} without a scale. Set scale for its sensor, such as scale = 0.0001."
        return None

    @cached_property
    def _wavelengths(self) -> Wavelengths:
        return Wavelengths({name: nm for name, own in self.examples.items() if (nm := own[0].wavelength_nm)}, self.runs)


def chosen(wanted: Iterable[str], known: Iterable[str], where: str) -> list[str]:
    """The known names that are wanted, in any letter case."""
    spellings = {name.casefold(): name for name in known} | {name: name for name in known}
    names = []
    for name in wanted:
        if not (found := spellings.get(name) or spellings.get(name.casefold())):
            hint = did_you_mean(name, known) or f" Choose from: {listing(known) or 'none'}."
            raise StudyError(f'{where} names "{name}", which is not there.{hint}')
        names.append(found)
    return list(dict.fromkeys(names))


def _is_raw_count(band: Band) -> bool:
    return band.scale == 1 and np.dtype(band.dtype).kind in "iu"
