"""From stored numbers to physical values: what metadata claims, checked against a glimpse of the data."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.imagery import product_metadata
from releve.warehouse.imagery.glimpse import Glimpse, glimpse
from releve.warehouse.imagery.piece import Piece
from releve.warehouse.imagery.products import Encoding
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.sensor import SensorSettings

_MOST_REFLECTANCE = 2.0
_LEAST_REFLECTANCE = 0.002  # of a scene's brightest cells
_LONGEST_REFLECTED_NM = 2600
# With Sentinel-2's offset of 1000 still in, a number below this would be a reflectance below -0.02.
_DARK_WITHOUT_OFFSET = 800


def calibrate(
    scenes: Sequence[Sequence[Piece]], codes: set[str], settings: SensorSettings, inputs: InputFiles, notes: list[str]
) -> dict[Piece, Encoding]:
    """The encoding of each measured band. `codes` names the bands that are not measured."""
    measured = [[piece for piece in scene if piece.name not in codes] for scene in scenes]
    names = {piece.name for scene in measured for piece in scene}
    for key, table in (("scale", settings.scale), ("offset", settings.offset)):
        if isinstance(table, dict) and (unknown := sorted(set(table) - names)):
            raise StudyError(
                f'{key} names "{unknown[0]}", but the measured bands are {listing(sorted(names))}.'
                f"{did_you_mean(unknown[0], names)}"
            )
    encodings: dict[Piece, Encoding] = {}
    for scene in measured:
        given = {piece: _given(piece.name, settings) for piece in scene}
        found = {piece: _stated(piece, settings, inputs, notes) for piece in scene}
        if settings.offset is None:
            found |= _sentinel2_offsets(found, inputs, notes)
        _check_reflectance({piece: found[piece] for piece in scene if not given[piece]}, settings, inputs)
        encodings |= {piece: _overridden(found[piece], given[piece]) for piece in scene}
    _note_oddities(encodings, settings, inputs, notes)
    return encodings


def _given(name: str, settings: SensorSettings) -> dict[str, float]:
    stated = {"scale": settings.scale, "offset": settings.offset}
    values = {key: value.get(name) if isinstance(value, dict) else value for key, value in stated.items()}
    if values["scale"] == 0:
        raise StudyError(f"scale = 0 would erase the band {name}. Use 1 to keep its numbers as they are stored.")
    return {key: value for key, value in values.items() if value is not None}


def _overridden(encoding: Encoding, given: Mapping[str, float]) -> Encoding:
    # A product's valid range holds only for numbers stored at the product's scale.
    valid_range = encoding.valid_range if given.get("scale", encoding.scale) == encoding.scale else None
    return encoding.model_copy(update={**given, "valid_range": valid_range})


def _seen(piece: Piece, inputs: InputFiles) -> Glimpse:
    return glimpse(piece.raster, piece.layer, inputs)


def _stated(piece: Piece, settings: SensorSettings, inputs: InputFiles, notes: list[str]) -> Encoding:
    layer, product = piece.layer, piece.product if piece.described else None
    encoding = product.encoding(piece.name_in_product) if product else Encoding()
    # A scale above 1 in a product's file is a divisor, carried over from HDF.
    if (layer.scale, layer.offset) != (1, 0) and not (product and layer.scale > 1):
        encoding = encoding.model_copy(update={"scale": layer.scale, "offset": layer.offset})
    is_raw = product is not None and product.metadata == "worldview" and settings.calibration != "none"
    if layer.dtype.startswith("float") and (encoding.scale < 0.01 or is_raw):
        seen = _seen(piece, inputs)
        if seen.high is not None and seen.high <= _MOST_REFLECTANCE and not seen.is_whole:
            notes.append("Bands that already hold values from 0 to 1 are not scaled again.")
            return Encoding(nodata=tuple(value for value in encoding.nodata if value))
    if is_raw and "scale" not in _given(piece.name, settings):
        return encoding.model_copy(
            update={"scale": product_metadata.worldview_scale(piece, settings.calibration, inputs)}
        )
    return encoding


def _sentinel2_offsets(scene: Mapping[Piece, Encoding], inputs: InputFiles, notes: list[str]) -> dict[Piece, Encoding]:
    """Some providers remove the offset of baseline 04.00 and leave the metadata as it was."""
    pieces = [one for one in scene if one.product and one.product.metadata == "sentinel2" and scene[one].scale < 0.01]
    if not pieces:
        return {}
    offset, doubt = product_metadata.sentinel2_offset(pieces[0], inputs)
    measured = [piece for piece in pieces[0].siblings if piece.described and not piece.is_code]
    darkest_first = sorted(measured, key=lambda piece: piece.name_in_product not in ("red", "blue", "swir2"))[:3]
    lows = (_seen(piece, inputs).low for piece in darkest_first)
    if (offset or doubt) and any(low is not None and low < _DARK_WITHOUT_OFFSET for low in lows):
        if offset:
            notes.append(
                "Some Sentinel-2 scenes are too dark to hold the offset of baseline 04.00: it is already removed."
            )
        offset = 0.0
    elif doubt:
        notes.append(f"{pieces[0].acquisition or pieces[0].raster.name}: {doubt} Set offset if that is wrong.")
    return {piece: scene[piece].model_copy(update={"offset": offset}) for piece in pieces}


def _check_reflectance(scene: Mapping[Piece, Encoding], settings: SensorSettings, inputs: InputFiles) -> None:
    """Looks at one band, the nearest to the near infrared, where land is never black."""
    pieces = [one for one in scene if one.described and 0 < (one.described.wavelength_nm or 0) < _LONGEST_REFLECTED_NM]
    if not pieces:
        return
    piece = min(pieces, key=lambda piece: abs((piece.centre_nm or 0) - 835))
    product, encoding = piece.product, scene[piece]
    if not product or (
        settings.calibration != "reflectance" if product.metadata == "worldview" else product.scale == 1
    ):
        return
    seen = _seen(piece, inputs)
    if seen.median is None or seen.high is None:
        return
    median, high = (value * encoding.scale + encoding.offset for value in (seen.median, seen.high))
    if median > _MOST_REFLECTANCE or high < -0.05 or seen.high * encoding.scale < _LEAST_REFLECTANCE:
        raise StudyError(
            f"{piece.raster.path} does not hold {product.name} as it is published: its typical value, {seen.median:g}, "
            f"would be a reflectance of {median:.3g}. Set scale and offset in study.toml, or product = []."
        )


def _note_oddities(
    encodings: Mapping[Piece, Encoding], settings: SensorSettings, inputs: InputFiles, notes: list[str]
) -> None:
    """Undeclared fill values, and files of one sensor in different units."""
    by_kind: dict[str, dict[tuple[str, float], Piece]] = defaultdict(dict)
    strays = {}
    for piece, encoding in encodings.items():
        by_kind[piece.name].setdefault((piece.layer.dtype, encoding.scale), piece)
        if piece.layer.index == 1 and not (
            piece.described or piece.layer.dtype.startswith("u") or is_url(piece.raster.path)
        ):
            strays[_seen(piece, inputs).stray_fill] = piece.raster.name
    for value, file in strays.items():
        if value is not None and value not in (*settings.nodata, settings.fill):
            notes.append(f"{file} holds {value:g}, which looks like a fill value. If it is, set nodata = {value:g}.")
    for name, kinds in by_kind.items():
        if len(kinds) > 1:
            highs = {
                one.raster.name: abs(_seen(one, inputs).high or 0) * encodings[one].scale for one in kinds.values()
            }
            least, most = min(highs, key=highs.__getitem__), max(highs, key=highs.__getitem__)
            if highs[most] > 100 * highs[least] > 0:
                raise StudyError(
                    f"{name} reaches {highs[most]:.4g} in {most} but {highs[least]:.4g} in {least}, so their "
                    "units differ. Give the files a scale (gdal_edit -scale), or put them in separate sensors."
                )
