"""The files beside a map from which GDAL takes its class names, and QGIS its style."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from releve.warehouse.export.rasters import Raster, shown_name

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_class_names(path: Path, raster: Raster) -> None:
    names = {entry.value: shown_name(raster, entry) for entry in raster.legend}
    dataset = Element("PAMDataset")
    categories = SubElement(SubElement(dataset, "PAMRasterBand", band="1"), "CategoryNames")
    for value in range(max(names) + 1):
        SubElement(categories, "Category").text = names.get(value, "")
    _write(path, dataset)


def write_style(path: Path, raster: Raster) -> None:
    """QGIS looks for one NAME.qml for both NAME.tif and NAME.gpkg, and each kind of layer reads its own part."""
    style = Element("qgis", version="3.28.0", styleCategories="Symbology")
    renderer = SubElement(SubElement(style, "pipe"), "rasterrenderer", band="1", opacity="1", alphaBand="-1")
    if raster.is_measure:
        highest = str(raster.legend[-1].value)
        renderer.attrib.update(type="singlebandpseudocolor", classificationMin="0", classificationMax=highest)
        shader = {"colorRampType": "INTERPOLATED", "minimumValue": "0", "maximumValue": highest, "clip": "0"}
        entries, tag = SubElement(SubElement(renderer, "rastershader"), "colorrampshader", shader), "item"
    else:
        renderer.set("type", "paletted")
        entries, tag = SubElement(renderer, "colorPalette"), "paletteEntry"
        style.append(_polygon_renderer(raster))
    for entry in raster.legend:
        label = shown_name(raster, entry)
        SubElement(entries, tag, value=str(entry.value), color=entry.colour, alpha="255", label=label)
    _write(path, style)


def _polygon_renderer(raster: Raster) -> Element:
    renderer = Element("renderer-v2", type="categorizedSymbol", attr='coalesce("class", "status")')
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    colours = raster.colours()
    for number, entry in enumerate(raster.legend):
        SubElement(categories, "category", value=entry.name, label=entry.name, symbol=str(number), render="true")
        symbol = SubElement(symbols, "symbol", type="fill", name=str(number), alpha="1")
        options = SubElement(SubElement(symbol, "layer", {"class": "SimpleFill"}), "Option", type="Map")
        fill = {"color": ",".join(map(str, (*colours[entry.value], 255))), "style": "solid", "outline_style": "no"}
        for name, value in fill.items():
            SubElement(options, "Option", type="QString", name=name, value=value)
    return renderer


def _write(path: Path, document: Element) -> None:
    # Without an XML declaration, since GDAL does not read a file that starts with one.
    path.write_text(_NOT_IN_XML.sub(" ", tostring(document, "unicode")), encoding="utf-8")
