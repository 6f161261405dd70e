"""STAC assets as rasters, with what their catalog knows about them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import shapely

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.imagery.headers import Layer, Raster, bare, read_rasters
from releve.warehouse.imagery.products import Product, candidate_products, recognise
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.imagery.stac_items import Item, find_items, taken_at
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.sensor import SensorSettings, StacSettings

_PROPERTIES = ("platform", "s2:processing_baseline", "s2:product_uri", "earthsearch:boa_offset_applied")
_NOT_DATA = {"thumbnail", "overview", "visual", "metadata"}
_CONNECTIONS = 8


def stac_rasters(
    stac: StacSettings, settings: SensorSettings, inputs: InputFiles, area: shapely.Geometry | None
) -> list[Raster]:
    candidates = candidate_products(settings.product, inputs.root)
    wanted = []
    for item in find_items(stac, inputs, area):
        tags = {key: str(item["properties"][key]) for key in _PROPERTIES if key in item["properties"]}
        tags |= {"stac_item": item["id"], "stac_collection": item.get("collection") or "", "stac_time": taken_at(item)}
        is_named = len(settings.product or ()) == 1
        product = candidates[0] if is_named else recognise([" ".join(tags.values())], candidates)
        wanted += [(item["assets"][key], tags | {"stac_asset": key}) for key in _asset_keys(item, stac, product)]

    def read(asset: dict[str, Any], tags: dict[str, str]) -> Raster:
        path = asset["href"] if is_url(asset["href"]) else inputs.text(asset["href"])
        raster = read_rasters(path, inputs, settings.crs)[0]
        return replace(raster, tags=raster.tags | tags, layers=[_described(layer, asset) for layer in raster.layers])

    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        return list(pool.map(read, *zip(*wanted, strict=True)))


def _asset_keys(item: Item, stac: StacSettings, product: Product | None) -> list[str]:
    assets = item["assets"]
    if missing := [key for key in stac.assets if key not in assets]:
        raise StudyError(
            f'The item {item["id"]} has no asset "{missing[0]}".{did_you_mean(missing[0], assets)} '
            f"It has {listing(assets, 40)}."
        )
    keys = [key for key, asset in assets.items() if _format(asset) and not _NOT_DATA & {key, *asset.get("roles", ())}]
    if product:
        # Where a band comes in both formats, the GeoTIFF can be read by windows.
        keys.sort(key=lambda key: _format(assets[key]) == "tif")
        names = {
            key: product.band_in(key) or product.band_in(bare(assets[key]["href"]).rpartition("/")[2]) for key in keys
        }
        keys = list({name: key for key, name in names.items() if name}.values()) or keys
    if not (stac.assets or keys):
        raise StudyError(
            f"The item {item['id']} has no GeoTIFF or JPEG 2000 of data. Choose assets from {listing(assets)}."
        )
    return stac.assets or keys


def _format(asset: dict[str, Any]) -> str | None:
    described = asset.get("type") or bare(asset["href"]).rpartition(".")[2].lower()
    return next((kind for kind in ("tif", "jp2") if kind in described), None)


def _described(layer: Layer, asset: dict[str, Any]) -> Layer:
    """STAC 1.0 describes a band in two lists, and 1.1 in one list and in the asset itself."""
    facts = dict(asset)
    for key in ("eo:bands", "raster:bands", "bands"):
        facts |= asset[key][layer.index - 1] if len(asset.get(key, ())) >= layer.index else {}
    facts = {key.rpartition(":")[2]: value for key, value in facts.items()}
    return layer._replace(
        label=facts.get("common_name") or facts.get("name") or layer.label,
        nodata=facts["nodata"] if isinstance(facts.get("nodata"), int | float) else layer.nodata,
        scale=facts.get("scale", layer.scale),
        offset=facts.get("offset", layer.offset),
        wavelength_nm=round(1000 * facts.get("center_wavelength", 0), 4) or layer.wavelength_nm,
    )
