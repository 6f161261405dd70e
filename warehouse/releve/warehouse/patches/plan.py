"""What an experiment's patches are made of: their pixels, their image and their features."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

from releve.sql.composites import Composite
from releve.udfs.patch_images import MIN_SIDE, texture_names
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.grid import Grid, Window, same_crs
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.patches.networks import NetworkSources

if TYPE_CHECKING:
    from releve.warehouse.experiment import Experiment

MAX_SIDE = 1024


class PatchPlan:
    def __init__(self, experiment: "Experiment") -> None:
        self._experiment, self._settings = experiment, experiment.settings.patches
        self.section = f"{experiment.section[:-1]}.patches]"
        self.networks = NetworkSources(experiment.study.inputs, self._settings)

    @cached_property
    def side(self) -> int:
        """In pixels."""
        size = self._settings.size_m
        resolution = self._settings.resolution_m or nominal_cell_size_m(self._experiment.sensors[0].grid)
        if not MIN_SIDE <= (side := round(size / resolution)) <= MAX_SIDE:
            raise StudyError(
                f"A patch of {size:g} m is {side:,} pixels of {resolution:.3g} m across, and may be {MIN_SIDE} to "
                f"{MAX_SIDE:,}. Change size_m or resolution_m under {self.section}."
            )
        return side

    @cached_property
    def pixel_grid(self) -> Grid:
        """The first sensor's own, if its pixels have the right size: resampling would only blur them, and slowly."""
        own, crs = self._experiment.sensors[0].grid, self._experiment.study.crs
        resolution = self._settings.size_m / self.side
        # Rows and columns are counted from the CRS's origin, so the least difference in size adds up.
        fits = all(math.isclose(size, resolution, rel_tol=1e-10) for size in (own.cell_width, own.cell_height))
        return own if fits and same_crs(own.crs, crs) else Grid(crs, 0, 0, resolution, resolution)

    def pixels_of(self, patches: Window) -> Window:
        """On `pixel_grid`, to within half a pixel."""
        grid = self.pixel_grid
        row, col, height, width = (own * self.side for own in patches)
        return Window(row + round(grid.top / grid.cell_height), col - round(grid.left / grid.cell_width), height, width)

    @cached_property
    def bands(self) -> list[str]:
        """Those that the image is made from."""
        shared = {band.casefold(): band for band in self._composites}
        if (given := self._experiment.settings.features.bands) is not None:
            chosen = list(dict.fromkeys(shared.get(band.casefold(), band) for band in given))
        elif "grey" in shared:
            chosen = [shared["grey"]]
        else:
            by_symbol = {self._experiment.sensors[0].bands[band].symbol: band for band in self._composites}
            chosen = [by_symbol[own] for own in "RGB"] if {*"RGB"} <= by_symbol.keys() else list(self._composites)
        if len(chosen) not in (1, 3) or not {*chosen} <= self._composites.keys():
            raise StudyError(
                f"The image of a patch has one band or three, but {self._experiment.section} has "
                f'{listing(chosen, 8) or "none"}. Choose them under its features, such as bands = ["'
                f'{next(iter(self._composites))}"].'
            )
        return chosen

    @property
    def is_turned_grey(self) -> bool:
        """Colour is kept only where the bands are asked for, since old photographs have none."""
        return len(self.bands) == 3 and self._experiment.settings.features.bands is None

    @cached_property
    def image(self) -> list[str]:
        """The pixel feature of each of `bands`."""
        names = [name for band in self.bands for name in self._composites[band]]
        if len(names) > len(self.bands):
            raise StudyError(
                f"A patch has one image a year, but {self._experiment.section} makes {listing(names, 8)}. "
                "Keep one window and one statistic under its features."
            )
        return names

    @cached_property
    def grey_range(self) -> tuple[float, float]:
        """The values that become 0 and 255."""
        if given := self._experiment.settings.features.texture.range:
            return given
        for sensor in self._experiment.sensors:
            for band in (sensor.bands[name] for name in self.bands):
                if not band.holds_bytes:
                    raise StudyError(
                        f"Patches need greys from 0 to 255, but {band.name} of {band.path} holds {band.dtype}"
                        f"{' with a scale' * (band.dtype == 'uint8')}. Set grey = true and a radiometry under "
                        f"[sensors.{sensor.name}.prepare], or give black and white as range = [0, 4095] under "
                        f"{self._experiment.section[:-1]}.features.texture]."
                    )
        return 0, 255

    @cached_property
    def textures(self) -> list[str]:
        return texture_names(self.side) if "texture" in self._settings.features else []

    @cached_property
    def embeddings(self) -> list[str]:
        width = self.networks.embedding_width() if "embeddings" in self._settings.features else 0
        return [f"embedding_{position}" for position in range(width)]

    @cached_property
    def means(self) -> dict[str, str]:
        """The features that are means over a patch, with the pixel feature of each: layers, indices, colours."""
        of_bands = {name for names in self._composites.values() for name in names}
        colours = self.image if len(self.image) == 3 and not self.is_turned_grey else []
        others = [name for name in self._experiment.plan.names if name not in of_bands]
        return {f"mean_{name}": name for name in (*colours, *others)}

    @cached_property
    def names(self) -> list[str]:
        return [*self.textures, *self.embeddings, *self.means]

    @cached_property
    def _composites(self) -> dict[str, list[str]]:
        """The pixel features that are a band as it is, by band."""
        found: dict[str, list[str]] = {}
        for name, own in self._experiment.plan.definitions.items():
            if isinstance(own, Composite) and own.variable.source == 0 and own.variable.formula == "value":
                found.setdefault(own.variable.bands[0][1], []).append(name)
        return found
