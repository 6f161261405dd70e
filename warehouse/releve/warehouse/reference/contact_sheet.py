"""A round as one page of pictures, which needs no other file."""

import math
from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.imagery.observations import Observations
from releve.warehouse.pictures import bands_to_show, clearest_days, data_urls
from releve.warehouse.reference.rounds import Round
from releve.warehouse.region import on_grid
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.models import Models
from releve.warehouse.steps.pixels import Pixels

if TYPE_CHECKING:
    import pandas as pd

CONTACT_SHEET = "contact_sheet.html"
_SIDES_IN_CELLS = (33, 1024)
_MOST_DOTS = 256


def write_contact_sheet(path: Path, sheet: Round, experiment: Experiment, places: "pd.DataFrame") -> None:
    """`places` are the round's, in order."""
    study, grid = experiment.study, experiment.pixel_grid
    cards = places.astype(object).where(places.notna(), None).assign(id=sheet.ids).to_dict("records")
    outlines = on_grid(sheet.shapes(study.crs), study.crs, grid)
    for (sensor, year), members in places.groupby(["sensor", "year"]).indices.items():
        source = Pixels(study, experiment, Partition(sensor, year)).observations(grid)
        bands = bands_to_show({name: band.wavelength_nm for name, band in study.sensors[sensor].bands.items()})
        windows = [_window_around(outlines[member]) for member in members]
        days = [clearest_days(source, window)[0] for window in windows]
        chips = [_chip(source, day, bands.names, window) for day, window in zip(days, windows, strict=True)]
        for member, window, day, picture in zip(members, windows, days, data_urls(chips, bands), strict=True):
            cards[member].update(day=day, bands=bands, picture=picture, window=window, path=_path(outlines[member]))
    template = (files(__package__) / "contact_sheet.html.jinja").read_text(encoding="utf-8")
    classes = Models(study, experiment).entry.details["classes"]
    page = jinja2.Template(template, autoescape=True).render(sheet=sheet, cards=cards, classes=classes)
    path.write_text(page, encoding="utf-8")


def _window_around(outline: shapely.Geometry) -> Window:
    """A square with some context. `outline` is in cell units."""
    left, top, right, bottom = outline.bounds
    side = int(np.clip(math.ceil(2 * max(right - left, bottom - top)), *_SIDES_IN_CELLS))
    centre = outline.envelope.centroid if side < _SIDES_IN_CELLS[1] else outline.point_on_surface()
    return Window(round(centre.y - side / 2), round(centre.x - side / 2), side, side)


def _chip(source: Observations, day: date | None, bands: Sequence[str], window: Window) -> NDArray:
    step = math.ceil(window.width / _MOST_DOTS)
    return source.read(day, bands, window).values[:, ::step, ::step].copy()


def _path(outline: shapely.Geometry) -> str:
    """For SVG."""
    rings = shapely.get_rings(shapely.get_parts(outline))
    return " ".join("M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in ring.coords) + "Z" for ring in rings)
