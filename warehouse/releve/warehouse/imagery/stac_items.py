"""The items of a STAC catalog that a sensor asks for."""

import contextlib
import hashlib
import json
import operator
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import shapely

from releve.warehouse.errors import StudyError
from releve.warehouse.imagery.dates import parse_time
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.inputs import InputFiles
from releve.warehouse.limits import MAX_SCENES
from releve.warehouse.settings.sensor import StacSettings

Item = dict[str, Any]

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "neq": operator.ne,
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
    "in": lambda value, allowed: value in allowed,
}
_PAGE_SIZE = 100
_TIMEOUT_S = 60


def find_items(stac: StacSettings, inputs: InputFiles, area: shapely.Geometry | None) -> list[Item]:
    """With absolute addresses. A server's answer is kept for `refresh_hours`."""
    bbox = stac.bbox or (area.bounds if area else None)
    question = stac.model_dump_json(exclude={"assets", "refresh_hours"}) + str(bbox)
    kept = inputs.root / ".releve" / f"stac-{hashlib.sha256(question.encode()).hexdigest()[:16]}.json"
    with contextlib.suppress(OSError, ValueError):
        if time.time() - kept.stat().st_mtime < stac.refresh_hours * 3600:
            return json.loads(kept.read_bytes())
    items = _fetch(stac, stac.url if is_url(stac.url) else str(inputs.path(stac.url)), bbox)
    if not items:
        raise StudyError(f"{stac.url} has no item that fits. Check collections, dates, bbox and query.")
    if len(items) > MAX_SCENES:
        raise StudyError(f"{stac.url} gives more than the limit of {MAX_SCENES:,} scenes. Narrow dates, bbox or query.")
    if is_url(stac.url):
        with contextlib.suppress(OSError):
            kept.parent.mkdir(exist_ok=True)
            kept.write_text(json.dumps(items))
    return items


def taken_at(item: Item) -> str:
    return item["properties"].get("datetime") or item["properties"]["start_datetime"]


def _fetch(stac: StacSettings, address: str, bbox: Sequence[float] | None) -> list[Item]:
    try:
        from pystac import STACError, STACTypeError
        from pystac_client.exceptions import APIError
    except ImportError as error:
        raise StudyError('STAC needs an extra. In Relevé\'s folder, run: pip install ".[stac]"') from error
    try:
        # Servers may ignore conditions that they do not support, so all are applied here too.
        fitting = (item for item in _candidates(stac, address, bbox) if _fits(item, stac, bbox))
        return list({(item.get("collection"), item["id"]): item for item in islice(fitting, MAX_SCENES + 1)}.values())
    except (APIError, STACError, STACTypeError, OSError, ValueError, KeyError) as error:
        cause = " ".join(str(error).split())[:200]
        raise StudyError(
            f"{stac.url} cannot be read as STAC ({cause}). Check the address and the connection."
        ) from error


def _candidates(stac: StacSettings, address: str, bbox: Sequence[float] | None) -> Iterator[Item]:
    from pystac_client import Client
    from pystac_client.stac_api_io import StacApiIO
    from urllib3 import Retry

    retry = Retry(
        total=5, connect=2, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504), allowed_methods=None
    )
    io = StacApiIO(max_retries=retry, timeout=_TIMEOUT_S)
    document = io.read_json(address)
    if not any(link.get("rel") == "search" for link in document.get("links", ())):
        yield from _linked_items(address, io.read_json, {address})
        return
    if not bbox or not stac.collections:
        raise StudyError(f"A search of {address} needs collections, and either bbox or an [area] in study.toml.")
    client = Client.open(address, stac_io=io)
    search = client.search(
        collections=stac.collections,
        bbox=tuple(bbox),
        datetime="/".join(map(str, stac.dates)) if stac.dates else None,
        query=stac.query if stac.query and client.conforms_to("QUERY") else None,
        limit=_PAGE_SIZE,
    )
    for item in search.items_as_dicts():
        yield _standalone(item, next((link["href"] for link in item["links"] if link["rel"] == "self"), address))


def _linked_items(address: str, read: Callable[[str], Item], visited: set[str]) -> Iterator[Item]:
    from pystac.utils import make_absolute_href

    document = read(address)
    if document["type"] == "Feature":
        yield _standalone(document, address)
    for link in document.get("links", ()):
        if link["rel"] in ("child", "item") and (target := make_absolute_href(link["href"], address)) not in visited:
            visited.add(target)
            yield from _linked_items(target, read, visited)


def _standalone(item: Item, address: str) -> Item:
    from pystac.utils import make_absolute_href

    assets = {key: one | {"href": make_absolute_href(one["href"], address)} for key, one in item["assets"].items()}
    return item | {"assets": assets, "links": [], "geometry": None}


def _fits(item: Item, stac: StacSettings, bbox: Sequence[float] | None) -> bool:
    properties, when = item["properties"], parse_time(taken_at(item))
    if stac.collections and item.get("collection") not in stac.collections:
        return False
    if stac.dates and when and when.time and not stac.dates[0] <= when.time.date() <= stac.dates[1]:
        return False
    if bbox and (own := item.get("bbox")):
        (west, south), (east, north) = own[:2], own[len(own) // 2 :][:2]
        if south > bbox[3] or north < bbox[1] or (west <= east and (west > bbox[2] or east < bbox[0])):
            return False
    try:
        return all(
            properties.get(key) is not None and _COMPARISONS[comparison](properties[key], value)
            for key, conditions in stac.query.items()
            for comparison, value in conditions.items()
        )
    except TypeError as error:
        raise StudyError(f"query does not fit the item {item['id']} ({error}). Write numbers without quotes.") from None
