"""A round as one page of pictures, which needs no other file."""

import base64
import io
import math
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.reference.rounds import Round
from releve.warehouse.region import on_grid
from releve.warehouse.sensor import Partition, Sensor
from releve.warehouse.steps.models import Models
from releve.warehouse.steps.pixels import Pixels

if TYPE_CHECKING:
    import pandas as pd

    from releve.warehouse.imagery.observations import Observations

CONTACT_SHEET = "contact_sheet.html"
_SIDES_IN_CELLS = (33, 1024)
_MOST_DOTS = 256
_STRETCH_PCT = (1, 99)


def write_contact_sheet(path: Path, sheet: Round, experiment: Experiment, places: "pd.DataFrame") -> None:
    """`places` are the round's, in order."""
    import jinja2

    study, grid = experiment.study, experiment.pixel_grid
    cards = places.astype(object).where(places.notna(), None).assign(id=sheet.ids).to_dict("records")
    outlines = on_grid(sheet.shapes(study.crs), study.crs, grid)
    for (sensor, year), members in places.groupby(["sensor", "year"]).indices.items():
        source = Pixels(study, experiment, Partition(sensor, year)).observations(grid)
        bands = _shown_bands(study.sensors[sensor])
        windows = [_window_around(outlines[member]) for member in members]
        days, chips = zip(*(_clearest(source, bands, window) for window in windows), strict=True)
        for member, window, day, picture in zip(members, windows, days, _pictures(chips), strict=True):
            cards[member].update(day=day, bands=bands, picture=picture, window=window, path=_path(outlines[member]))
    template = (files(__package__) / "contact_sheet.html.jinja").read_text(encoding="utf-8")
    classes = Models(study, experiment).entry.details["classes"]
    page = jinja2.Template(template, autoescape=True).render(sheet=sheet, cards=cards, classes=classes)
    path.write_text(page, encoding="utf-8")


def _shown_bands(sensor: Sensor) -> list[str]:
    """True colour where the sensor has it, else three bands from last to first, else grey."""
    names = list(sensor.bands)
    by_symbol = {band.symbol: name for name, band in sensor.bands.items()}
    if by_symbol.keys() >= set("RGB"):
        return [by_symbol[symbol] for symbol in "RGB"]
    return [names[-1], names[len(names) // 2], names[0]] if len(names) > 2 else names[:1]


def _window_around(outline: shapely.Geometry) -> Window:
    """A square with some context. `outline` is in cell units."""
    left, top, right, bottom = outline.bounds
    side = int(np.clip(math.ceil(2 * max(right - left, bottom - top)), *_SIDES_IN_CELLS))
    centre = outline.envelope.centroid if side < _SIDES_IN_CELLS[1] else outline.point_on_surface()
    return Window(round(centre.y - side / 2), round(centre.x - side / 2), side, side)


def _clearest(source: "Observations", bands: Sequence[str], window: Window) -> tuple[Any, NDArray]:
    """Among equally clear dates, the one nearest the middle of the series."""
    days = sorted(source.dates, key=lambda day: abs(source.dates.index(day) - (len(source.dates) - 1) / 2))
    best, most = days[0], 0.0
    for day in days:
        if (share := source.read(day, [], window).is_clear.mean()) > most:
            best, most = day, share
        if most == 1:
            break
    step = math.ceil(window.width / _MOST_DOTS)
    return best, source.read(best, bands, window).values[:, ::step, ::step].copy()


def _pictures(chips: Sequence[NDArray]) -> list[str]:
    """PNGs in base 64. They share one stretch, so that brightness means the same in all."""
    from PIL import Image

    values = np.hstack([chip.reshape(len(chip), -1)[:, ::3] for chip in chips])
    low, high = np.nanpercentile(values, _STRETCH_PCT, axis=1)[:, :, None, None]
    pictures = []
    for chip in chips:
        scaled = np.nan_to_num((chip - low) / np.where(high > low, high - low, 1)).clip(0, 1)
        colours = [*np.broadcast_to(scaled, (3, *chip.shape[1:])), ~np.isnan(chip[0])]
        Image.fromarray((255 * np.dstack(colours)).astype(np.uint8)).save(buffer := io.BytesIO(), "png")
        pictures.append(base64.b64encode(buffer.getvalue()).decode())
    return pictures


def _path(outline: shapely.Geometry) -> str:
    """For SVG."""
    rings = shapely.get_rings(shapely.get_parts(outline))
    return " ".join("M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in ring.coords) + "Z" for ring in rings)
