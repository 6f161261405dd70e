import json

import numpy as np
import pytest

from studies import CLASSES, TRUTH, as_array, build, image, notes, plots, rows, save_raster, small_study

YEARS = (2018, 2019, 2020, 2021, 2022)
LEARNERS = {"forest": {"trees": [5, 15]}, "svm": {"c": [1, 10], "gamma": [0.1, 1]}, "c50": {"trials": 3}}


@pytest.fixture(scope="module")
def voted(tmp_path_factory):
    """2018 has no labels, 2019 one class, and only 2021 has water. 2022 is labelled and does not train."""
    held = {2019: CLASSES[:1], 2020: CLASSES[:2], 2021: CLASSES, 2022: CLASSES}
    labels = [own | {"year": year} for year, names in held.items() for own in plots() if own["class"] in names]
    root = small_study(
        tmp_path_factory.mktemp("voted"), labels, YEARS,
        labels__year_column="year",
        main__train_years=YEARS[:4],
        main__learners=LEARNERS,
        main__training={"model_per_year": True, "balance_classes": True, "percentile_filter": [5, 95]},
    )  # fmt: skip
    for year in YEARS:
        save_raster(root / "imagery" / f"scene_{year}-06-15.tif", image(seed=year, noise=150))
    build(root)
    return root


def test_each_learner_gets_a_model_for_each_year_with_two_classes(voted):
    assert rows(voted, "select learner, year, len(classes) from models order by all") == [
        (learner, year, 3) for learner in sorted(LEARNERS) for year in (2020, 2021)
    ]
    assert rows(voted, "select count(*) from models where is_best") == [(1,)]
    assert rows(
        voted, "select year, class, n_samples, n_borrowed, is_year_skipped from training_classes where year < 2021"
    ) == [
        (2019, "beech", 54, 0, True),
        (2020, "beech", 54, 54, False),
        (2020, "heath", 54, 54, False),
        (2020, "water", 0, 54, False),
    ]
    for note in ("have no samples: 2018", "no models of their own: 2019", "from another: water in 2020"):
        assert note in notes(voted)


def test_a_class_that_one_year_knows_stays_in_the_map(voted):
    assert (as_array(voted, "class", "map where year = 2018") == np.array(CLASSES)[TRUTH]).mean() > 0.99


def test_the_filter_thins_training_and_never_testing(voted):
    [(filtered,)] = rows(voted, "select sum(n_filtered) from training_classes where year = 2021")
    # Each of four independent bands loses its three lowest and three highest of 54 values.
    assert filtered == pytest.approx(162 * (1 - (48 / 54) ** 4), abs=10)
    assert rows(voted, "select distinct n_samples from models where year = 2021") == [(162 - filtered,)]
    assert rows(voted, "select model, design, n from accuracy where is_final") == [
        ("ensemble", "unseen_groups", 54 * 9)
    ]


def test_the_chosen_setting_is_the_best_in_the_tuning_table(voted):
    scores = rows(
        voted,
        "select parameters, avg(overall_accuracy), bool_or(is_chosen) from tuning where model = 'svm_2021' "
        "group by all",
    )
    [(parameters,)] = rows(voted, "select parameters from models where model = 'svm_2021'")
    [(chosen, score)] = [(setting, score) for setting, score, is_chosen in scores if is_chosen]
    assert len(scores) == 4 and score == max(own for _, own, _ in scores)
    assert json.loads(chosen).items() <= json.loads(parameters).items()


def test_transfer_in_time_tests_only_what_a_model_did_not_learn_from(voted):
    found = rows(
        voted,
        "select model, train_year, year, n from accuracy_by_year where design = 'other_years' and model[:3] "
        "in ('svm', 'ens') order by all",
    )
    assert found == [
        ("ensemble", None, 2022, 162),
        ("svm_2020", 2020, 2019, 54), ("svm_2020", 2020, 2022, 162),
        ("svm_2021", 2021, 2019, 54), ("svm_2021", 2021, 2020, 108), ("svm_2021", 2021, 2022, 162),
    ]  # fmt: skip


def test_sql_can_ask_the_vote_or_one_model(voted):
    from releve.warehouse import connect

    asked = connect(voted).sql(
        "select avg((predict_main(f) = class)::int) as vote, avg((predict_main(f, model := 'c50_2020') = "
        "class)::int) as one, "
        "count(*) filter (where round(confidence_main(f) * 6, 4) % 1 != 0) as not_in_sixths from features_main as f"
    )
    assert asked.execute().iloc[0].tolist() == pytest.approx([1, 1, 0], abs=0.02)
