import dagster as dg
import pytest

from releve.pipeline.definitions import study_definitions
from releve.warehouse.steps import splits
from studies import build, image, rows, save_raster, small_study


@pytest.fixture
def study(tmp_path):
    """Radar has only the first of two years."""
    root = small_study(
        tmp_path,
        years=(2020, 2021),
        sensors__radar={"files": "radar"},
        experiments__both={
            "sensors": "drone",
            "train_years": 2020,
            "map_years": 2020,
            "features": {"joined_sensors": "radar"},
        },
    )
    save_raster(root / "radar" / "2020-01-01.tif", image()[:1], ["vv"])
    return root


def materialise(study, selection, partition=None):
    definitions = study_definitions(study)
    return dg.materialize(
        definitions.assets,
        selection=selection,
        partition_key=partition,
        resources=definitions.resources,
        raise_on_error=False,
    )


def test_assets_are_described_grouped_and_linked(study):
    definitions = study_definitions(study)
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    assert all(spec.description for spec in specs.values())
    assert specs["main/map"].group_name == "main"
    assert set(specs["main/map"].partitions_def.get_partition_keys()) == {
        "drone|2020",
        "drone|2021",
        "radar|2020",
        "radar|2021",
    }
    assert {dep.asset_key.to_user_string() for dep in specs["main/map"].deps} == {"pixels", "main/models"}
    [pixels] = [dep for dep in specs["both/map"].deps if dep.asset_key.path == ["pixels"]]
    assert isinstance(pixels.partition_mapping, dg.MultiPartitionMapping)


def test_a_run_from_the_ui_publishes_and_a_combination_without_data_is_empty(study):
    assert materialise(study, ["scenes", "pixels"], "radar|2020").success
    assert rows(study, "select count(vv) from pixels_radar") == [(5400,)]
    empty = materialise(study, ["scenes", "pixels", "main/map", "main/class_areas"], "radar|2021")
    assert empty.success and empty.asset_materializations_for_node("pixels")[0].metadata["dagster/row_count"].value == 0


def test_an_asset_fails_while_its_inputs_are_missing(study):
    result = materialise(study, ["main/map"], "drone|2020")
    assert "Materialise those first" in result.failure_data_for_node("main__map").error.message


def test_a_failed_check_blocks_what_follows(study, monkeypatch):
    build(study, until="features")
    monkeypatch.setattr(splits.Splits, "problems", lambda self, db: ["Group 1 is on both sides."])
    result = materialise(study, ["main/splits", "main/models"])
    assert [(check.passed, check.description) for check in result.get_asset_check_evaluations()] == [
        (False, "Group 1 is on both sides.")
    ]
    assert not result.get_asset_materialization_events()
    assert rows(study, "select count(*) from splits") == [(0,)]
