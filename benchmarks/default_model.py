"""What `init` writes without a recipe, beside a default scikit-learn forest on the same outer folds, on real data."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

from releve.warehouse.access import open_catalog
from releve.warehouse.scaffold.recipes import recipe
from releve.warehouse.scaffold.suiting import suited_to_sensor
from releve.warehouse.scaffold.writing import study_text
from releve.warehouse.settings.study import parse_settings
from releve.warehouse.study import Study
from until import build_until

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
TARGET = 0.25


def tasks(data: Path) -> dict[str, tuple[dict[str, Any], dict[str, Any], dict[str, Any]]]:
    """Each one's sensor, its labels, and what its experiment needs to be that task. None of it concerns the model."""
    modis, slovenia, neon = data / "modis_mato_grosso", data / "sentinel2_slovenia", data / "neon_osbs_crowns"
    dunes, naip, kootenay = data / "uav_victoria_dunes", data / "naip_chesapeake", data / "uav_kootenay_chm"

    def beach(site: str, day: str, year_starts: int) -> Any:
        labels = {"path": f"{dunes}/labelled_points_{site}.gpkg", "class_column": "class", "group_column": "tr_id"}
        sensor = {"files": f"{dunes}/orthos_1m/{site}_*.tif", "fill": 0, "year_starts": year_starts}
        # St Leonards' sixth flight falls in a second year.
        sensor |= {"exclude": f"{dunes}/orthos_1m/leo_201907*"} if site == "leo" else {}
        return sensor, labels | {"date_column": "date", "dates": [day, day]}, {}

    height_classes = [{"class": "over 2 m", "where": "tall >= 50"}, {"class": "lower", "where": "tall < 50"}]
    return {
        "Mato Grosso": (
            {
                "files": [f"{modis}/{band}.tif" for band in ("blue", "red", "nir", "mir", "ndvi", "evi")],
                "dates": f"{modis}/timeline",
                "year_starts": 9,
            },
            {"path": f"{modis}/samples.csv", "class_column": "label", "date_column": "from", "end_date_column": "to"},
            {},
        ),
        "Slovenia": (
            {"files": [f"{slovenia}/NDVI.tif", f"{slovenia}/CLM.tif"], "quality": {"band": "clm"}},
            {"path": f"{slovenia}/LULC.gpkg", "class_column": "LULC_NAME", "year": 2017},
            {"sampling": {"max_per_group": 100}},
        ),
        "Marengo": beach("mar", "2018-12-11", 6),
        "St Leonards": beach("leo", "2019-02-11", 6),
        "NEON": (
            {
                "files": f"{neon}/RemoteSensing/HSI",
                "year": 2019,
                "scale": 1e-4,
                "wavelengths": f"{neon}/wavelengths_nominal.csv",
            },
            {
                "path": f"{neon}/ITC/train_OSBS.shp",
                "join": {"path": f"{neon}/Field/train_data.csv", "on": "indvdID"},
                "class_column": "taxonID",
                "group_column": "indvdID",
            },
            {"classes": ["PIPA2", "QULA2", "QUGE2"], "sampling": {"max_per_group": 5}},
        ),
        "Chesapeake": (
            {"files": f"{naip}/train_image.tif", "year": 2013, "bands": ["red", "green", "blue", "nir"]},
            {"path": f"{naip}/train_reference.tif", "max_points": 6_000},
            {},
        ),
        "Kootenay": (
            {"files": f"{kootenay}/kootenayOrtho.tif", "year": 2016, "fill": 0},
            {
                "path": f"{kootenay}/kootenayCHM.tif",
                "max_points": 3_000,
                "cover": {"size_m": 0.5, "shares": {"tall": "value > 2"}, "rules": height_classes},
            },
            {},
        ),
    }


def scores(folder: Path, task: tuple[dict[str, Any], ...], seed: int) -> tuple[float, float, str]:
    """The forest's macro F1, the default's, and what the default chose."""
    sensor, labels, own = task
    document = {
        "seed": seed,
        "sensors": {"image": sensor},
        "labels": labels,
        "experiments": {"main": {"sensors": "image"}},
    }
    found = Study(folder, parse_settings(document, "the task")).sensors["image"]
    default = suited_to_sensor(recipe(None).experiment, found, [])
    document["experiments"] = {"main": {"sensors": "image", **default, **own, "analysis": {}}}
    (folder / "study.toml").write_text(study_text(parse_settings(document, "the task")), encoding="utf-8")
    workflow = build_until(folder, "accuracy")
    workflow.publish()
    with open_catalog(folder) as db:
        features = db.sql("from features_main").df().set_index("sample_id")
        splits = db.sql("from splits where fold > 0").df()
        (ours,) = db.sql("select macro_f1 from accuracy where is_final").fetchall()[0]
        chosen = db.sql(
            "select learner, feature_set from model_choice where weight > 0 order by weight desc"
        ).fetchall()
    windows = [f"_{name}" for name in default["features"]["windows"]] or [""]
    bands = [f"{band}{window}" for band in found.bands for window in windows]
    truth, predicted = [], []
    for _, fold in splits.groupby("fold"):
        train, test = (features.loc[fold.loc[fold["role"] == role, "sample_id"]] for role in ("train", "test"))
        forest = RandomForestClassifier(random_state=seed, n_jobs=-1).fit(train[bands], train["class"])
        truth += list(test["class"])
        predicted += list(forest.predict(test[bands]))
    return f1_score(truth, predicted, average="macro"), ours, " + ".join(f"{name} ({own})" for name, own in chosen)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="*", help="names of tasks")
    options = parser.parse_args()
    removed, is_never_worse = [], True
    for name, task in tasks(options.data).items():
        if name not in (options.only or [name]):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            runs = [scores(Path(scratch), task, seed) for seed in range(options.seeds)]
        theirs, ours = np.array([run[:2] for run in runs]).T
        noise = (ours - theirs).std(ddof=1) / np.sqrt(len(runs)) if len(runs) > 1 else 0
        removed.append(1 - (1 - ours.mean()) / (1 - theirs.mean()))
        is_never_worse &= (ours - theirs).mean() > -2 * noise
        print(
            f"{name}: macro F1 {theirs.mean():.3f} for the forest, {ours.mean():.3f} for the default "
            f"(difference ± {noise:.3f}), {removed[-1]:.0%} of the error removed. First choice: {runs[0][2]}",
            flush=True,
        )
    print(
        f"Mean error removed: {np.mean(removed):.0%} (target {TARGET:.0%}); nowhere worse beyond noise: "
        f"{is_never_worse}"
    )
    return 0 if np.mean(removed) >= TARGET and is_never_worse else 1


if __name__ == "__main__":
    sys.exit(main())
