"""A layer of a file, while it is being named and sorted into a scene."""

from dataclasses import dataclass, field

from releve.warehouse.imagery.band_names import NOT_MEASURED
from releve.warehouse.imagery.dates import When
from releve.warehouse.imagery.headers import Layer, Raster
from releve.warehouse.imagery.products import Product, ProductBand


@dataclass(eq=False)
class Piece:
    """One layer of one file on its way to becoming a band of a scene."""

    raster: Raster
    layer: Layer
    when: When
    ground: int
    source: str
    """What tells it from the same band of another scene of that time and ground."""
    product: Product | None
    acquisition: str | None
    """The product's own name for the scene."""
    has_mask: bool
    unmasked_alpha: Layer | None
    """A real alpha band that GDAL's mask does not reflect, as beside five bands or a nodata value."""
    name: str = ""
    """Empty for a layer that is left out."""
    name_in_product: str = ""
    wavelength_nm: float | None = None
    siblings: list["Piece"] = field(default_factory=list, repr=False)
    """The layers of its product's scene, itself and those that are left out included."""

    @property
    def described(self) -> ProductBand | None:
        return self.product.bands.get(self.name_in_product) if self.product else None

    @property
    def centre_nm(self) -> float | None:
        return self.wavelength_nm or (self.described.wavelength_nm if self.described else None)

    @property
    def is_code(self) -> bool:
        """Holds quality codes or the like, and no measurement."""
        return self.described.is_quality if self.described else self.name.lower() in NOT_MEASURED
