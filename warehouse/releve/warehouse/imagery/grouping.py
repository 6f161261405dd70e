"""Which layers of which files make up each scene."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import shapely

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.imagery import band_names
from releve.warehouse.imagery.band_choice import choose_bands
from releve.warehouse.imagery.headers import Raster, read_rasters
from releve.warehouse.imagery.naming import name_layers
from releve.warehouse.imagery.piece import Piece
from releve.warehouse.imagery.products import Product, acquisition_of, choose_products
from releve.warehouse.imagery.timing import time_rasters
from releve.warehouse.inputs import InputFiles
from releve.warehouse.limits import MAX_BANDS, MAX_SCENES
from releve.warehouse.settings.sensor import SensorSettings

_SAME_GROUND = 0.9  # intersection over union
_FEWER_SCENES = "scenes. Narrow files, or join mosaic tiles with gdalbuildvrt"


def arrange(
    name: str, rasters: Sequence[Raster], settings: SensorSettings, inputs: InputFiles, notes: list[str]
) -> list[list[Piece]]:
    """The named layers of each scene, without reading any file whole."""
    products = choose_products(rasters, settings.product, inputs.root)
    grounds = find_grounds(rasters)
    timings = time_rasters(products, grounds, settings, inputs, notes)
    widest = max(max(Counter(timing.whens).values()) for timing in timings.values())
    if not settings.bands:
        _refuse_above(MAX_BANDS, widest, name, "bands in a scene. Pick some with bands, or give a stack its dates")
    images = name_layers(timings, products, grounds, settings, inputs, notes)
    pieces = choose_bands(images, settings, inputs, notes)
    if not pieces and settings.product is None and any(products.values()):
        notes.append(f"{rasters[0].name} is named like a product but has none of its bands, so it is read as it is.")
        return arrange(name, rasters, settings.model_copy(update={"product": []}), inputs, notes)
    if not pieces:
        raise StudyError(
            f"{rasters[0].path} holds no band that its product describes. Name the bands in order with bands under "
            f"[sensors.{name}], or set product = []."
        )
    used = {piece.raster for piece in pieces}
    if unused := [
        one.name for one in rasters if one not in used and len(one.layers) > 1 and not _is_ignored(one, products[one])
    ]:
        notes.append(f"No band is taken from {listing(unused, 3)}.")
    groups = _group(pieces)
    _refuse_above(MAX_SCENES, len(groups), name, _FEWER_SCENES)
    _refuse_above(MAX_BANDS, max(map(len, groups)), name, "bands in a scene. Pick fewer with bands")
    return groups


def find_grounds(rasters: Sequence[Raster]) -> dict[Raster, int]:
    """A number for each raster, shared by those that cover the same ground at whatever resolution."""
    frames = list(dict.fromkeys(raster.frame for raster in rasters))
    outlines = [frame.outline(frames[0].crs) for frame in frames]
    tree, numbers = shapely.STRtree(outlines), {}
    for number, (frame, outline) in enumerate(zip(frames, outlines, strict=True)):
        if frame in numbers:
            continue
        numbers[frame] = number
        for other in tree.query(outline.centroid):
            shared = outline.intersection(outlines[other]).area
            if shared >= _SAME_GROUND * (outline.area + outlines[other].area - shared):
                numbers.setdefault(frames[other], number)
    return {raster: numbers[raster.frame] for raster in rasters}


def refuse_too_many_files(name: str, paths: Sequence[str], inputs: InputFiles, crs: str | None = None) -> None:
    """Counts scenes by the names of their files, since opening this many would take minutes."""
    if len(paths) > MAX_SCENES:
        [(first, product), *_] = choose_products(read_rasters(paths[0], inputs, crs), None, inputs.root).items()
        scenes = {
            acquisition_of(replace(first, path=path), product) or band_names.BAND_WORD.sub("", path) for path in paths
        }
        _refuse_above(MAX_SCENES, len(scenes), name, _FEWER_SCENES)


def _is_ignored(raster: Raster, product: Product | None) -> bool:
    return bool(raster.layers[0].subdataset or (product and product.ignore and product.ignore.search(raster.path)))


def _refuse_above(limit: int, count: int, name: str, what: str) -> None:
    if count > limit:
        raise StudyError(f"Sensor {name} is above the limit of {limit:,} with {count:,} {what}.")


def _group(pieces: Sequence[Piece]) -> list[list[Piece]]:
    by_place = defaultdict(list)
    for piece in pieces:
        by_place[piece.when, piece.ground].append(piece)
    groups = []
    for together in by_place.values():
        by_source = defaultdict(list)
        is_one = len({piece.name for piece in together}) == len(together)
        for piece in together:
            by_source[piece.source if piece.acquisition or not is_one else ""].append(piece)
        groups += [_finest_copies(group) for group in by_source.values()]
    return groups


def _finest_copies(pieces: Sequence[Piece]) -> list[Piece]:
    chosen: dict[str, Piece] = {}
    for piece in sorted(pieces, key=lambda piece: piece.raster.frame.cell_size):
        first = chosen.setdefault(piece.name, piece)
        if first is not piece and not piece.acquisition:
            raise StudyError(
                f'{first.raster.path} and {piece.raster.path} both give the band "{piece.name}" for one time and '
                "place. Leave one out with exclude, or name the bands with bands."
            )
    return list(chosen.values())
