import pandas as pd
import pytest
from pydantic import ValidationError

from label_files import load, write_points
from releve.warehouse.errors import StudyError
from releve.warehouse.labels.records import read_records, taxon_key
from releve.warehouse.settings.labels import SurveySettings

PHASES = [
    {"name": "young", "indicators": ["Festuca rupicola", "Thymus", "Thymus pannonicus"], "min_cover": 25},
    {"name": "old", "indicators": ["Stipa"], "min_cover": 10, "min_species": 2},
    {"name": "fallow", "regeneration": 0.1},
]


def survey(folder, *records, header="plot,date,species,cover", **keys):
    (folder / "records.csv").write_text("\n".join([header, *records]), encoding="utf-8")
    return {"records": "records.csv", "scale": "percent", "phases": PHASES} | keys


def surveyed(folder, plots, settings, **keys):
    return load(folder, {"path": write_points(folder, "Plot ID", *plots), "survey": settings, **keys})


def test_plots_take_the_last_phase_that_their_mean_covers_meet(tmp_path):
    target = {"name": "souslik", "food": "Thymus", "avoids": "Asclepias", "min_food_cover": 5, "max_avoided_cover": 20}
    settings = survey(
        tmp_path,
        "A,2020-05-01,Festuca rupicola Heuff.,30", "A,2020-07-01,festuca  rupicola,10",
        "a,2020-07-01,Thymus pannonicus All.,10", "A,2020-07-01,Stipa pennata,40",
        "A,2021-05-01,Festuca rupicola,60", "A,2021-05-01,Stipa pennata,6", "A,2021-05-01,Stipa capillata,4",
        "B,2020-05-01,Thymus sp.,48", "B,2020-05-01,Thymus sp.,20", "B,2020-05-01,Asclepias syriaca,42",
        "B,2020-05-01,Thymelaea passerina,9", "B,2020-05-01,Poa annua,0", "B,2020-07-01,,",
        invasive="Asclepias syriaca", target=target,
    )  # fmt: skip
    labels = surveyed(tmp_path, "AB", settings)
    columns = ["plot", "year", "phase", "n_visits", "n_species", "invasive_cover_pct", "food_cover_pct", "is_suitable"]
    assert labels.plots[[*columns, "regeneration"]].to_numpy().tolist() == [
        ["A", 2020, "young", 2, 3, 0, 5, True, 0],
        ["A", 2021, "old", 1, 3, 0, 0, False, 0.5],
        ["B", 2020, "fallow", 2, 3, 21, 24, False, 0.1],
    ]
    assert labels.plots["indicator_cover_pct"].tolist()[:2] == [25, 10]
    assert labels.objects[["object_id", "group", "year", "class"]].to_numpy().tolist() == [
        [1, "A", 2020, "young"],
        [2, "A", 2021, "old"],
        [3, "B", 2020, "fallow"],
    ]
    assert labels.notes == ["records.csv repeats a species within one visit, on line 10. Its largest cover counts."]


def test_what_does_not_match_is_listed_or_noted(tmp_path):
    records = "A,2020,Festuca rupicola,30", "B,2020,Festuca rupicolla,5", "Z,2020,Stipa pennata,5"
    phases = [{"name": "young", "indicators": ["Festuca rupicola", "Stippa"]}]
    labels = surveyed(tmp_path, "ABC", survey(tmp_path, *records, phases=phases))
    assert labels.dropped[["source_row", "step"]].to_numpy().tolist() == [[3, "no_phase"], [4, "no_records"]]
    assert labels.plots["phase"].isna().tolist() == [False, True]
    assert labels.plots[["invasive_cover_pct", "is_suitable"]].isna().all(axis=None)
    assert labels.notes == [
        'records.csv has Festuca rupicolla, not counted as "Festuca rupicola". Correct it if it is a misspelling.',
        '"Stippa" under [labels.survey] has no cover in records.csv. Did you mean "Stipa"?',
        "records.csv has records of plots that are not in labels.csv, which are not used: Z.",
    ]


def test_a_year_can_span_the_new_year_and_dates_choose_the_visits(tmp_path):
    records = "A,2020-11-01,Thymus,40", "A,2021-02-01,Thymus,20", "A,2021-05-01,Thymus,1"
    labels = surveyed(tmp_path, "A", survey(tmp_path, *records, year_starts=7), dates=["2020-10-01", "2021-03-01"])
    assert labels.plots[["year", "indicator_cover_pct"]].to_numpy().tolist() == [[2020, 30]]


