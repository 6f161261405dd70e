"""From a sensor's settings to its scenes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import NamedTuple

import shapely

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.imagery import band_names
from releve.warehouse.imagery.band_choice import choose_bands
from releve.warehouse.imagery.calibration import calibrate
from releve.warehouse.imagery.files import find_rasters
from releve.warehouse.imagery.glimpse import glimpse
from releve.warehouse.imagery.headers import Raster, read_rasters
from releve.warehouse.imagery.naming import name_layers
from releve.warehouse.imagery.piece import Piece
from releve.warehouse.imagery.products import Encoding, Product, acquisition_of, choose_products
from releve.warehouse.imagery.scene import Band, Scene
from releve.warehouse.imagery.timing import time_rasters
from releve.warehouse.inputs import InputFiles
from releve.warehouse.limits import MAX_BANDS, MAX_SCENES
from releve.warehouse.settings.sensor import QualityRule, SensorSettings

_SAME_GROUND = 0.9  # intersection over union
_FEWER_SCENES = "scenes. Narrow files, or join mosaic tiles with gdalbuildvrt"


class Discovery(NamedTuple):
    scenes: list[Scene]
    """By time, then name."""
    notes: list[str]
    """What was assumed or left out."""


def find_scenes(
    name: str, settings: SensorSettings, inputs: InputFiles, area: shapely.Geometry | None = None
) -> Discovery:
    """`area`, in longitude and latitude, narrows a STAC search."""
    notes: list[str] = []
    if bool(settings.files) == bool(settings.stac):
        raise StudyError(f"[sensors.{name}] needs one of files, stac and from_sensor, to say where its images are.")
    if settings.stac:
        from releve.warehouse.imagery.stac import stac_rasters

        rasters = stac_rasters(settings.stac, settings, inputs, area)
    else:
        paths = find_rasters(settings.files, inputs, settings.exclude)
        refuse_too_many_files(name, paths, inputs, settings.crs)
        rasters = [raster for path in paths for raster in read_rasters(path, inputs, settings.crs)]
    groups = arrange(name, rasters, settings, inputs, notes)
    rules = [_quality_rules(name, group, settings) for group in groups]
    for at, group in enumerate(groups):
        if alpha := next((replace(one, layer=one.unmasked_alpha) for one in group if one.unmasked_alpha), None):
            group.append(replace(alpha, layer=alpha.layer._replace(nodata=None), name="alpha", name_in_product=""))
            rules[at] = (QualityRule(band="alpha", reason="transparent", values=[0]), *rules[at])
    codes = {rule.band for own in rules for rule in own}
    codes |= {piece.name for group in groups for piece in group if piece.is_code}
    _check_measured(name, groups, codes, notes)
    encodings = calibrate(groups, codes, settings, inputs, notes)
    symbols = _symbols([piece for group in groups for piece in group if piece.name not in codes])
    digest = cache(lambda raster: raster.digest(inputs))
    scenes = []
    for group, quality in zip(groups, rules, strict=True):
        bands = tuple(
            _band(piece, digest(piece.raster), encodings.get(piece), settings, symbols.get(piece.name))
            for piece in sorted(group, key=lambda piece: (piece.name in codes, band_names.band_order(piece.name)))
        )
        when = group[0].when
        scenes.append(Scene(_scene_name(group), when.time, when.year(settings.year_starts), bands, quality))
    scenes.sort(key=lambda scene: (scene.time or datetime(scene.year, 1, 1), scene.name))
    return Discovery(scenes, list(dict.fromkeys(notes)))


def single_band(
    path: str, inputs: InputFiles, band: int = 1, crs: str | None = None, nodata: float | None = None
) -> list[Band]:
    """One band of a file, or of each tile of a mosaic. An evident fill value is nodata even if undeclared."""
    tiles = []
    for file in find_rasters([path], inputs):
        layers = [(raster, layer) for raster in read_rasters(file, inputs, crs) for layer in raster.layers]
        if not 1 <= band <= len(layers):
            raise StudyError(f"{file} has no band {band}. Set band to a number from 1 to {len(layers)}.")
        raster, layer = layers[band - 1]
        fills = {layer.nodata, nodata, glimpse(raster, layer, inputs).stray_fill}
        tiles.append(
            Band(
                "value",
                file,
                layer.index,
                raster.frame,
                layer.dtype,
                raster.digest(inputs),
                layer.subdataset,
                nodata=tuple(sorted(value for value in fills if value is not None)),
                has_mask=raster.mask == "mask" or (raster.mask == "alpha" and len(layers) == 2),
                scale=layer.scale,
                offset=layer.offset,
            )
        )
    return tiles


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


def _is_ignored(raster: Raster, product: Product | None) -> bool:
    return bool(raster.layers[0].subdataset or (product and product.ignore and product.ignore.search(raster.path)))


def refuse_too_many_files(name: str, paths: Sequence[str], inputs: InputFiles, crs: str | None = None) -> None:
    """Counts scenes by the names of their files, since opening this many would take minutes."""
    if len(paths) > MAX_SCENES:
        [(first, product), *_] = choose_products(read_rasters(paths[0], inputs, crs), None, inputs.root).items()
        scenes = {
            acquisition_of(replace(first, path=path), product) or band_names.BAND_WORD.sub("", path) for path in paths
        }
        _refuse_above(MAX_SCENES, len(scenes), name, _FEWER_SCENES)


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


def _quality_rules(name: str, group: Sequence[Piece], settings: SensorSettings) -> tuple[QualityRule, ...]:
    names, product = [piece.name for piece in group], group[0].product
    if settings.quality is not None:
        rules = settings.quality
    elif product and product.quality:
        renamed = {piece.name_in_product: piece.name for piece in group}
        rules = [rule.model_copy(update={"band": renamed.get(rule.band, rule.band)}) for rule in product.quality]
    else:
        rules = [QualityRule(band=band) for band in band_names.CLOUD_MASKS if band in names]
    by_folded = {band.casefold(): band for band in names}
    for rule in rules:
        if rule.band.casefold() not in by_folded:
            raise StudyError(
                f'The scene {_scene_name(group)} lacks the quality band "{rule.band}", so its clouds cannot be masked. '
                f"It has {listing(names)}.{did_you_mean(rule.band, names)} Add the band's file, exclude the scene, or "
                f"set quality = [] under [sensors.{name}] to mask nothing."
            )
        if rule.bits and not 0 <= rule.bits[0] <= rule.bits[1] < 32:
            raise StudyError(f"bits = {list(rule.bits)} of sensor {name} must be the first and last bit, from 0 to 31.")
    return tuple(rule.model_copy(update={"band": by_folded[rule.band.casefold()]}) for rule in rules)


def _check_measured(name: str, groups: Sequence[Sequence[Piece]], codes: set[str], notes: list[str]) -> None:
    kinds = {frozenset(piece.name for piece in group) - codes: group for group in groups}
    fullest = max(kinds, key=len)
    for measured, group in kinds.items():
        if not measured & fullest:
            others = f", while {_scene_name(kinds[fullest])} has {listing(sorted(fullest), 8)}" if fullest else ""
            raise StudyError(
                f"{group[0].raster.path} gives a scene of only {listing((piece.name for piece in group), 8)}{others}. "
                f"The scenes of sensor {name} must share measured bands, and the files of a scene their date and "
                "extent. Exclude the file, give it a sensor of its own, or name the bands with bands."
            )
        if lacking := sorted(frozenset().union(*kinds) - measured):
            notes.append(f"Scenes such as {_scene_name(group)} lack {listing(lacking, 8)}, which stay empty there.")


def _symbols(pieces: Sequence[Piece]) -> Mapping[str, str]:
    """A plain name decides, then the name in the product, then the wavelength."""
    by_name = {piece.name: piece for piece in pieces}
    owners: dict[str, str] = {}
    for names in ({name: name.lower() for name in by_name}, {name: by_name[name].name_in_product for name in by_name}):
        for name, plain in names.items():
            if plain in band_names.SPECTRAL and name not in owners.values():
                owners.setdefault(band_names.SPECTRAL[plain][0], name)
    others = {name: nm for name, one in by_name.items() if (nm := one.centre_nm) and name not in owners.values()}
    for name, symbol in band_names.symbols_by_wavelength(others).items():
        owners.setdefault(symbol, name)
    return {name: symbol for symbol, name in owners.items()}


def _band(piece: Piece, digest: str, encoding: Encoding | None, settings: SensorSettings, symbol: str | None) -> Band:
    raster, layer = piece.raster, piece.layer
    declared = set() if layer.nodata is None else {layer.nodata}
    band = Band(piece.name, raster.path, layer.index, raster.frame, layer.dtype, digest, layer.subdataset)
    if encoding is None:
        nodata = declared.union(piece.described.nodata if piece.described else ())
        return replace(band, nodata=tuple(sorted(nodata)), has_mask=piece.has_mask, is_categorical=True)
    return replace(
        band,
        nodata=tuple(sorted(declared.union(encoding.nodata, settings.nodata))),
        valid_range=encoding.valid_range,
        fill=settings.fill,
        has_mask=piece.has_mask,
        scale=encoding.scale,
        offset=encoding.offset,
        symbol=symbol,
        wavelength_nm=piece.centre_nm,
    )


def _scene_name(group: Sequence[Piece]) -> str:
    first = min(group, key=lambda piece: (piece.is_code, piece.raster.path))
    if first.acquisition:
        return first.acquisition
    is_one_file = all(piece.raster is first.raster for piece in group)
    stem = first.raster.stem if is_one_file else band_names.BAND_WORD.sub("", first.raster.stem).strip("_-. ")
    is_stack = len(first.raster.layers) > sum(piece.raster is first.raster for piece in group) + 1
    day = str(first.when.time.date() if first.when.time else first.when.calendar_year)
    return f"{stem} {day}".strip() if is_stack or not stem else stem
