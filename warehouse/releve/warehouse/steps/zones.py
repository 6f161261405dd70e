"""The study area and the zones that all experiments share."""

from typing import Any

import shapely

from releve.warehouse.ground import polygon_area_m2
from releve.warehouse.sensor import footprint, frames
from releve.warehouse.settings.layers import PolygonZoneSettings
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.inputs import ZONES
from releve.warehouse.zones import WHOLE_AREA, polygon_zones


class Zones(Step):
    """The study area, and the polygons by which areas are summed."""

    name, table, is_per_experiment = "zones", ZONES, False

    def inputs(self) -> Any:
        study, area = self.study, self.study.settings.area
        drawn = {key: zone for key, zone in study.settings.zones.items() if isinstance(zone, PolygonZoneSettings)}
        whole = (area, study.digests([area])) if area else frames(study.scenes)
        return drawn, study.digests(drawn.values()), whole, study.crs

    def compute(self, db: Database, out: Output) -> None:
        crs = self.study.crs
        zones = {
            WHOLE_AREA: self.study.boundary(crs) or footprint(self.study.scenes, crs),
            **polygon_zones(self.study),
        }
        out.write(
            ZONES,
            [
                {"zone": name, "area_m2": polygon_area_m2(shape, crs), "geometry": shapely.to_wkb(shape)}
                for name, shape in zones.items()
            ],
        )
