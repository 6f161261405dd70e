"""Labels from a field survey: each plot and year takes the phase that its species indicate."""

from difflib import get_close_matches
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyarrow as pa

from releve.sql import query
from releve.warehouse.engine import open_duckdb
from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.labels.classes import label_keys, tidy
from releve.warehouse.labels.records import SECTION, read_records, taxon_key
from releve.warehouse.settings.labels import LabelSettings, SurveySettings

FINDINGS = [
    "phase", "n_visits", "n_species", "indicator_cover_pct", "invasive_cover_pct", "food_cover_pct",
    "avoided_cover_pct", "target", "is_suitable", "regeneration",
]  # fmt: skip


def label_plots(
    rows: gpd.GeoDataFrame, plots: pd.Series, source: LabelSettings, root: Path
) -> tuple[gpd.GeoDataFrame, list[str]]:
    """Each row once for every year in which its plot was visited, with `plot` and the `FINDINGS`, and any notes."""
    assert source.survey is not None
    survey, keys = source.survey, label_keys(plots)
    records = read_records(survey, root, source.day_first)
    if not records["plot_key"].isin(keys).any():
        raise StudyError(
            f"No plot of {source.path} ({listing(plots.unique(), 3)}) is in {survey.records.path} "
            f"({listing(records['plot'].unique(), 3)}). Check plot_column and records under {SECTION}."
        )
    if source.dates:
        records = records[records["visit"].between(*map(pd.Timestamp, source.dates))]
    listed = _listed_species(survey)
    with open_duckdb() as db:
        for name, table in {"records": records, "listed": listed, **_rules(survey)}.items():
            db.register(name, table)
        db.execute(f"create table covers as {query('survey_covers')}")
        db.execute(f"create table matches as {query('survey_matches')}")
        findings = db.execute(query("survey_phases")).df().astype({"plot_key": "str", "year": "Int64"})
        matched = {name for (name,) in db.execute("select distinct name from matches").fetchall()}
    rows = rows.assign(plot=plots.map(tidy), plot_key=keys, group=rows["group"].mask(rows["group"] == "", plots))
    rows = rows.drop(columns="year").merge(findings, on="plot_key", how="left").drop(columns="plot_key")
    rows["class"] = rows["phase"].astype("str").fillna("")
    names = dict.fromkeys(listed["name"].to_pylist())
    notes = _name_notes({name: name in matched for name in names}, records["taxon"], survey.records.path)
    return rows, notes + _record_notes(records, keys, survey, source.path)


def _listed_species(survey: SurveySettings) -> pa.Table:
    lists = [("indicator", place, phase.indicators) for place, phase in enumerate(survey.phases)]
    lists.append(("invasive", -1, survey.invasive))
    if survey.target:
        lists += [("food", -1, survey.target.food), ("avoided", -1, survey.target.avoids)]
    return pa.Table.from_pylist(
        [
            {"kind": kind, "place": place, "name": name, "taxon": taxon_key(name)}
            for kind, place, names in lists
            for name in names
        ],
        pa.schema({"kind": pa.string(), "place": pa.int64(), "name": pa.string(), "taxon": pa.string()}),
    )


def _rules(survey: SurveySettings) -> dict[str, pa.Table]:
    degrees, target = survey.regeneration, survey.target
    phases = [
        phase.model_dump(include={"min_cover", "min_species"})
        | {"place": place, "phase": phase.name, "is_fallback": not phase.indicators}
        | {"regeneration": degrees[phase.name]}
        for place, phase in enumerate(survey.phases)
    ]
    rules = {
        "has_invasive": [bool(survey.invasive)],
        "target": pa.array([target.name if target else None], pa.string()),
        "has_food": [bool(target and target.food)],
        "has_avoided": [bool(target and target.avoids)],
        "min_food_cover": [target.min_food_cover if target else 0],
        "max_avoided_cover": [target.max_avoided_cover if target else 0],
    }
    return {"phases": pa.Table.from_pylist(phases), "rules": pa.table(rules)}


def _name_notes(is_matched: dict[str, bool], taxa: pd.Series, file: str) -> list[str]:
    """A misspelling on either side would otherwise change a plot's phase unseen."""
    recorded = {" ".join(taxon.split()[:n]).capitalize() for taxon in taxa.unique() if taxon for n in (1, 2, None)}
    keys = {name: taxon_key(name).capitalize() for name in is_matched}
    others, notes = sorted(recorded - set(keys.values())), []
    for name, key in keys.items():
        if not is_matched[name]:
            notes.append(f'"{name}" under {SECTION} has no cover in {file}.{did_you_mean(key, others)}')
        elif alike := [other for other in get_close_matches(key, others, cutoff=0.85) if f"{key} " not in other]:
            notes.append(f'{file} has {listing(alike)}, not counted as "{name}". Correct it if it is a misspelling.')
    return notes


def _record_notes(records: pd.DataFrame, plot_keys: pd.Series, survey: SurveySettings, plots_file: str) -> list[str]:
    file, notes = survey.records.path, []
    if strays := listing(records.loc[~records["plot_key"].isin(plot_keys), "plot"].unique(), 10):
        notes.append(f"{file} has records of plots that are not in {plots_file}, which are not used: {strays}.")
    if repeats := listing(records.loc[records.duplicated(["plot_key", "visit", "taxon"]), "line"], 10):
        notes.append(f"{file} repeats a species within one visit, on line {repeats}. Its largest cover counts.")
    if survey.scale == "percent" and 0 < records["cover_pct"].max() <= 1:
        notes.append(f"No cover in {file} is above 1%. If they are fractions, multiply them by 100.")
    return notes
