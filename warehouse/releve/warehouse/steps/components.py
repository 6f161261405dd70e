"""Fitting the principal, minimum noise fraction and independent components."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.udfs import components
from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.states import USABLE
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.best_dates import BestDates
from releve.warehouse.steps.days import Days
from releve.warehouse.steps.mask_thresholds import MaskThresholds
from releve.warehouse.steps.reading import Reading, at_cells, needs_of, units_of
from releve.warehouse.storage.arrays import load_arrays
from releve.warehouse.storage.manifest import fingerprint
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.spectra import COMPONENT_LOADINGS, COMPONENTS

SPECTRA = 40_000
"""About how many are taken, over all dates and years."""
_FEWEST_OF_A_DATE = 500
_FEWEST = 10


class Components(Step):
    """The components of an even sample of the unmasked images, the same for all dates and years. Fitted once."""

    name, table = "components", COMPONENTS

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study, experiment)] if experiment and experiment.plan.transforms.counts else []

    def needs(self) -> Sequence[Step]:
        return needs_of(self._readings())

    def fingerprint(self) -> str:
        # A new scene must not change the components of the others. Other bands, units or masks have to.
        plan, settings = self.experiment.plan, self.experiment.settings
        masks = {name: settings.masks[name] for name in plan.masks_of_plain_features()}, plan.settings.sunlit_vegetation
        spectrum = plan.transforms.bands, units_of(self.experiment, plan.transforms.bands)
        return fingerprint(self.version, settings.sensors, plan.transforms.counts, spectrum, masks)

    def compute(self, db: Database, out: Output) -> None:
        from threadpoolctl import threadpool_limits

        transforms = self.experiment.plan.transforms
        spectra, differences = (np.hstack(parts) for parts in zip(*self._samples(), strict=True))
        self._require(spectra, "clear, unmasked cells")
        # Sums in another order would turn the independent components.
        with threadpool_limits(1):
            mean, covariance = spectra.mean(axis=1, dtype=np.float64), components.covariance_of(spectra)
            fitted = {}
            if count := transforms.counts.get("pca"):
                fitted["pca"] = components.principal(covariance, count)
            if count := transforms.counts.get("mnf"):
                self._require(differences, "pairs of such cells that are neighbours")
                fitted["mnf"] = components.minimum_noise_fraction(covariance, differences, count)
            if count := transforms.counts.get("ica"):
                fitted["ica"] = components.independent(covariance, spectra, count)
        if "mnf" in fitted and differences.shape[1] < 5 * len(mean):
            out.entry.notes.append(
                f"The noise of {len(mean)} bands is estimated from only {differences.shape[1]:,} pairs of cells, so "
                f"the MNF components of {self.experiment.name} may hold chance patterns."
            )
        rows, loadings, arrays = [], [], {"mean": mean}
        for method, own in fitted.items():
            for number, (weights, variance, share) in enumerate(zip(*own, strict=True), 1):
                key, arrays[f"{method}{number}"] = {"method": method, "component": number}, weights
                rows.append(key | {"variance": variance, "variance_share": share})
                loadings += [
                    key
                    | {"band": band, "wavelength_nm": transforms.centres.get(band), "mean": centre, "weight": weight}
                    for band, centre, weight in zip(transforms.bands, mean.tolist(), weights.tolist(), strict=True)
                ]
        out.write(COMPONENTS, rows)
        out.write(COMPONENT_LOADINGS, loadings)
        out.attach_arrays(COMPONENTS, arrays)

    def chosen(self) -> dict[str, Any]:
        return {"components": load_arrays(self.study.root / self.entry.attachments[0])}

    def _samples(self) -> Iterator[tuple[NDArray, NDArray]]:
        """For each date, spectra and their differences from the next cell along the diagonal."""
        plan, readings = self.experiment.plan, self._readings()
        yield (np.zeros((len(plan.transforms.bands), 0), np.float32),) * 2
        for reading in readings:
            with closing(reading.reader([], plan.masks_of_plain_features())) as reader:
                most = max(_FEWEST_OF_A_DATE, SPECTRA // len(readings) // max(len(reader.days), 1))
                rows, cols = (np.concatenate([own, own + 1]) for own in reading.even_sample(most))
                is_usable = reader.at(rows, cols).state == USABLE
            observations = reading.observations()
            for day in reader.days:
                spectra, _ = at_cells(observations, day, plan.transforms.bands, rows, cols)
                own, neighbours = np.hsplit(spectra, 2)
                is_valid, has_neighbour = np.split(is_usable & np.isfinite(spectra).all(axis=0), 2)
                yield own[:, is_valid], (own - neighbours)[:, is_valid & has_neighbour]

    def _require(self, sample: NDArray, what: str) -> None:
        if sample.shape[1] < _FEWEST:
            raise StudyError(
                f"components under {self.experiment.section} found {sample.shape[1]} {what} with all bands, and needs "
                f"{_FEWEST}. Loosen the masks, or remove components."
            )

    def _readings(self) -> list[Reading]:
        return Reading.of_all(self, [Days, BestDates, MaskThresholds])
