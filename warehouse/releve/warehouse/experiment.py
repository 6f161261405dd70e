"""An experiment: its grid, its study area, and the partitions that it trains on and maps."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from releve.udfs.learners import learner
from releve.udfs.learners.base import Network
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.features.plan import FeaturePlan
from releve.warehouse.grid import Grid
from releve.warehouse.imagery.scene import Scene
from releve.warehouse.limits import MAX_GRID_CELLS
from releve.warehouse.region import Region
from releve.warehouse.sensor import Partition, Sensor, first_of_year, footprint, frames
from releve.warehouse.settings.labels import VectorSettings
from releve.warehouse.settings.objects import OBJECT_SOURCES
from releve.warehouse.storage.manifest import fingerprint

if TYPE_CHECKING:
    from releve.warehouse.patches.plan import PatchPlan
    from releve.warehouse.study import Study


class Experiment:
    def __init__(self, study: "Study", name: str) -> None:
        self.study, self.name = study, name
        self.settings = study.settings.with_variants[name]
        self.section, self.is_mapped = f"[experiments.{name}]", True
        self._base_name = None
        for base, settings in study.settings.experiments.items():
            if (variant := name.removeprefix(f"{base}_")) != name and variant in settings.variants:
                self.section, self._base_name = f"[experiments.{base}.variants.{variant}]", base
                self.is_mapped = "map_years" in settings.variants[variant]

    @property
    def base(self) -> "Experiment | None":
        """The experiment that this one is a variant of."""
        return self.study.experiments[self._base_name] if self._base_name else None

    @cached_property
    def units_owner(self) -> "Experiment | None":
        """Whose objects it classifies, if any. A variant takes its experiment's, unless it says otherwise."""
        if self.settings.unit != "object":
            return None
        base, sources = self.base, set(OBJECT_SOURCES)
        if base is None or base.units_owner is None or base.grid != self.grid:
            return self
        is_alike = base.settings.objects.model_dump(include=sources) == self.settings.objects.model_dump(
            include=sources
        )
        return base if is_alike and set(self.sampled_partitions) <= set(base.sampled_partitions) else self

    @property
    def polygon_files(self) -> Sequence[VectorSettings]:
        """Where its objects come from, unless they are delineated."""
        given = self.settings.objects.polygons
        return [given] if given else self.study.settings.labels

    @property
    def sensors(self) -> list[Sensor]:
        return [self.study.sensors[name] for name in self.settings.sensors]

    @property
    def grid(self) -> Grid:
        """Of samples and maps. A patch is one of its cells."""
        size = self.settings.patches.size_m
        return Grid(self.study.crs, 0, 0, size, size) if self.settings.unit == "patch" else self.pixel_grid

    @property
    def pixel_grid(self) -> Grid:
        """On which `plan` is computed."""
        return self.patches.pixel_grid if self.settings.unit == "patch" else self.sensors[0].grid

    @property
    def feature_names(self) -> list[str]:
        """The candidate features of its unit."""
        return self.patches.names if self.settings.unit == "patch" else self.plan.names

    @cached_property
    def patches(self) -> "PatchPlan":
        from releve.warehouse.patches.plan import PatchPlan

        return PatchPlan(self)

    @property
    def patch_inputs(self) -> list[object]:
        """What the features of its patches depend on, beside their pixels."""
        if self.settings.unit != "patch":
            return []
        settings, plan = self.settings.patches, self.patches
        backbone = plan.networks.backbone_digest() if "embeddings" in settings.features else None
        return [plan.pixel_grid, plan.image, settings.min_cover, sorted({*settings.features}), backbone]

    @property
    def sees_images(self) -> bool:
        """Whether any of its learners takes the patches' images."""
        return any(learner(name).sees_images for name in self.settings.learners)

    @property
    def network(self) -> Network:
        return self.patches.networks.network if self.settings.unit == "patch" else Network()

    @property
    def network_inputs(self) -> list[object]:
        """What its models depend on of `network`."""
        found: list[object] = [self.patches.networks.backbone_digest()] if "cnn" in self.settings.learners else []
        return [*found, self.patches.networks.weights_digest()] if "alexnet" in self.settings.learners else found

    @cached_property
    def plan(self) -> FeaturePlan:
        joined = [self.study.sensors[name] for name in self.settings.features.joined_sensors]
        return FeaturePlan(
            self.section, self.settings, self.sensors, joined, self.study.settings.layers, self.study.inputs
        )

    @cached_property
    def train_years(self) -> list[int]:
        return self._years(self.settings.train_years, "train_years")

    @cached_property
    def map_years(self) -> list[int]:
        return self._years(self.settings.map_years, "map_years")

    @property
    def sampled_partitions(self) -> list[Partition]:
        return self._partitions([*self.train_years, *self.map_years])

    @property
    def mapped_partitions(self) -> list[Partition]:
        return self._partitions(self.map_years) if self.is_mapped else []

    @property
    def change_series(self) -> list[Partition]:
        """The maps between which change is measured: one for each year, in order."""
        mapped = self.mapped_partitions
        return [
            own for year in sorted({partition.year for partition in mapped}) if (own := first_of_year(mapped, year))
        ]

    @property
    def compared_partitions(self) -> list[tuple[Partition, Partition]]:
        """Consecutive mapped years, and first to last."""
        series = self.change_series
        return [*pairwise(series), *([(series[0], series[-1])] if len(series) > 2 else [])]

    @cached_property
    def area(self) -> Region:
        imagery = footprint(self._scenes, self.grid.crs)
        boundary = self.study.boundary(self.grid.crs)
        if boundary is not None and boundary.intersection(imagery).area == 0:
            assert self.study.settings.area is not None
            raise StudyError(
                f"The study area in {self.study.settings.area.path} misses the imagery of {self.section}.\n"
                f"  area:    {describe_extent(boundary.bounds)}\n  imagery: {describe_extent(imagery.bounds)}\n"
                "If the file's coordinate system is wrong, set crs under [area] in study.toml."
            )
        area = Region(imagery if boundary is None else boundary, self.grid)
        if area.window.size > MAX_GRID_CELLS:
            raise StudyError(
                f"The study area of {self.section} spans {area.window.height:,} by {area.window.width:,} cells, and a "
                f"map is limited to {MAX_GRID_CELLS:,}. Set a smaller [area], or a coarser resolution under "
                f"[sensors.{self.sensors[0].name}.grid]. A single scene with a wrong position can also cause this."
            )
        return area

    @cached_property
    def area_digest(self) -> str:
        """Identifies the cells of `area`, without the work of drawing it."""
        if given := self.study.settings.area:
            return fingerprint(self.grid, given.model_copy(update={"path": ""}), self.study.digests([given]))
        return fingerprint(self.grid, frames(self._scenes))

    @property
    def _scenes(self) -> list[Scene]:
        return [scene for sensor in self.sensors for scene in sensor.scenes]

    def _years(self, given: list[int] | None, key: str) -> list[int]:
        with_imagery = sorted({year for sensor in self.sensors for year in sensor.years})
        if missing := [year for year in given or () if year not in with_imagery]:
            raise StudyError(
                f"{key} under {self.section} names {listing(missing)}, but its imagery is from "
                f"{listing(with_imagery)}. Remove the year, or add its files."
            )
        return with_imagery if given is None else sorted(set(given))

    def _partitions(self, years: list[int]) -> list[Partition]:
        return [Partition(sensor.name, year) for sensor in self.sensors for year in sensor.years if year in years]


def describe_extent(bounds: tuple[float, float, float, float]) -> str:
    left, bottom, right, top = bounds
    digits = 0 if max(map(abs, bounds)) > 360 else 5
    return f"x {left:,.{digits}f} to {right:,.{digits}f}, y {bottom:,.{digits}f} to {top:,.{digits}f}"
