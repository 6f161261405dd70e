"""What is known about images before any pixel is read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from releve.warehouse.grid import Frame, Window
from releve.warehouse.settings.sensor import QualityRule

if TYPE_CHECKING:
    from releve.warehouse.imagery.reading import BandReader, Plane


@dataclass(frozen=True)
class Band:
    """One layer of one file, and how to understand its numbers."""

    name: str
    path: str
    """Relative to the study folder, absolute, or a URL."""
    index: int
    """Position in the file, from 1."""
    frame: Frame
    dtype: str
    digest: str
    """Identifies the file's content, wherever the file lies."""
    subdataset: str | None = None
    nodata: tuple[float, ...] = ()
    """Stored values that mean no observation. NaN always does."""
    valid_range: tuple[float, float] | None = None
    """Stored values outside this range mean no observation."""
    fill: float | None = None
    """A cell is no observation where every measured band of the file holds this, as in a black border."""
    has_mask: bool = False
    """The file has a mask or a real alpha band, which GDAL's mask of this band reflects."""
    scale: float = 1.0
    offset: float = 0.0
    """The physical value is stored * scale + offset."""
    is_categorical: bool = False
    """Holds classes or quality bits, or serves a quality rule: never averaged, and never a feature."""
    symbol: str | None = None
    """Its symbol in spyndex's catalogue of indices, such as N or RE1."""
    wavelength_nm: float | None = None

    @property
    def holds_bytes(self) -> bool:
        """From 0 to 255 and unscaled, as in a photograph."""
        return (self.dtype, self.scale, self.offset) == ("uint8", 1, 0)


@dataclass(frozen=True)
class Scene:
    """The bands of one acquisition on one piece of ground."""

    name: str
    """For people: usually the file or product name."""
    time: datetime | None
    """Naive UTC, midnight where only the day is known, None where only the year is."""
    year: int
    """The sensor's year, which may start in any month."""
    bands: tuple[Band, ...]
    quality: tuple[QualityRule, ...] = field(default=(), hash=False)

    @property
    def measured(self) -> list[Band]:
        return [band for band in self.bands if not band.is_categorical]

    @property
    def original(self) -> "Scene":
        """As its files hold it."""
        return self

    @property
    def operations(self) -> list["Operation"]:
        """What leads from the original to this scene, in order."""
        return []


class Operation(Protocol):
    """One stage of preparation. Its `repr` identifies what it computes."""

    @property
    def is_fitted(self) -> bool:
        """False while it waits for figures that a step has to measure on the image."""

    def planes(self, reader: "BandReader", source: Scene, bands: Sequence[Band], window: Window) -> list["Plane"]:
        """Some of the bands that it makes of `source`, in their stored types."""


@dataclass(frozen=True, kw_only=True)
class PreparedScene(Scene):
    """Its bands are computed as they are read. Each names the file of the band that it mostly comes from."""

    source: Scene
    operation: Operation

    @classmethod
    def of(cls, source: Scene, operation: Operation, measured: Iterable[Band]) -> "PreparedScene":
        bands = (*measured, *(band for band in source.bands if band.is_categorical))
        return cls(source.name, source.time, source.year, bands, source.quality, source=source, operation=operation)

    @property
    def original(self) -> Scene:
        return self.source.original

    @property
    def operations(self) -> list[Operation]:
        return [*self.source.operations, self.operation]
