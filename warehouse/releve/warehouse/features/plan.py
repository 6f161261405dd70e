"""The names that an experiment's features, masks and expressions can use, and what each stands for."""

import fnmatch
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from releve.sql import identifier
from releve.sql.composites import Composite, Variable
from releve.sql.expressions import Expression, ExpressionError, UnknownColumnError, parse_expression
from releve.udfs.grey import LUMA
from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.features.bands import SharedBands, chosen
from releve.warehouse.features.calendar import with_windows
from releve.warehouse.features.indices import chosen_indices
from releve.warehouse.features.states import mask_reasons
from releve.warehouse.features.sunlit import mask_indices
from releve.warehouse.features.texture import Texture
from releve.warehouse.features.transforms import Transforms
from releve.warehouse.imagery.layers import LayerVariable, layer_variables
from releve.warehouse.inputs import InputFiles
from releve.warehouse.limits import MAX_FEATURES
from releve.warehouse.sensor import Sensor
from releve.warehouse.settings.experiment import ExperimentSettings
from releve.warehouse.settings.layers import LayerSettings
from releve.warehouse.settings.objects import ObjectSettings
from releve.warehouse.tables.learning import FEATURES, LANDSCAPE

CLEAR_COUNT = "n_clear"
BRIGHTNESS = "brightness"
_FEW_FEATURES = 8
_LUMA = " + ".join(f"{weight} * {symbol}" for symbol, weight in LUMA.items())


@dataclass(frozen=True)
class ClearCount:
    """The number of a cell's clear dates."""


Definition = Composite | LayerVariable | ClearCount | Expression | Texture


class Summary(NamedTuple):
    """A feature of an object: a statistic of one feature of its cells, or their count."""

    feature: str
    statistic: str


