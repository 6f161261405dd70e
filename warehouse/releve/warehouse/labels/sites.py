"""Labels from the Natura 2000 database: each site stands for the habitat that covers most of it."""

from collections.abc import Mapping
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyarrow as pa

from releve.sql import query
from releve.warehouse.engine import load_spatial, open_duckdb
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.labels.classes import label_keys
from releve.warehouse.labels.shapes import read_rows, read_shapes
from releve.warehouse.settings.labels import FileSettings, SiteSettings
from releve.warehouse.tabular import find_column, is_missing, match_column, parse_numbers, refuse_first

SECTION = "[labels.sites]"
EQUAL_AREA_CRS = "EPSG:3035"


def judge_sites(
    shapes: gpd.GeoDataFrame,
    codes: pd.Series,
    settings: SiteSettings,
    names: Mapping[str, str],
    root: Path,
    file: str,
) -> pd.DataFrame:
    """Each boundary's dominant habitat as `class`, with a `step` and `reason` if its site fails a rule."""
    boundaries = pd.DataFrame(
        {
            "source_row": shapes.index,
            "site_code": label_keys(codes[shapes.index]),
            "site_type": _optional(shapes, "SITETYPE").str.upper(),
            "shape": shapes.geometry.to_crs(EQUAL_AREA_CRS).to_wkb(),
        }
    )
    habitats, site_table = (
        _read_habitats(settings.habitats, root),
        _read_site_table(settings.site_table, root),
    )
    if boundaries.empty:
        return pd.DataFrame(columns=["class", "step", "reason"], index=shapes.index, dtype="str")
    if not boundaries["site_code"].isin(habitats["site_code"]).any():
        raise StudyError(
            f"No site of {file} ({listing(codes.unique(), 3)}) is in {settings.habitats.path}. "
            f"Check code_column and habitats under {SECTION}."
        )
    if settings.types and not (boundaries["site_type"].any() or site_table["site_type"].any()):
        raise StudyError(
            f"{file} has no SITETYPE column. Under {SECTION}, give the NATURA2000SITES table as site_table, "
            "or set types = [] to keep sites of every type."
        )
    if settings.only_legend and not names:
        raise StudyError(f"only_legend is set under {SECTION}, but study.toml has no [legend]. Add one.")
    region = _read_region(settings, root)
    tables = {
        "boundaries": boundaries,
        "habitats": habitats,
        "site_table": site_table,
        "region": pd.DataFrame({"shape": region.to_wkb()}),
        "rules": _rules(settings, names),
    }
    with load_spatial(open_duckdb()) as connection:
        for name, table in tables.items():
            connection.register(name, table)
        connection.execute("set variable region_crs = ?", [region.crs.to_wkt()])
        connection.execute(f"create table sites as {query('site_extents')}")
        connection.execute(f"create table dominant_habitats as {query('site_cover')}")
        verdicts = connection.execute(query("site_verdicts")).df().rename(columns={"habitat_code": "class"})
    return verdicts.set_index("source_row").astype("str").fillna({"class": ""})


def _rules(settings: SiteSettings, names: Mapping[str, str]) -> pa.Table:
    numbers = settings.model_dump(include={"min_area_ha", "min_cover_pct", "min_sites", "only_legend"})
    codes = {"types": settings.types, "exclude_codes": settings.exclude_codes, "legend_codes": list(names)}
    lists = {
        name: pa.array([[text.strip().upper() for text in texts]], pa.list_(pa.string()))
        for name, texts in codes.items()
    }
    return pa.table({name: [value] for name, value in numbers.items()} | lists)


def _optional(table: pd.DataFrame, *names: str) -> pd.Series:
    column = match_column(table.columns, *names)
    return table[column] if column else pd.Series("", index=table.index, dtype="str")


def _read_habitats(settings: FileSettings, root: Path) -> pd.DataFrame:
    table, file = read_rows(settings, root), settings.path
    sites, codes = (table[find_column(table.columns, name, file)] for name in ("SITECODE", "HABITATCODE"))
    if codes.str.fullmatch(r"[Nn]\d\d").mean() > 0.5:
        raise StudyError(
            f"{file} holds broad cover classes ({listing(codes.unique(), 3)}), so it is the HABITATCLASS "
            f"table. Under {SECTION}, give the HABITATS table, which has Annex I codes such as 9130."
        )
    problem = "is what a spreadsheet makes of habitat 91E0. Use the table as it was published."
    refuse_first(codes, codes.str.fullmatch(r"91(?:[.,]0+)?|9[.,]10*E\+0?1"), file, problem)
    if not match_column(table.columns, "PERCENTAGE_COVER"):
        find_column(table.columns, "COVER_HA", file)
    absent = _optional(table, "NON_PRESENCE_IN_SITE")
    return pd.DataFrame(
        {
            "site_code": label_keys(sites),
            # A star marks a priority habitat.
            "habitat_code": label_keys(codes.str.strip("* ")).str.upper(),
            "cover_ha": parse_numbers(_optional(table, "COVER_HA"), file),
            "cover_pct": parse_numbers(_optional(table, "PERCENTAGE_COVER"), file),
            "is_present": is_missing(absent) | label_keys(absent).isin(["0", "false", "f", "no", "n"]),
        }
    )


def _read_site_table(settings: FileSettings | None, root: Path) -> pd.DataFrame:
    names = ["SITECODE", "SITETYPE", "AREAHA"]
    table = read_rows(settings, root) if settings else pd.DataFrame(columns=names, dtype="str")
    file = settings.path if settings else ""
    codes, types, areas = (table[find_column(table.columns, name, file)] for name in names)
    return pd.DataFrame(
        {
            "site_code": label_keys(codes),
            "site_type": types.str.upper(),
            "area_ha": parse_numbers(areas, file),
        }
    )


def _read_region(settings: SiteSettings, root: Path) -> gpd.GeoSeries:
    if settings.region is None:
        return gpd.GeoSeries([], crs=EQUAL_AREA_CRS)
    region = read_shapes(settings.region, root, f"region in {SECTION}").geometry.dropna()
    if not region.geom_type.str.endswith("Polygon").all():
        raise StudyError(f"{settings.region.path} holds points or lines. A region must be polygons.")
    return region
