"""What is known about images before any pixel is read."""

from dataclasses import dataclass, field
from datetime import datetime

from releve.warehouse.grid import Frame
from releve.warehouse.settings.sensor import QualityRule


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
