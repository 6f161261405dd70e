"""Applying a sensor's `bands` and `wavelengths` to the layers of its files."""

import re
from collections.abc import Mapping, Sequence

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.imagery.band_names import CLOUD_MASKS, band_order, check_names, in_nanometres, name_from
from releve.warehouse.imagery.cubes import join_cubes, refuse_unlike_cubes
from releve.warehouse.imagery.piece import Piece
from releve.warehouse.imagery.side_tables import read_wavelengths
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.sensor import SensorSettings


def choose_bands(
    images: list[list[Piece]], settings: SensorSettings, inputs: InputFiles, notes: list[str]
) -> list[Piece]:
    """Applies `bands` and `wavelengths`, and leaves out bad bands and what a product does not describe."""
    bands, widest = settings.bands, max(map(len, images))
    pieces = [piece for image in images for piece in image]
    if settings.wavelengths:
        _set_wavelengths(images, settings.wavelengths, inputs)
    join_cubes(images, notes)
    ruled = {rule.band for piece in pieces if piece.product for rule in piece.product.quality} | {*CLOUD_MASKS}
    ruled = ruled if settings.quality is None else {rule.band for rule in settings.quality}
    found = dict.fromkeys(piece.name for piece in pieces if piece.name)
    if isinstance(bands, list):
        if len(bands) == widest + 1 and bands[-1] in ("", "alpha"):
            bands = bands[:-1]
        check_names([name for name in bands if name], "bands")
        are_variables = widest == 1 and len(found) > 1
        if len(bands) == widest and not are_variables and not _are_described(pieces, bands):
            for image in images:
                for piece, name in zip(image, bands, strict=True) if len(image) == widest else ():
                    piece.name = name
                    piece.name_in_product = piece.name_in_product or name
        else:
            bands = {name: name for name in bands}
    if isinstance(bands, dict):
        check_names(list(bands), "bands")
        _pick(images, bands, list(found), ruled)
    refuse_unlike_cubes(images)
    bad = {piece.name for piece in pieces if piece.layer.is_bad and piece.name}
    if bad:
        notes.append(f"{len(bad)} bands are marked as bad and left out: {listing(sorted(bad), 8)}.")
    return [piece for piece in pieces if piece.name and piece.name not in bad]


def _are_described(pieces: Sequence[Piece], names: Sequence[str]) -> bool:
    """Where files name these very bands themselves, a list in another order does not swap them."""
    return set(names) <= {piece.name for piece in pieces if piece.layer.label}


def _pick(images: list[list[Piece]], bands: Mapping[str, str | int], found: list[str], ruled: set[str]) -> None:
    def plain(name: str) -> str:
        return re.sub(r"^b0+", "b", name_from(name))

    new_names = {old if isinstance(old, int) else plain(old): new for new, old in bands.items()}
    if len(new_names) < len(bands):
        raise StudyError("bands picks one band under two names. Remove one of them.")
    used = set()
    for image in images:
        for position, piece in enumerate(image, 1):
            keys = (position, plain(piece.name), plain(piece.layer.label))
            key = next((key for key in keys if key in new_names), None)
            used.add(key)
            if key is not None:
                piece.name = new_names[key]
                piece.name_in_product = piece.name_in_product or piece.name
            elif piece.name not in ruled:
                piece.name = ""
    if missing := [str(bands[new]) for key, new in new_names.items() if key not in used]:
        raise StudyError(
            f'bands asks for "{missing[0]}", but the files have {listing(found)}.{did_you_mean(missing[0], found)} '
            f"To name a file's bands in order, list all {max(map(len, images))}."
        )


def _set_wavelengths(images: list[list[Piece]], given: list[float] | list[str] | str, inputs: InputFiles) -> None:
    entries: Sequence[float | str] = [given] if isinstance(given, str) else given
    tables = [read_wavelengths(entry, inputs) for entry in entries if isinstance(entry, str)]
    if len(set(map(len, tables))) < len(tables):
        raise StudyError(
            "Two tables in wavelengths are equally long, so it is unclear which cube each describes. Put the "
            "wavelengths in the cubes' headers or band descriptions."
        )
    for wavelengths in tables or [[in_nanometres(float(entry)) for entry in entries]]:
        _set_one_list(images, wavelengths)


def _set_one_list(images: list[list[Piece]], wavelengths: Sequence[float]) -> None:
    pieces = [piece for image in images for piece in image]
    fitting = [piece for image in images if len(image) == len(wavelengths) > 1 for piece in image]
    names = sorted({piece.name for piece in pieces if piece.name}, key=band_order)
    if fitting:
        for position, piece in enumerate(fitting):
            piece.wavelength_nm = wavelengths[position % len(wavelengths)]
    elif len(names) == len(wavelengths):
        for piece in pieces:
            piece.wavelength_nm = wavelengths[names.index(piece.name)] if piece.name else None
    else:
        raise StudyError(f"wavelengths gives {len(wavelengths)} values for {len(names)} bands. Give one for each band.")