class FeaturePlan:
    """Source 0 is whichever of the experiment's sensors is being read, and the joined sensors follow."""

    def __init__(
        self,
        section: str,
        settings: ExperimentSettings,
        sensors: Sequence[Sensor],
        joined: Sequence[Sensor],
        layers: Mapping[str, LayerSettings],
        files: InputFiles,
    ) -> None:
        training = [(own, year) for own in sensors for year in own.years if year in (settings.train_years or [year])]
        dates = [day for sensor, year in training for day in sensor.dates(year)]
        self.settings = features = with_windows(settings.features, dates, sensors[0].settings.year_starts, section)
        """The feature settings, with the windows that `dates` stands for."""
        self._section = section
        self.windows = list(features.windows or [""])
        self.definitions: dict[str, Definition] = {}
        self._taken = {column.name for column in (*FEATURES.columns, *LANDSCAPE.columns)}
        bands, variables = SharedBands(sensors, section), layer_variables(layers)
        names_of = {name: self._composites(name, Variable.of_band(0, name)) for name in bands.names}
        picked = self._chosen(bands.names if features.bands is None else features.bands, bands.names, "bands")
        self.names = [name for band in picked for name in names_of[band]]
        """The candidate features."""
        self.band_features = [self._by_window(names_of[band]) for band in picked]
        self.transforms = transforms = Transforms(features, bands, picked or bands.names)
        taken = {name.lower() for name in (*bands.names, *variables, *features.custom)}
        for name, variable in (
            *chosen_indices(features, bands, files, taken).items(),
            *transforms.derivatives.items(),
            *transforms.of_spectrum.items(),
        ):
            names_of[name] = self._composites(name, variable)
            self.names += names_of[name]
        self.mask_indices = mask_indices(features.sunlit_vegetation, bands) if features.sunlit_vegetation else {}
        self.texture_images: dict[str, list[str]] = {}
        """For each band that texture describes, the features that hold its images: one for each window."""
        self.names += self._textures(names_of, bands)
        for source, sensor in enumerate(joined, 1):
            for band in sensor.bands:
                self.names += self._composites(f"{sensor.name}_{band}", Variable.of_band(source, band))
        for name, layer in variables.items():
            self._define(name, layer)
        self.names += self._chosen(features.layers, variables, "layers")
        self._define(CLEAR_COUNT, ClearCount())
        self.names += [CLEAR_COUNT] * features.clear_count
        for name, text in features.custom.items():
            self.names.append(self._define(name, self._expression(text, f"custom.{name} under {self._section}")))
        if features.only:
            self.names = self._matching(features.only)
        self.summaries: dict[str, Summary] = {}
        self.is_sunlit = settings.unit == "object" and settings.objects.sunlit
        self.delineated_from: list[str] = []
        self._of_cells = self.names
        if settings.unit == "object":
            near_infrared = [band for band in picked if bands.examples[band][0].symbol == "N"]
            light = [names_of[band] for band in near_infrared or picked or bands.names]
            self._plan_objects(settings.objects, [name for names in light for name in names], variables)
        self.masks = {
            name: self._expression(text, f"masks.{name} under {section}") for name, text in settings.masks.items()
        }
        self.mask_reasons = mask_reasons(settings)
        """The names of all masks, in the order of their state numbers."""
        if not 0 < len(self.names) <= MAX_FEATURES:
            raise StudyError(
                f"{self._section} makes {len(self.names):,} features. It needs at least 1, and may have "
                f"{MAX_FEATURES:,}. Change its bands, indices, windows or statistics, or keep some with `only`."
            )

    def used(self) -> dict[str, Definition]:
        """All that any step computes for a cell."""
        used = self.behind([*self._of_cells, *self.delineated_from, *[BRIGHTNESS] * self.is_sunlit])
        return self.behind([*used, *(value.image for value in used.values() if isinstance(value, Texture))])

    def behind(self, names: Iterable[str], masks: Collection[str] | None = None) -> dict[str, Definition]:
        """These names and these masks' inputs, with what they take from their own cell, inputs first."""
        needed = {
            *names,
            *(own for mask in (self.masks if masks is None else masks) for own in self.masks[mask].columns),
        }
        for name, definition in reversed(self.definitions.items()):
            if name in needed and isinstance(definition, Expression):
                needed.update(definition.columns)
        return {name: definition for name, definition in self.definitions.items() if name in needed}

    def bands_read(self) -> list[str]:
        """Of the experiment's own sensors."""
        variables = [value.variable for value in self.used().values() if isinstance(value, Composite)]
        return self.bands_behind([*variables, *self.mask_indices.values()])

    def bands_behind(self, variables: Iterable[Variable]) -> list[str]:
        names = dict.fromkeys(band for variable in variables if variable.source == 0 for _, band in variable.bands)
        measured = [name for name in names if name not in self.transforms.of_spectrum]
        return list(dict.fromkeys([*measured, *(self.transforms.bands if len(measured) < len(names) else ())]))

    def masks_of_plain_features(self) -> list[str]:
        """The user's masks that hold before any component is fitted or grey scale chosen."""

        def is_plain(value: Definition) -> bool:
            is_component = isinstance(value, Composite) and value.variable.bands[0][1] in self.transforms.components
            return not is_component and not isinstance(value, Texture)

        return [mask for mask in self.masks if all(map(is_plain, self.behind([], [mask]).values()))]

    def _textures(self, names_of: dict[str, list[str]], bands: SharedBands) -> list[str]:
        texture, names = self.settings.texture, []
        if not (wanted := list(texture.descriptors())):
            return []
        by_symbol = {symbol: band.name for symbol, band in bands.by_symbol.items()}
        described = texture.of
        if "grey" in described and "grey" not in names_of:
            if {*"RGB"} <= by_symbol.keys():
                luma = Variable(0, _LUMA, tuple((own, by_symbol[own]) for own in "RGB"))
                names_of["grey"] = self._composites("grey", luma)
            elif described == ["grey"]:
                telling = [by_symbol[symbol] for symbol in ("R", "N", "S1") if symbol in by_symbol]
                described = telling or _a_few(bands.names, 3)
        self.texture_images = {
            own: self._by_window(names_of[own]) for own in self._chosen(described, names_of, "texture.of")
        }
        for (band, images), (word, descriptor) in product(self.texture_images.items(), wanted):
            of = band if len(self.texture_images) > 1 else ""
            for name, (image, window) in product(descriptor.names, zip(images, self.windows, strict=True)):
                words = filter(None, (word, name.removeprefix(f"{word}_"), of, window))
                names.append(self._define("_".join(words), Texture(image, descriptor, name)))
        return names

    def _matching(self, patterns: Sequence[str]) -> list[str]:
        matches = {pattern: set(fnmatch.filter(self.names, pattern)) for pattern in patterns}
        for pattern in (pattern for pattern, names in matches.items() if not names):
            raise StudyError(
                f'only under {self._section} has "{pattern}", which matches none of {listing(self.names, 12)}.'
            )
        return [name for name in self.names if any(name in names for names in matches.values())]

    def _plan_objects(self, objects: ObjectSettings, light: Sequence[str], layers: Iterable[str]) -> None:
        """`light` are the features whose mean is a cell's brightness, unless a custom feature of that name says."""
        if BRIGHTNESS not in self.definitions:
            few = _a_few(light)
            self._define(BRIGHTNESS, Expression(f"({' + '.join(map(identifier, few))}) / {len(few)}", tuple(few)))
        if crowns := objects.crowns:
            height = self._chosen([crowns.height_layer], layers, "height_layer") if crowns.height_layer else None
            self.delineated_from = height or [BRIGHTNESS]
        elif objects.superpixels:
            self.delineated_from = _a_few(self._of_cells)
        statistics = [statistic for statistic in objects.statistics if statistic != "count"]
        self.summaries = {f"{name}_{own}": Summary(name, own) for name in self._of_cells for own in statistics}
        self.summaries |= {"n_pixels": Summary("", "count")} if "count" in objects.statistics else {}
        self.names = list(self.summaries)

    def _define(self, name: str, definition: Definition) -> str:
        if name.casefold() in self._taken:
            raise StudyError(
                f'{self._section} would have two columns named "{name}". Rename the band, layer, window or custom '
                "feature, or drop an index that is already a band."
            )
        self._taken.add(name.casefold())
        self.definitions[name] = definition
        return name

    def _composites(self, name: str, variable: Variable) -> list[str]:
        def named() -> Iterator[tuple[str, Composite]]:
            for position, window in enumerate(self.windows):
                for statistic in dict.fromkeys(self.settings.statistics):
                    parts = (name, window, "" if statistic == "median" else statistic)
                    yield "_".join(filter(None, parts)), Composite(variable, position, statistic)

        return [self._define(*composite) for composite in named()]

    def _by_window(self, composites: list[str]) -> list[str]:
        """Those of the first statistic."""
        return composites[:: len(set(self.settings.statistics))]

    def _chosen(self, wanted: Iterable[str], known: Iterable[str], key: str) -> list[str]:
        return chosen(wanted, known, f"{key} under {self._section}")

    def _expression(self, text: str, where: str) -> Expression:
        try:
            return parse_expression(text, self.definitions)
        except UnknownColumnError as error:
            hint = did_you_mean(error.name, self.definitions) or f" The columns are {listing(self.definitions)}."
            raise StudyError(f'{where} is "{text}", but {error}{hint}') from None
        except ExpressionError as error:
            raise StudyError(f'{where} is "{text}", but {error}') from None


def _a_few(names: Sequence[str], most: int = _FEW_FEATURES) -> list[str]:
    return list(names[:: -(-len(names) // most) or 1])
