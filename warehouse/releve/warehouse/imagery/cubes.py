"""Cubes of several cameras, such as VNIR and SWIR, as the parts of one spectrum."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import shapely

from releve.warehouse.errors import StudyError
from releve.warehouse.imagery.band_names import numbered

if TYPE_CHECKING:
    from releve.warehouse.imagery.piece import Piece

Span = tuple[float, float]
"""The shortest and longest wavelength of a cube."""
LEAST_CUBE_BANDS = 10
_MOST_DRIFT_NM = 15  # of one camera between flights


def are_complementary(first: Span, second: Span) -> bool:
    """They share less than half of either's wavelengths."""
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return 2 * shared < min(first[1] - first[0], second[1] - second[0])


def span_of(wavelengths: Sequence[float | None]) -> Span | None:
    """None for what is no cube."""
    known = [wavelength for wavelength in wavelengths if wavelength]
    return (min(known), max(known)) if len(known) == len(wavelengths) >= LEAST_CUBE_BANDS else None


def join_cubes(images: Sequence[list["Piece"]], notes: list[str]) -> None:
    """Numbers the bands through all cameras, and moves each cube into the scene of the first camera that it covers."""
    cameras: dict[Span, list[list[Piece]]] = defaultdict(list)
    for image in images:
        span = span_of([piece.wavelength_nm for piece in image if not piece.layer.is_bad and not piece.is_code])
        if span and not image[0].product:
            cameras[next((known for known in cameras if not are_complementary(known, span)), span)].append(image)
    if len(cameras) < 2:
        return
    spans = sorted(cameras)
    # Each camera is noisiest at its ends, so an overlap is cut in its middle.
    cuts = [0, *((earlier[1] + later[0]) / 2 for earlier, later in pairwise(spans)), float("inf")]
    counts = [max(map(len, cameras[span])) for span in spans]
    names = numbered(sum(counts))
    for at, span in enumerate(spans):
        for image in cameras[span]:
            measured = [piece for piece in image if not piece.is_code]
            for name, piece in zip(names[sum(counts[:at]) :], measured, strict=False):
                piece.name = piece.name_in_product = (
                    name if cuts[at] <= (piece.wavelength_nm or 0) < cuts[at + 1] else ""
                )
        if at:
            _pair(cameras[spans[0]], cameras[span])
    ranges = " and ".join(f"{first:.0f}-{last:.0f}" for first, last in spans)
    seams = " and ".join(f"{cut:.0f}" for cut in cuts[1:-1])
    notes.append(f"Cubes of {ranges} nm are joined as one spectrum, with the seam at {seams} nm.")


def refuse_unlike_cubes(images: Sequence[list["Piece"]]) -> None:
    """Bands bind by name, and a cube's names only count its bands."""
    seen: dict[str, Piece] = {}
    for piece in (piece for image in images if len(image) >= LEAST_CUBE_BANDS for piece in image):
        if piece.name and piece.wavelength_nm and not piece.product:
            first = seen.setdefault(piece.name, piece)
            if abs(piece.wavelength_nm - (first.wavelength_nm or 0)) > _MOST_DRIFT_NM:
                raise StudyError(
                    f"The band {piece.name} lies at {first.wavelength_nm:g} nm in {first.raster.path}, but at "
                    f"{piece.wavelength_nm:g} nm in {piece.raster.path}. Give each camera a sensor of its own. "
                    "from_sensor and response can then simulate the same bands from both."
                )


def _pair(firsts: Sequence[list["Piece"]], others: Sequence[list["Piece"]]) -> None:
    """Two cameras on one aircraft differ in swath, and in their clocks."""
    crs = firsts[0][0].raster.frame.crs
    outlines = [image[0].raster.frame.outline(crs) for image in firsts]
    tree = shapely.STRtree(outlines)
    taken: dict[int, str] = {}
    for image in others:
        raster = image[0].raster
        outline = raster.frame.outline(crs)
        near = [at for at in tree.query(outline) if _day(firsts[at][0]) == _day(image[0])]
        shared = {at: outline.intersection(outlines[at]).area / outline.union(outlines[at]).area for at in near}
        best = max(shared, key=shared.__getitem__, default=None)
        if best is None or not shared[best] or best in taken:
            rival = f" that {taken[best]} does not" if best in taken else ""
            raise StudyError(
                f"{raster.path} holds other wavelengths than {firsts[0][0].raster.name}, but covers no such cube of "
                f"its own day{rival}. Give each pair of cubes one date and about one extent, or use separate sensors."
            )
        taken[best], partner = raster.name, firsts[best][0]
        for piece in image:
            piece.when, piece.ground, piece.source = partner.when, partner.ground, partner.source


def _day(piece: "Piece") -> object:
    return piece.when.time.date() if piece.when.time else piece.when.calendar_year
