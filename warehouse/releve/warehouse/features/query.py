"""Turning observations and layers into features and masks, alike for samples and for the map."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.sql.composites import Calendar, Composite
from releve.sql.expressions import Expression
from releve.warehouse.features.expressions import Expressions
from releve.warehouse.features.plan import CLEAR_COUNT, FeaturePlan
from releve.warehouse.features.series import Composites, OnDates
from releve.warehouse.features.states import NOT_SUNLIT_VEGETATION
from releve.warehouse.features.sunlit import reasons_on_date, reasons_over_dates
from releve.warehouse.features.texture import Texture
from releve.warehouse.imagery.layers import LayerVariable


class FeatureQuery:
    def __init__(
        self, plan: FeaturePlan, wanted: Sequence[str], calendar: Calendar, masks: Collection[str] | None = None
    ) -> None:
        """`masks` are those of the user's that apply: by default, all."""
        self._plan, self._wanted, self._calendar = plan, list(wanted), calendar
        masks = plan.masks if masks is None else masks
        self._needed = needed = plan.behind(wanted, masks)
        self.layers = {name: value for name, value in needed.items() if isinstance(value, LayerVariable)}
        self.textures = {name: value for name, value in needed.items() if isinstance(value, Texture)}
        self._expressions = Expressions(
            {name: value for name, value in needed.items() if isinstance(value, Expression)},
            {number: mask for number, mask in enumerate(plan.masks.items(), 1) if mask[0] in masks},
        )
        self.try_out = self._expressions.try_out

    def prepare(self, components: Mapping[str, NDArray], thresholds: Mapping[int, Mapping[str, float]]) -> None:
        """`thresholds` are those of the sunlit-vegetation mask, by the position of each date that has any."""
        composites = {name: value for name, value in self._needed.items() if isinstance(value, Composite)}
        self._composites, self._thresholds = Composites(composites, self._calendar), thresholds
        masking = [(self._plan.mask_indices[name], date) for date, own in thresholds.items() for name in own]
        self._on_dates = OnDates([*self._composites.dated, *masking], self._plan.transforms, components)
        self.inputs = self._on_dates.inputs
        """What `run` needs beside `n_clear`, the layers and the textures, each as float32 with NaN for a gap."""
        held = {*self._composites.dated, *masking}
        self.width = len(self.inputs) + sum(not own.is_band for own, _ in held) + len(self._needed)
        """About how many values it holds for each row."""

    def run(self, columns: Mapping[Any, NDArray]) -> tuple[NDArray[np.float32], NDArray]:
        """The features, and for each row the number of the first mask that holds, or 0."""
        rows, on_dates = len(columns[CLEAR_COUNT]), self._on_dates.run(columns)
        values = {**columns, **self._composites.run(on_dates, rows)}
        custom, mask = self._expressions.run(values, rows)
        values |= custom
        if self._thresholds:
            indices = self._plan.mask_indices
            reasons = (
                reasons_on_date({name: on_dates[indices[name], date] for name in indices if name in own}, own)
                for date, own in self._thresholds.items()
            )
            numbers = np.array([0, *(self._plan.mask_reasons.index(name) + 1 for name in NOT_SUNLIT_VEGETATION)])
            mask = np.where(mask > 0, mask, numbers[reasons_over_dates(reasons, columns[CLEAR_COUNT])])
        features = np.array([values[name] for name in self._wanted], np.float32)
        return features.reshape(len(self._wanted), rows).T, mask
