"""Rasters from a STAC API or a static catalog."""

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import shapely

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.imagery.headers import Layer, Raster, bare, checked_frame, read_rasters
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.inputs import InputFiles
from releve.warehouse.limits import MAX_SCENES
from releve.warehouse.settings.sensor import StacSettings

if TYPE_CHECKING:
    from pystac import Item

Bounds = tuple[float, float, float, float]

_TESTS = {"eq": operator.eq, "neq": operator.ne, "lt": operator.lt, "lte": operator.le, "gt": operator.gt}
_TESTS |= {"gte": operator.ge, "in": lambda value, allowed: value in allowed}
_PROPERTIES_KEPT = ("s2:processing_baseline", "s2:product_uri", "earthsearch:boa_offset_applied")
_PICTURES = {"thumbnail", "overview", "visual"}


def stac_rasters(
    stac: StacSettings, crs: str | None, inputs: InputFiles, area: shapely.Geometry | None
) -> list[Raster]:
    """One raster for each asset. Only assets that the catalog describes too thinly are opened."""
    bounds = stac.bbox or (None if area is None else area.bounds)
    url = stac.url if is_url(stac.url) else str(inputs.path(stac.url))

    def search() -> list[dict[str, Any]]:
        return _search(url, stac, bounds)

    question = f"{stac.model_dump_json(exclude={'refresh_hours'})} {bounds}"
    assets = inputs.remember_for(stac.refresh_hours * 3600, question, search) if is_url(url) else search()
    return [raster for asset in assets for raster in _rasters(asset, inputs, crs)]


def _search(url: str, stac: StacSettings, bounds: Bounds | None) -> list[dict[str, Any]]:
    try:
        from pystac import STACError, STACTypeError
        from pystac_client.exceptions import APIError
    except ImportError as error:
        raise StudyError('STAC needs an extra. Install it with: pip install "releve[stac]"') from error
    try:
        items: dict[str, Item] = {}
        for item in _items(url, stac, bounds):
            if _is_wanted(item, stac, bounds):
                items[f"{item.collection_id} {item.id}"] = item
            if len(items) > MAX_SCENES:
                raise StudyError(f"{url} gives more than the limit of {MAX_SCENES:,} scenes. Narrow dates or bbox.")
    except (APIError, STACError, STACTypeError, OSError, ValueError) as error:
        raise StudyError(f"{url} cannot be read as STAC ({str(error)[:200]}). Check url and the connection.") from error
    assets = [asset for _, item in sorted(items.items()) for asset in _assets(item, stac.assets)]
    if not assets:
        raise StudyError(f"{url} has no item with rasters that fits. Check collections, dates, bbox and query.")
    return assets


def _items(url: str, stac: StacSettings, bounds: Bounds | None) -> Iterator["Item"]:
    import pystac
    from pystac_client import Client
    from pystac_client.stac_api_io import StacApiIO
    from urllib3 import Retry

    retry = Retry(total=5, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504), allowed_methods=None)
    io = StacApiIO(max_retries=retry, timeout=60)
    top = io.read_json(url)
    if top.get("type") == "Feature":
        yield pystac.Item.from_dict(top, href=url)
    elif any("item-search" in ability for ability in top.get("conformsTo", ())):
        if bounds is None or not stac.collections:
            raise StudyError(f"A search of {url} needs collections, and a bbox or a study area. Set them under stac.")
        has_query = any(ability.endswith("#query") for ability in top["conformsTo"])
        search = Client.open(url, stac_io=io).search(
            collections=stac.collections,
            bbox=bounds,
            datetime="/".join(map(str, stac.dates)) if stac.dates else None,
            query=stac.query if has_query and stac.query else None,
        )
        yield from search.items()
    else:
        static = io if is_url(url) else pystac.StacIO.default()
        yield from pystac.Catalog.from_file(url, static).get_items(recursive=True)


def _time(item: "Item") -> str:
    return item.datetime.isoformat() if item.datetime else item.properties["start_datetime"]


def _is_wanted(item: "Item", stac: StacSettings, bounds: Bounds | None) -> bool:
    """Static catalogs filter nothing, and servers may ignore a query."""
    if stac.collections and item.collection_id not in stac.collections:
        return False
    if stac.dates and not str(stac.dates[0]) <= _time(item)[:10] <= str(stac.dates[1]):
        return False
    if bounds and item.geometry and not shapely.geometry.shape(item.geometry).intersects(shapely.box(*bounds)):
        return False
    try:
        return all(
            item.properties.get(key) is not None and _TESTS[test](item.properties[key], value)
            for key, tests in stac.query.items()
            for test, value in tests.items()
        )
    except TypeError as error:
        raise StudyError(f"query = {stac.query} does not fit {item.id}: {error}. Write numbers unquoted.") from error


def _assets(item: "Item", wanted: list[str]) -> Iterator[dict[str, Any]]:
    if missing := [key for key in wanted if key not in item.assets]:
        raise StudyError(f'{item.id} has no asset "{missing[0]}". Set assets to some of {listing(item.assets, 40)}.')

    def of_type(*kinds: str) -> list[str]:
        return [
            key
            for key, asset in item.assets.items()
            if any(kind in (asset.media_type or asset.href).lower() for kind in kinds)
            and not _PICTURES & {key, *(asset.roles or ())}
        ]

    tags = {key: str(item.properties[key]) for key in _PROPERTIES_KEPT if key in item.properties}
    tags |= {"datetime": _time(item), "collection": item.collection_id or "", "item": item.id}
    # Some catalogs list each band twice, as a GeoTIFF and as JPEG 2000.
    for key in wanted or of_type("tif") or of_type("jp2"):
        fields = item.properties | item.assets[key].extra_fields
        code = fields.get("proj:epsg")
        yield {
            "href": item.assets[key].get_absolute_href() or item.assets[key].href,
            "tags": tags | {"asset": key},
            "crs": fields.get("proj:code") or (f"EPSG:{code}" if code else fields.get("proj:wkt2")),
            "transform": fields.get("proj:transform"),
            "shape": fields.get("proj:shape"),
            "bands": fields.get("raster:bands", []),
        }


def _rasters(asset: dict[str, Any], inputs: InputFiles, crs: str | None) -> list[Raster]:
    href, bands = asset["href"], asset["bands"]
    path = href if is_url(href) else inputs.text(href)
    is_described = len(bands) == 1 and "data_type" in bands[0] and asset["transform"] and asset["shape"]
    if is_url(path) and is_described and asset["crs"]:
        height, width = asset["shape"]
        header = {"crs": asset["crs"], "transform": asset["transform"][:6], "width": width, "height": height}
        rasters = [Raster(path, checked_frame(bare(path), header, crs), [Layer(1, bands[0]["data_type"])])]
    else:
        rasters = read_rasters(path, inputs, asset["crs"] or crs)
    for raster in rasters:
        raster.tags = asset["tags"]
        if len(bands) == len(raster.layers):
            raster.layers = [_as_listed(layer, band) for layer, band in zip(raster.layers, bands, strict=True)]
        if len(raster.layers) == 1:
            raster.layers = [raster.layers[0]._replace(label=asset["tags"]["asset"])]
    return rasters


def _as_listed(layer: Layer, band: dict[str, Any]) -> Layer:
    # A nodata of "nan" is text in JSON, and NaN is no observation anyway.
    numbers = {key: band[key] for key in ("scale", "offset", "nodata") if isinstance(band.get(key), int | float)}
    return layer._replace(**numbers)
