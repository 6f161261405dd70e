"""One bad partition holds up only what rests on it, and never passes for current."""

import pytest

from faults import computed, two_years, update
from releve.warehouse.errors import StudyError
from releve.warehouse.running.freshness import partition_states
from releve.warehouse.running.opening import open_workflow
from releve.warehouse.running.update import years_in
from releve.warehouse.steps.pixels import Pixels
from studies import BANDS, image, rows, save_raster


def status(root):
    return {own and own.year: state for own, state in partition_states(open_workflow(root)).items()}


def names(root):
    return {year: state.name for year, state in status(root).items()}


def cut_short(path):
    path.write_bytes(path.read_bytes()[:9000])


def at_discovery(root, _):
    cut_short(root / "imagery" / "scene_2021-06-15.tif")
    return "scene_2021-06-15.tif cannot be read"


def at_check(root, _):
    save_raster(root / "imagery" / "scene_2021-06-15.tif", image()[:3], BANDS[:3])
    return "No scene of drone 2021 has nir"


def at_load(_, monkeypatch):
    load = Pixels.compute

    def failing(step, db, out):
        if step.partition.year == 2021:
            raise OSError("Input/output error")
        load(step, db, out)

    monkeypatch.setattr(Pixels, "compute", failing)
    return "Input/output error"


@pytest.mark.parametrize("spoil", [at_discovery, at_check, at_load])
def test_the_other_year_is_mapped_and_the_failure_remembered(tmp_path, monkeypatch, spoil):
    root = two_years(tmp_path, main__features__bands=list(BANDS))
    cause = spoil(root, monkeypatch)
    done = update(root)
    assert "of drone 2021 failed: " in done.summary_of_failures() and cause in done.summary_of_failures()
    assert rows(root, "select year, count(class) from map group by year") == [(2020, 5400)]
    assert names(root) == {2020: "current", 2021: "failed", None: "missing"} and cause in status(root)[2021].reason
    assert rows(root, "select year from freshness where state = 'failed'") == [(2021,)]


def test_a_damaged_year_keeps_its_results_marked_and_is_current_again_once_mended(study):
    path = study / "imagery" / "scene_2021-06-15.tif"
    whole = path.read_bytes()
    cut_short(path)
    update(study)
    marked = "select state from freshness where name = 'area_change' or name = 'map' order by year"
    assert rows(study, marked) == [("current",), ("stale",), ("stale",)]
    assert rows(study, "select count(*) from map") == [(10_800,)]
    path.write_bytes(whole)
    assert "main/map/drone/2021" not in computed(update(study)) and set(names(study).values()) == {"current"}


def test_no_model_is_trained_without_a_damaged_year_that_has_labels(tmp_path):
    root = two_years(tmp_path, labels__year=[2020, 2021])
    at_discovery(root, None)
    done = update(root)
    assert "main/features/drone/2020" in computed(done) and "main/models" not in computed(done)
    assert rows(root, "select reason from freshness where name = 'models'") == [
        ("It waits for scenes of drone 2021, which failed.",)
    ]


def test_a_damaged_file_of_no_known_year_stops_the_run(study):
    (study / "imagery" / "mosaic.tif").write_bytes(b"II*\0 not yet")
    with pytest.raises(StudyError, match=r"mosaic.tif cannot be read"):
        update(study)


def test_a_run_of_one_year_leaves_the_other_marked_with_its_cause(study):
    save_raster(study / "imagery" / "scene_2021-08-01.tif", image(seed=5))
    save_raster(study / "imagery" / "scene_2022-08-01.tif", image(seed=6))
    assert names(study) == {2020: "stale", 2021: "stale", 2022: "missing", None: "stale"}
    assert status(study)[2021].reason == "scenes: Scenes were added, removed or changed."
    update(study, years=["2015-2020"])
    assert names(study) == {2020: "current", 2021: "stale", 2022: "missing", None: "stale"}
    assert rows(study, "select state from freshness where name = 'area_change'") == [("stale",)]


def test_years_are_given_singly_in_ranges_and_in_lists():
    assert years_in(["2003-2000, 2010", "2005..2008"], [2000, 2002, 2004, 2008]) == [2000, 2002, 2010, 2008]
    for text, message in (("last", "is no year"), ("1990-1995", "no imagery from 1990 to 1995")):
        with pytest.raises(StudyError, match=message):
            years_in([text], [2000])