def test_dates_that_hold_no_visit_leave_no_plot(tmp_path):
    labels = surveyed(tmp_path, "A", survey(tmp_path, "A,2020,Thymus,40"), dates=["2021-01-01", "2021-03-01"])
    assert (len(labels.plots), labels.dropped["step"].tolist()) == (0, ["no_records"])


def test_records_come_from_a_workbook_with_columns_of_other_names(tmp_path):
    rows = {"Plot ID": [7], "Tag": [pd.Timestamp("2020-06-01")], "Art": ["Thymus"], "Deckung": [3]}
    pd.DataFrame(rows).to_excel(tmp_path / "records.xlsx", index=False)
    columns = {"date_column": "tag", "species_column": "art", "cover_column": "deckung"}
    settings = {"records": "records.xlsx", "scale": "braun_blanquet", "phases": PHASES, **columns}
    assert surveyed(tmp_path, "7", settings).plots["indicator_cover_pct"].tolist() == [37.5]


@pytest.mark.parametrize(
    ("scale", "codes", "covers"),
    [
        ("percent", ["12,5", "5 %", "-"], [12.5, 5, 0]),
        ("braun_blanquet", ["R", "'+", "2 a", "2", "3.0", "5"], [0.1, 0.5, (5 + 12.5) / 2, 15, 37.5, 87.5]),
        ("domin", ["4", "6", "10", "0"], [(4 + 10) / 2, (26 + 33) / 2, (91 + 100) / 2, 0]),
        ("londo", [".1", "0,2", "0.40", "p4", "1", "1-", "5+", "10"], [0.5, 2, 4, 4, 10, 7.5, 52.5, 97.5]),
    ],
)
def test_codes_become_percentages(tmp_path, scale, codes, covers):
    records = (f"A;2020-06-01;Poa;{code}" for code in codes)
    settings = SurveySettings(**survey(tmp_path, *records, header="plot;date;species;cover", scale=scale))
    assert read_records(settings, tmp_path, None)["cover_pct"].tolist() == covers


@pytest.mark.parametrize(
    ("scale", "record", "message"),
    [
        ("braun_blanquet", "A,2020,Poa,7", 'line 3: "7" in column "cover" is no braun_blanquet code'),
        ("percent", "A,2020,Poa,+", "line 3.*change scale"),
        ("percent", "A,2020,Poa,120", "line 3.*from 0 to 100"),
        ("percent", "A,2020,Poa,", "line 3.*is no cover"),
        ("percent", "A,2020,,4", "line 3.*no species"),
        ("percent", "A,,Poa,4", "line 3.*is no date"),
        ("percent", ",2020,Poa,4", "line 3.*Name the plot"),
        ("percent", "B,2020,Poa,4", r"No plot of labels.csv \(Q\) is in records.csv \(A, B\)"),
    ],
)
def test_bad_records_are_refused(tmp_path, scale, record, message):
    with pytest.raises(StudyError, match=message):
        surveyed(tmp_path, "Q", survey(tmp_path, "A,2020,Thymus,1", record, scale=scale))


@pytest.mark.parametrize(
    ("key", "names"),
    [
        ("thymus", ["Thymus", "THYMUS L.", "Thymus sp.", "Thymus spp", "Thymus Mill."]),
        ("poa annua", ["Poa annua L.", "Poa_annua", " poa  ANNUA (L.) Trin. ex Hook.", "Poa cf. annua", "Poa Annua"]),
        ("poa annua subsp exilis", ["Poa annua L. ssp. exilis (Tomm.) Asch.", "Poa annua subsp.exilis"]),
        ("isoetes lacustris", ["Isoëtes lacustris", "*Isoetes lacustris*, L."]),
        ("mentha piperita", ["Mentha ×piperita", "Mentha x piperita L."]),
    ],
)
def test_spellings_of_a_taxon_agree(key, names):
    assert set(map(taxon_key, names)) == {key}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"phases": [{"name": "a"}, {"name": "b"}]}, "only one phase"),
        ({"phases": [{"name": "a"}, {"name": "A", "indicators": "Poa"}]}, "two phases"),
        ({"phases": [{"name": "a", "min_cover": 5}]}, "no indicators"),
        ({"target": {"name": "souslik"}}, "list the food"),
    ],
)
def test_rules_that_cannot_work_are_refused(tmp_path, keys, message):
    with pytest.raises(ValidationError, match=message):
        SurveySettings(**survey(tmp_path, **keys))
