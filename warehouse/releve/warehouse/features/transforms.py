"""What is computed from a cell's whole spectrum on one date, and then composited like a band."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from releve.sql.composites import Variable
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.features.bands import SharedBands
from releve.warehouse.features.wavelengths import Wavelengths
from releve.warehouse.imagery.band_names import SPECTRAL
from releve.warehouse.settings.features import FeatureSettings

_NOMINAL_NM = {symbol: centre for symbol, centre, *_ in SPECTRAL.values()}


class Transforms:
    def __init__(self, settings: FeatureSettings, shared: SharedBands, names: Sequence[str]) -> None:
        """The spectrum is those of `names` that have a wavelength. Components can do without any."""
        examples = [shared.examples[name][0] for name in names]
        self.centres = {
            own.name: nm for own in examples if (nm := own.wavelength_nm or _NOMINAL_NM.get(own.symbol or ""))
        }
        if not any(own.wavelength_nm for own in examples) and len(names) > len(SPECTRAL):
            self.centres = {}  # the few that are named among many do not make the spectrum
        self.bands = sorted(self.centres, key=self.centres.__getitem__) or list(names)
        for key, fewest in (("derivative", 2), ("continuum_removed", 3)):
            if getattr(settings, key) and len(set(self.centres.values())) < fewest:
                raise StudyError(
                    f"{key} under {shared.section} needs {fewest} or more bands with wavelengths, and "
                    f"{len(self.centres)} of {listing(names, 8)} have one. Set wavelengths for the sensor."
                )
        self.derivatives = _derivatives(Wavelengths(self.centres, shared.runs)) if settings.derivative else {}
        # The two ends lie on the hull, so they are always 1.
        inner = list(enumerate(self.bands))[1:-1] if settings.continuum_removed else []
        self._removed = {f"cr_{band}": position for position, band in inner}
        self.counts = {method: min(count, len(self.bands)) for method, count in settings.components if count}
        self.components = [f"{method}{n}" for method, count in self.counts.items() for n in range(1, count + 1)]
        self.of_spectrum = {own: Variable(0, "whole", (("whole", own),)) for own in (*self._removed, *self.components)}
        """What `compute` gives. Each needs all of `bands`."""

    def compute(
        self, names: Sequence[str], spectra: NDArray[np.float32], fitted: Mapping[str, NDArray]
    ) -> dict[str, NDArray[np.float32]]:
        """`spectra` are (bands, cells)."""
        found: dict[str, NDArray[np.float32]] = {}
        if wanted := [name for name in names if name in self._removed]:
            from releve.udfs.continuum import continuum_removed

            removed = continuum_removed(spectra, np.array([self.centres[band] for band in self.bands]))
            found |= {name: removed[self._removed[name]] for name in wanted}
        if wanted := [name for name in names if name not in self._removed]:
            from releve.udfs.components import projected

            scores = projected(spectra, fitted["mean"], np.array([fitted[name] for name in wanted]))
            found |= dict(zip(wanted, scores, strict=True))
        return found


def _derivatives(along: Wavelengths) -> dict[str, Variable]:
    """Each is an index of two bands, so a map that uses a few reads only theirs."""
    return {
        f"deriv_{along.bands[own]}": Variable(
            0,
            "(upper - lower) / step",
            (("lower", along.bands[own]), ("upper", along.bands[own + 1])),
            (("step", float(along.nm[own + 1] - along.nm[own])),),
        )
        for own in np.flatnonzero(along.is_joined)
    }
