"""Small label files for tests."""

import geopandas as gpd

from releve.warehouse.labels.loading import load_labels
from releve.warehouse.settings.labels import ClassSettings, LabelSettings

UTM = "EPSG:32633"


def write_points(folder, header, *rows, name="labels.csv"):
    """A CSV file of the given columns, with each row at a point of its own."""
    lines = [f"lon,lat,{header}", *(f"{15 + number / 1000},46,{row}" for number, row in enumerate(rows))]
    (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return name


def write_shapes(folder, name, geometry, crs=UTM, layer=None, **columns):
    shapes = gpd.GeoDataFrame(columns, geometry=list(geometry), crs=crs)
    if name.endswith(".parquet"):
        shapes.to_parquet(folder / name)
    else:
        shapes.to_file(folder / name, layer=layer)
    return name


def load(folder, *sources, legend=None, crs=UTM):
    classes = {name: ClassSettings(codes=codes) for name, codes in (legend or {}).items()}
    return load_labels([LabelSettings(**source) for source in sources], classes, folder, crs)


def steps_by_row(labels):
    return dict(zip(labels.dropped["source_row"], labels.dropped["step"], strict=True))
