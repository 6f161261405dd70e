"""Protected sites of the simulated country, in the tables of the EEA's Natura 2000 database."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import geopandas
import numpy as np
import shapely
import shapely.affinity

from releve.warehouse.demo.country_habitats import CLASSES, HABITATS
from releve.warehouse.demo.country_land import SEA_LEVEL, terrain_at
from releve.warehouse.demo.files import Canvas, write_shapes, write_table
from releve.warehouse.demo.noise import Noise, Places
from releve.warehouse.demo.shapes import outline
from releve.warehouse.errors import StudyError

EEA_CRS = "EPSG:3035"
COUNTRY_CODE = "XX"
SLOT_CELLS = 10  # the least room that a site gets, across
MAX_SLOTS = 22  # along each side
SITES_PER_FLAW = 3


class Plan(NamedTuple):
    """A site before it has a place. The defaults pass every filter."""

    kind: int  # the position in HABITATS of what really grows there
    code: str  # what the table says
    area_ha: float
    flaw: str = ""
    cover: float = 0.85
    site_type: str = "B"
    is_present: bool = True
    stretch: float = 1


class Site(NamedTuple):
    plan: Plan
    shape: shapely.Polygon  # in the canvas's CRS


OUTSIDE_REGION = "outside the region"
FLAWS: dict[str, dict] = {
    "low cover": {"cover": 0.55},
    "under 50 ha": {"area_ha": 35},
    "bird site": {"site_type": "A"},
    "rare type": {"code": "91K0"},
    OUTSIDE_REGION: {},
    "too thin": {"area_ha": 62, "stretch": 3.8},
    "under five pixels": {"area_ha": 75},
    "no longer present": {"is_present": False},
}


def lay_out_sites(noise: Noise, canvas: Canvas, region: shapely.Polygon) -> list[Site]:
    """Give each site a free slot on ground that suits its habitat."""
    draws = (noise / "sites").generator()
    count = min(canvas.size // SLOT_CELLS, MAX_SLOTS)
    spacing_m = 2 * canvas.reach_m / count
    steps = (np.arange(count) + 0.5) * spacing_m - canvas.reach_m
    terrain = terrain_at(noise, Places(steps[None], steps[:, None]), canvas.reach_m)
    slots = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) + canvas.centre
    is_free = terrain.height.ravel() > SEA_LEVEL + 0.1
    is_inside = shapely.contains_xy(region, *slots.T)

    sites: list[Site] = []
    for plan in _plans(draws):
        shape = _shape(noise / "site" / len(sites), plan)
        slack_m = max(spacing_m / 2 - max(map(abs, shape.bounds)), 0)
        score = HABITATS[plan.kind].suitability(*terrain).ravel() + draws.gumbel(size=len(slots))
        allowed = np.flatnonzero(is_free & (is_inside != (plan.flaw == OUTSIDE_REGION)))
        for slot in allowed[np.argsort(-score[allowed])]:
            placed = shapely.affinity.translate(shape, *(slots[slot] + draws.uniform(-slack_m, slack_m, 2)))
            if not placed.intersects(region.boundary):
                break
        else:
            raise StudyError(f"A simulated country of size {canvas.size} has no room for its sites. Use a larger size.")
        is_free[slot] = False
        sites.append(Site(plan, placed))
    return sites


def _plans(draws: np.random.Generator) -> Iterator[Plan]:
    """Flawed sites first, then the habitats in turn, so that none gets only the ground that is left over."""
    for (flaw, changes), _ in itertools.product(FLAWS.items(), range(SITES_PER_FLAW)):
        # Their tables are wrong about them, so a filter that lets them through costs accuracy.
        kind, listed = draws.choice(len(HABITATS), 2, replace=False).tolist()
        yield Plan(kind, CLASSES[listed], area_ha=500, flaw=flaw)._replace(**changes)
    for turn in range(max(habitat.sites for habitat in HABITATS)):
        for kind, habitat in enumerate(HABITATS):
            if turn < habitat.sites:
                yield Plan(
                    kind,
                    habitat.codes[turn % len(habitat.codes)],
                    area_ha=draws.triangular(320, 500, 950),
                    cover=draws.uniform(0.77, 0.98),
                    site_type="C" if draws.random() < 0.15 else "B",
                    stretch=draws.uniform(1, 1.1),
                )


def _shape(noise: Noise, plan: Plan) -> shapely.Polygon:
    blob = outline(noise, 0, 0, 1, dents=0.3).simplify(0.01)
    scale = math.sqrt(plan.area_ha * 10_000 / blob.area)
    stretched = shapely.affinity.scale(blob, scale * plan.stretch, scale / plan.stretch, origin=(0, 0))
    return shapely.affinity.rotate(stretched, (noise / "turn").generator().uniform(0, 180), origin=(0, 0))


def write_sites(folder: Path, sites: Sequence[Site], crs: str) -> None:
    shapes = geopandas.GeoSeries([site.shape for site in sites], crs=crs)
    centres, shapes = shapes.centroid.to_crs("EPSG:4326"), shapes.to_crs(EEA_CRS)
    site_rows, habitat_rows = [], []
    for number, ((plan, _), area_m2, centre) in enumerate(zip(sites, shapes.area, centres, strict=True), 1):
        site_code, area_ha = f"{COUNTRY_CODE}{number:07}", round(area_m2 / 10_000, 2)
        site_rows.append(
            {
                "COUNTRY_CODE": COUNTRY_CODE,
                "SITECODE": site_code,
                "SITENAME": f"Simulated site {number}" + (f" ({plan.flaw})" if plan.flaw else ""),
                "SITETYPE": plan.site_type,
                "AREAHA": area_ha,
                "MARINE_AREA_PERCENTAGE": 0,
                "LONGITUDE": round(centre.x, 5),
                "LATITUDE": round(centre.y, 5),
            }
        )
        minor = CLASSES[(plan.kind + 1) % len(CLASSES)]
        habitat_rows.append(_habitat_row(site_code, plan.code, plan.cover * area_ha, plan.is_present))
        if minor != plan.code:
            habitat_rows.append(_habitat_row(site_code, minor, (1 - plan.cover) / 2 * area_ha, True))

    write_table(folder / "NATURA2000SITES.csv", site_rows)
    write_table(folder / "HABITATS.csv", habitat_rows)
    columns = {name: [row[name] for row in site_rows] for name in ("SITECODE", "SITENAME", "SITETYPE")}
    write_shapes(folder / "sites.gpkg", list(shapes), EEA_CRS, columns)


def _habitat_row(site_code: str, code: str, cover_ha: float, is_present: bool) -> dict[str, object]:
    return {
        "SITECODE": site_code,
        "HABITATCODE": code,
        "DESCRIPTION": next((habitat.name for habitat in HABITATS if code in habitat.codes), "Rare forest"),
        "COVER_HA": round(cover_ha, 2),
        "PERCENTAGE_COVER": "",
        "NON_PRESENCE_IN_SITE": "" if is_present else 1,
        "REPRESENTATIVITY": "B",
        "CONSERVATION": "B",
        "DATAQUALITY": "G",
    }
