"""A study in the middle of a change, and what must hold of it after any fault. The soak uses these too."""

import hashlib

from releve.warehouse.engine import open_study_files
from releve.warehouse.export.folder import export_maps_and_tables
from releve.warehouse.running.exporting import sole_export
from releve.warehouse.running.update import Request, updating
from studies import image, plots, save_raster, save_shapes, small_study


def two_years(root, **changes):
    """With four tiles to a map."""
    settings = {"compute__tile_size": 48, "compute__threads": 1, "validation__folds": 2, "compute__grace_hours": 0}
    return small_study(root, years=(2020, 2021), **settings | changes)


def change(root):
    """A new scene, and classes swapped so that a map from the new model differs in every tile from the old."""
    swapped = {"beech": "heath", "heath": "water", "water": "beech"}
    save_shapes(root / "labels.gpkg", [own | {"class": swapped[own["class"]]} for own in plots()])
    save_raster(root / "imagery" / "scene_2021-08-01.tif", image(seed=5))


def update(root, say=id, **request):
    """What `releve run` does, without Dagster and the report."""
    with updating(root, Request(**request), say) as own:
        list(own.compute())
        own.workflow.publish()
        with sole_export(own.study):
            export_maps_and_tables(own.study)
    return own


def computed(done):
    return [outcome.key for outcome in done.outcomes if outcome.result == "computed"]


def as_stock_client(root):
    """On the catalog as it lies there, which Relevé itself would first repair."""
    db = open_study_files(root, threads=1)
    return db.execute(f"attach '{root}/warehouse/catalog.duckdb' as w (read_only); use w")


def tables(root):
    """A sum of the hashes of each view's rows. Only the times in `provenance` may differ between equal runs."""
    with as_stock_client(root) as db:
        names = db.sql("select view_name from duckdb_views() where not internal and view_name != 'provenance'")
        return {
            name: db.sql(f"select count(*), sum(hash(t::varchar)) from {name} as t").fetchone()
            for (name,) in names.fetchall()
        }


def maps(root):
    with as_stock_client(root) as db:
        return set(db.sql("select year, sum(hash(m)) from map as m group by year").fetchall())


def results(root):
    exported = [*(root / "out" / "maps").glob("*.tif"), *(root / "out" / "tables").glob("*.csv")]
    files = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in exported}
    return tables(root) | files | {"unfinished": sorted((root / "warehouse").rglob(".*"))}
