import numpy as np
import pytest
from scipy.spatial import distance

from releve.warehouse.errors import StudyError
from releve.warehouse.study import Study
from studies import BANDS, TRUTH, build, edit, frame, image, rows, save_raster, small_study

CLOUDY_ROWS = {"2020-04-02": 0, "2020-04-14": 0, "2020-05-15": 30, "2020-05-30": 0, "2020-07-20": 0}
NEXT_YEAR = {"2021-04-04": 0, "2021-05-29": 0, "2021-07-10": 0, "2021-07-22": 0, "2021-12-01": 0}


def dated_study(root, dates, scenes=CLOUDY_ROWS | NEXT_YEAR):
    small_study(root, years=(), sensors__drone__quality={"band": "cloud"}, labels__year=[2020, 2021])
    edit(root, main__features__dates=dates, main__train_years=2020)
    images = {day: image(seed=seed, noise=200) for seed, day in enumerate(scenes)}
    for day, values in images.items():
        cloud = np.indices(TRUTH.shape)[:1] < scenes[day]
        save_raster(root / "imagery" / f"{day}.tif", np.vstack([values, cloud]), (*BANDS, "cloud"))
    return images


def features_in(root, year):
    joined = "features_main as f join samples using (sample_id)"
    found = frame(root, f'select f.*, "row", col from {joined} where f.year = {year}')
    return found, (found["row"].to_numpy(), found["col"].to_numpy())


def test_all_dates_bind_to_the_nearest_days_of_another_year(tmp_path):
    images = dated_study(tmp_path, "all")
    build(tmp_path, "separability")
    found, cells = features_in(tmp_path, 2021)
    assert [name for name in found if name.startswith("nir")] == [f"nir_d{day:03}" for day in (93, 105, 136, 151, 202)]
    april, may, july = (images[day][3][cells] for day in ("2021-04-04", "2021-05-29", "2021-07-22"))
    np.testing.assert_array_equal(found[["nir_d093", "nir_d151", "nir_d202"]].T, [april, may, july])
    np.testing.assert_allclose(found["nir_d105"], april + (may - april) * (105 - 94) / (149 - 94), rtol=1e-6)

    found, cells = features_in(tmp_path, 2020)
    spectra = [images["2020-07-20"][:, *cells][:, found["class"] == name] for name in ("beech", "heath")]
    for statistic in (np.mean, np.median):
        centres = [statistic(own, axis=1) for own in spectra]
        assert rows(
            tmp_path,
            "select position, n_bands, euclidean, canberra from separability where year = 2020 and window_name = "
            f"'d202' and (class_a, class_b, statistic) = ('beech', 'heath', '{statistic.__name__}')",
        ) == [pytest.approx((5, 4, distance.euclidean(*centres), distance.canberra(*centres)))]


def test_each_month_takes_its_clearest_date_and_then_the_most_central(tmp_path):
    images = dated_study(tmp_path, "monthly", CLOUDY_ROWS)
    build(tmp_path, "features")
    chosen = {"apr": "2020-04-14", "may": "2020-05-30", "jul": "2020-07-20"}
    assert dict(rows(tmp_path, "select window_name, date::varchar from best_dates where is_chosen")) == chosen
    found, cells = features_in(tmp_path, 2020)
    for month, day in chosen.items():
        np.testing.assert_array_equal(found[f"red_{month}"], images[day][2][cells])


def test_windows_are_named_within_the_sensors_year(tmp_path):
    def windows(**changes):
        edit(tmp_path, **changes)
        return Study(tmp_path).experiments["main"].plan.windows

    dated_study(tmp_path, "seasonal")
    assert windows() == ["apr_jun", "jul_sep"]
    assert windows(main__features={"dates": "all", "days_of_year": [202, 93]}) == ["d093", "d202"]
    assert windows(main__features={"dates": "seasonal"}, sensors__drone__year_starts=5) == ["may_jul", "feb_apr"]
    with pytest.raises(StudyError, match="chooses the windows"):
        windows(main__features__windows={"spring": ["03-01", "05-31"]})
