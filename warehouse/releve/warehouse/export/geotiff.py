"""A map as a GeoTIFF on its own grid, with colours, and with class names in the sidecar that GDAL reads."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from releve.warehouse.export.legend import NODATA, LegendEntry
from releve.warehouse.grid import Window
from releve.warehouse.storage.maps import StoredMap

_BLOCK = 512


def write_geotiff(path: Path, stored: StoredMap, legend: Sequence[LegendEntry], threads: int) -> None:
    import rasterio

    values = {(entry.status, entry.name if entry.status == "classified" else None): entry.value for entry in legend}
    lookup = np.array([*(values.get((status, name), NODATA) for name, status, _ in stored.outcomes), NODATA], np.uint8)
    extent = reduce(Window.hull, stored.windows or [Window(0, 0, 1, 1)])
    inside = Window(0, 0, *extent.shape)
    # Each block of the file is written once and whole. The others are left out, so empty ground costs nothing.
    shifted = (window._replace(row=window.row - extent.row, col=window.col - extent.col) for window in stored.windows)
    blocks = sorted({part for window in shifted for tile in window.tiles(_BLOCK) if (part := tile.overlap(inside))})
    layout = {
        "tiled": True,
        "blockxsize": _BLOCK,
        "blockysize": _BLOCK,
        "sparse_ok": True,
        "bigtiff": "if_safer",
    }
    with (
        rasterio.Env(GDAL_CACHEMAX=2**25),
        rasterio.open(
            path, "w", "GTiff", extent.width, extent.height, 1, stored.grid.crs, stored.grid.transform(extent), "uint8",
            nodata=NODATA, compress="deflate", zlevel=3, num_threads=threads, **layout,
        ) as file,
    ):  # fmt: skip
        file.write_colormap(1, {entry.value: (*bytes.fromhex(entry.colour[1:]), 255) for entry in legend})
        file.set_band_description(1, "class")
        file.update_tags(1, **{f"class_{entry.value}": entry.name for entry in legend})
        for row, col, height, width in blocks:
            outcomes = stored.read(Window(extent.row + row, extent.col + col, height, width))
            file.write(lookup[outcomes], 1, window=((row, row + height), (col, col + width)))


def write_class_names(path: Path, legend: Sequence[LegendEntry]) -> None:
    names = {entry.value: entry.name for entry in legend}
    dataset = ElementTree.Element("PAMDataset")
    categories = ElementTree.SubElement(ElementTree.SubElement(dataset, "PAMRasterBand", band="1"), "CategoryNames")
    for value in range(max(names) + 1):
        ElementTree.SubElement(categories, "Category").text = names.get(value, "")
    # GDAL does not read the file if it starts with an XML declaration.
    ElementTree.ElementTree(dataset).write(path, encoding="utf-8", xml_declaration=False)
