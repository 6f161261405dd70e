"""From a sensor's settings to its scenes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import shapely

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.imagery import band_names
from releve.warehouse.imagery.calibration import calibrate
from releve.warehouse.imagery.files import find_rasters
from releve.warehouse.imagery.grouping import arrange, refuse_too_many_files
from releve.warehouse.imagery.headers import raster_digests, read_rasters
from releve.warehouse.imagery.piece import Piece
from releve.warehouse.imagery.products import Encoding
from releve.warehouse.imagery.scene import Band, Scene
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.sensor import QualityRule, SensorSettings


class Discovery(NamedTuple):
    scenes: list[Scene]
    """By time, then name."""
    notes: list[str]
    """What was assumed or left out."""


def find_scenes(
    name: str, settings: SensorSettings, inputs: InputFiles, area: shapely.Geometry | None = None, threads: int = 1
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
    digests = raster_digests([piece.raster for group in groups for piece in group], inputs, threads)
    scenes = []
    for group, quality in zip(groups, rules, strict=True):
        bands = tuple(
            _band(piece, digests[piece.raster], encodings.get(piece), settings, symbols.get(piece.name))
            for piece in sorted(group, key=lambda piece: (piece.name in codes, band_names.band_order(piece.name)))
        )
        when = group[0].when
        scenes.append(Scene(_scene_name(group), when.time, when.year(settings.year_starts), bands, quality))
    scenes.sort(key=lambda scene: (scene.time or datetime(scene.year, 1, 1), scene.name))
    return Discovery(scenes, list(dict.fromkeys(notes)))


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
