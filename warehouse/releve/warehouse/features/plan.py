"""The names that an experiment's features, masks and expressions can use, and what each stands for."""

import fnmatch
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from releve.sql import identifier, indices
from releve.sql.composites import Composite, Variable
from releve.sql.expressions import Expression, ExpressionError, UnknownColumnError, parse_expression
from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.features.states import mask_reasons
from releve.warehouse.features.texture import Texture, descriptors
from releve.warehouse.imagery.layers import LayerVariable, layer_variables
from releve.warehouse.imagery.scene import Band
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
_LUMA = "0.299 * R + 0.587 * G + 0.114 * B"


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
        files: InputFiles | None = None,
    ) -> None:
        self._settings = features = settings.features
        self._section = section
        self.windows = list(features.windows or [""])
        self.definitions: dict[str, Definition] = {}
        self._taken = {column.name for column in (*FEATURES.columns, *LANDSCAPE.columns)}
        bands = _shared_bands(sensors, section)
        names_of = {name: self._composites(name, _band(0, name)) for name in bands}
        chosen = self._chosen(bands if features.bands is None else features.bands, bands, "bands")
        self.names = [name for band in chosen for name in names_of[band]]
        """The candidate features."""
        for index in self._chosen(features.indices, indices.catalogue(), "indices"):
            names_of[index.lower()] = self._composites(index.lower(), self._index(index, bands))
            self.names += names_of[index.lower()]
        self.texture_images: dict[str, list[str]] = {}
        """For each band that texture describes, the features that hold its images: one for each window."""
        self.names += self._textures(names_of, bands)
        for source, sensor in enumerate(joined, 1):
            for band in sensor.bands:
                self.names += self._composites(f"{sensor.name}_{band}", _band(source, band))
        variables = layer_variables(layers)
        for name, variable in variables.items():
            self._define(name, variable)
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
            near_infrared = [band for band in chosen if bands[band][0].symbol == "N"]
            light = [names_of[band] for band in near_infrared or chosen or bands]
            self._plan_objects(settings.objects, [name for names in light for name in names], variables)
        self.masks = {
            name: self._expression(text, f"masks.{name} under {section}") for name, text in settings.masks.items()
        }
        self.mask_reasons = mask_reasons(settings)
        """The names of all masks, in the order of their state numbers."""
        if not 0 < len(self.names) <= MAX_FEATURES:
            raise StudyError(
                f"{self._section} makes {len(self.names):,} features. It needs at least 1, and may have "
                f"{MAX_FEATURES:,}. Change its bands, windows or statistics."
            )

    def used(self) -> dict[str, Definition]:
        """All that any step computes for a cell."""
        used = self.behind([*self._of_cells, *self.delineated_from, *[BRIGHTNESS] * self.is_sunlit])
        return self.behind([*used, *(value.image for value in used.values() if isinstance(value, Texture))])

    def behind(self, names: Iterable[str], with_masks: bool = True) -> dict[str, Definition]:
        """These names and the masks' inputs, with all that they take from their own cell, inputs first."""
        needed = {*names, *(column for mask in self.masks.values() if with_masks for column in mask.columns)}
        for name, definition in reversed(self.definitions.items()):
            if name in needed and isinstance(definition, Expression):
                needed.update(definition.columns)
        return {name: definition for name, definition in self.definitions.items() if name in needed}

    def bands_read(self) -> list[str]:
        """Of the experiment's own sensors."""
        variables = [value.variable for value in self.used().values() if isinstance(value, Composite)]
        return list(dict.fromkeys(band for variable in variables if variable.source == 0 for _, band in variable.bands))

    def _textures(self, names_of: dict[str, list[str]], bands: Mapping[str, list[Band]]) -> list[str]:
        texture, names = self._settings.texture, []
        if not (wanted := list(descriptors(texture))):
            return []
        by_symbol = {examples[0].symbol: name for name, examples in bands.items()}
        described = texture.of
        if "grey" in described and "grey" not in names_of:
            if {*"RGB"} <= by_symbol.keys():
                luma = Variable(0, _LUMA, tuple((own, by_symbol[own]) for own in "RGB"))
                names_of["grey"] = self._composites("grey", luma)
            elif described == ["grey"]:
                telling = [by_symbol[symbol] for symbol in ("R", "N", "S1") if symbol in by_symbol]
                described = telling or _a_few(list(bands), 3)
        step = len(set(self._settings.statistics))
        self.texture_images = {own: names_of[own][::step] for own in self._chosen(described, names_of, "texture.of")}
        for (band, images), (word, descriptor) in product(self.texture_images.items(), wanted):
            of = band if len(self.texture_images) > 1 else ""
            for name, (image, window) in product(descriptor.names, zip(images, self.windows, strict=True)):
                words = filter(None, (word, name.removeprefix(f"{word}_"), of, window))
                names.append(self._define("_".join(words), Texture(image, descriptor, name)))
        return names

    def _matching(self, patterns: Sequence[str]) -> list[str]:
        matches = {pattern: fnmatch.filter(self.names, pattern) for pattern in patterns}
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
            for position, window in enumerate(self._settings.windows or [""]):
                for statistic in dict.fromkeys(self._settings.statistics):
                    parts = (name, window, "" if statistic == "median" else statistic)
                    yield "_".join(filter(None, parts)), Composite(variable, position, statistic)

        return [self._define(*composite) for composite in named()]

    def _chosen(self, wanted: Iterable[str], known: Iterable[str], key: str) -> list[str]:
        spellings = {name.casefold(): name for name in known} | {name: name for name in known}
        chosen = []
        for name in wanted:
            if not (found := spellings.get(name) or spellings.get(name.casefold())):
                hint = did_you_mean(name, known) or f" Choose from: {listing(known) or 'none'}."
                raise StudyError(f'{key} under {self._section} names "{name}", which is not there.{hint}')
            chosen.append(found)
        return list(dict.fromkeys(chosen))

    def _index(self, name: str, bands: Mapping[str, list[Band]]) -> Variable:
        index = indices.catalogue()[name]
        by_symbol = {
            band.symbol: band for examples in reversed(list(bands.values())) for band in examples if band.symbol
        }
        wavelengths = {f"lambda{symbol}": band.wavelength_nm for symbol, band in by_symbol.items()}
        self._chosen(self._settings.constants, indices.constants(), "constants")
        values = indices.constants() | wavelengths | self._settings.constants
        used = {symbol: by_symbol[symbol].name for symbol in index.symbols if symbol in by_symbol}
        constants = {symbol: value for symbol in index.symbols if (value := values.get(symbol)) is not None}
        for symbol in index.symbols:
            if symbol not in used and symbol not in constants:
                remedy = (
                    f"Give it, as constants = {{ {symbol} = ... }}."
                    if symbol in values
                    else f"The bands are {listing(bands)}. Name them red, nir and so on, or drop the index."
                )
                raise StudyError(f"The index {name} under {self._section} needs {symbol}, in {index.formula}. {remedy}")
        unscaled = [band for of in used.values() for band in bands[of] if _is_raw_count(band)]
        if unscaled and indices.needs_reflectance(index.formula, used, constants):
            raise StudyError(
                f"The index {name} under {self._section} needs reflectance from 0 to 1, but {unscaled[0].path} holds "
                f"{unscaled[0].dtype} without a scale. Set scale for its sensor, such as scale = 0.0001."
            )
        return Variable(0, index.formula, tuple(used.items()), tuple(constants.items()))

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


def _band(source: int, name: str) -> Variable:
    return Variable(source, "value", (("value", name),))


def _is_raw_count(band: Band) -> bool:
    return band.scale == 1 and np.dtype(band.dtype).kind in "iu"


def _shared_bands(sensors: Sequence[Sensor], section: str) -> dict[str, list[Band]]:
    names = [name for name in sensors[0].bands if all(name in sensor.bands for sensor in sensors)]
    if not names:
        held = "; ".join(f"{sensor.name} has {listing(sensor.bands)}" for sensor in sensors)
        raise StudyError(
            f"The sensors of {section} share no band name: {held}. Name their bands alike with "
            "`bands`, or give each sensor an experiment of its own."
        )
    return {name: [sensor.bands[name] for sensor in sensors] for name in names}
