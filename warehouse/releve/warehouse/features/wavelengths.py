"""A sensor's bands along the spectrum, and the terms by which a formula asks for wavelengths."""

import re
from collections.abc import Mapping

import numpy as np

from releve.sql.formulas import FormulaError

_NUMBER = r"\s*(\d+(?:\.\d+)?)\s*"
_TERM = re.compile(rf"\b([RD])(?:(\d{{3,5}}(?:\.\d+)?)\b|(max|min|mean|sum|peak|trough)\s*\({_NUMBER}[,;]{_NUMBER}\))")
_NARROW_STEP_NM = 20
_NEAR_NM = 15


class MissingWavelengthError(LookupError):
    """Says what a formula needs that the bands cannot supply."""


class Wavelengths:
    def __init__(self, centres: Mapping[str, float], runs: Mapping[str, int]) -> None:
        """`runs` numbers the unbroken stretches of a dense spectrum. Broad bands lie unevenly, without any gap."""
        self.bands = sorted(centres, key=centres.__getitem__)
        self.nm = np.array([centres[band] for band in self.bands])
        steps = np.diff(self.nm)
        self.is_joined = (steps > 0) & (np.diff([runs.get(band, 0) for band in self.bands]) == 0)
        """Whether each band and the next have no gap between them."""
        self._is_dense = self.is_joined & (steps <= _NARROW_STEP_NM)

    def expand(self, formula: str) -> tuple[str, dict[str, str]]:
        """The formula with R670, D703, Dmax(650, 750) and their like written out in bands, and each symbol's band."""
        stood_for: dict[str, float] = {}

        def written_out(term: re.Match[str]) -> str:
            kind, at, statistic, first, last = term.groups()
            if statistic:
                return self._over(term[0], kind, statistic, float(first), float(last))
            text = self._at(term[0], kind, float(at))
            if kind == "R" and (other := stood_for.setdefault(text, float(at))) != float(at):
                raise MissingWavelengthError(f"R{other:g} and {term[0]}, which are the same band here")
            return text

        expanded = _TERM.sub(written_out, formula)
        return expanded, {f"_{own}": self.bands[int(own)] for own in re.findall(r"\b_(\d+)\b", expanded)}

    def _at(self, term: str, kind: str, nm: float) -> str:
        steps = np.flatnonzero(self._is_dense & (self.nm[:-1] <= nm) & (nm <= self.nm[1:]))
        if kind == "D" and len(steps):
            return self._slope(steps[-1])
        if len(steps):
            step = steps[-1]
            share = (nm - self.nm[step]) / (self.nm[step + 1] - self.nm[step])
            return f"({1 - share:.9f} * _{step} + {share:.9f} * _{step + 1})"
        if kind == "R" and len(self.nm) and (distances := np.abs(self.nm - nm)).min() <= _NEAR_NM:
            return f"_{distances.argmin()}"
        raise self._lacking(term, f"no band lies within {_NEAR_NM} nm" if kind == "R" else "no narrow bands lie there")

    def _over(self, term: str, kind: str, statistic: str, first: float, last: float) -> str:
        if first >= last:
            raise FormulaError(f"{term} needs the shorter wavelength first.")
        places = self.nm if kind == "R" else (self.nm[:-1] + self.nm[1:]) / 2
        inside = np.flatnonzero((first <= places) & (places <= last) & (kind == "R" or self._is_dense))
        if not len(inside) or np.diff([first, *places[inside], last]).max() > _NARROW_STEP_NM:
            raise self._lacking(term, "narrow bands do not cover that range")
        values = [f"_{own}" if kind == "R" else self._slope(int(own)) for own in inside]
        if statistic in ("peak", "trough"):
            sign = "-" * (statistic == "trough")
            return (
                f"peak({', '.join(f'{sign}{own}, {nm:.3f}' for own, nm in zip(values, places[inside], strict=True))})"
            )
        listed = ", ".join(values)
        return f"(sum({listed}) / {len(values)})" if statistic == "mean" else f"{statistic}({listed})"

    def _slope(self, step: int) -> str:
        return f"((_{step + 1} - _{step}) / {self.nm[step + 1] - self.nm[step]:.9f})"

    def _lacking(self, term: str, why: str) -> MissingWavelengthError:
        if not self.bands:
            return MissingWavelengthError(f"{term}, but no band has a wavelength. Set wavelengths for the sensor")
        return MissingWavelengthError(f"{term}, but {why}. The bands lie from {self.nm[0]:.0f} to {self.nm[-1]:.0f} nm")


def without_wavelengths(formula: str) -> str:
    """With a number for each term, which leaves what else must make sense."""
    return _TERM.sub("(1)", formula)
