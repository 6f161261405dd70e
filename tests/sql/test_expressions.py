import pytest

from releve.sql.expressions import ExpressionError, parse_expression


def test_columns_are_found_whatever_their_case():
    assert parse_expression('(NIR - "red edge") / nir -- why', ["nir", "red edge", "blue"]).columns == (
        "nir",
        "red edge",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nir; drop table x", "single expression"),
        ("(select max(nir) from observed)", "single expression"),
        ("(from read_text('notes.txt'))", "single expression"),
        ("nir - avg(nir) over ()", "cell alone"),
        ("max(nir)", "greatest"),
        ("random()", "cell alone"),
        ("nir) as x, (1", "not valid SQL"),
        ("swir", "no column swir"),
        ("", "single expression"),
    ],
)
def test_anything_but_an_expression_of_one_cell_is_refused(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        parse_expression(text, ["nir"])
