import pytest

from label_files import write_points
from releve.warehouse.errors import StudyError
from releve.warehouse.labels.describe import describe_labels
from releve.warehouse.labels.loading import load_labels


def described(folder, header, *rows, class_column=None):
    settings = describe_labels(write_points(folder, header, *rows), folder, class_column)
    return settings.model_dump(exclude_defaults=True, exclude={"path", "x_column", "y_column"})


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Species,Date", "oak,2021-05-01", {"class_column": "Species", "date_column": "Date"}),
        ("class,label,date", "oak,A1,2021", {"class_column": "class", "year_column": "date"}),
        ("class,date,Year", "oak,,2021", {"class_column": "class", "year_column": "Year"}),
        ("class,from,to", "oak,0,12.5", {"class_column": "class"}),
    ],
)
def test_clear_names_are_found(tmp_path, header, row, expected):
    assert described(tmp_path, header, row) == expected


def test_an_unclear_class_column_is_asked_for(tmp_path):
    with pytest.raises(StudyError, match=r"--label-column\.\n  label: A1, A2\n  type: oak"):
        described(tmp_path, "label,type", "A1,oak", "A2,oak")
    assert described(tmp_path, "label,type", "A1,oak", class_column="TYPE") == {"class_column": "type"}


@pytest.mark.parametrize(
    ("row", "group"),
    [
        (lambda n: f"{n % 2},{n // 2},{n // 4}", "site"),
        (lambda n: f"{n % 2},{n // 2},{n // 10}", "plot"),
        (lambda n: f"{n % 2},{n},A", None),
        (lambda n: f"{n // 2},{n // 2},A", None),
    ],
)
def test_only_a_group_that_can_validate_is_chosen(tmp_path, row, group):
    assert described(tmp_path, "class,plot,site", *map(row, range(20))).get("group_column") == group


@pytest.mark.parametrize(
    ("path", "options", "expected", "counts"),
    [
        (
            "modis_mato_grosso/samples.csv",
            (None,),
            {"x_column": "longitude", "date_column": "from", "end_date_column": "to"},
            [184, 138, 134, 79, 68],
        ),
        (
            "uav_victoria_dunes/labelled_points_leo.gpkg",
            (None,),
            {"group_column": "tr_id", "date_column": "date"},
            [3910, 2197, 1776, 620],
        ),
        ("sentinel2_slovenia/LULC.gpkg", ("lulc_name",), {"class_column": "LULC_NAME"}, [33, 26, 11, 10, 4]),
        ("sentinel2_kyritz_heath/Example_Reference_Points.shp", (None, "EPSG:32633"), {}, [1] * 7),
        ("aerial_yangambi_1958/site_characteristics.csv", ("type",), {"y_column": "lat"}, [8, 6, 5, 3, 2, 1]),
        (
            "naip_claremont_dates/json/claremont_2016_0.json",
            (None,),
            {"class_name": "claremont_2016_0"},
            [79],
        ),
    ],
)
def test_real_files_load_as_described(shared, path, options, expected, counts):
    settings = describe_labels(path, shared / "data", *options)
    assert expected.items() <= settings.model_dump().items()
    objects = load_labels([settings], {}, shared / "data", "EPSG:4326").objects
    assert objects["class"].value_counts().tolist() == counts
