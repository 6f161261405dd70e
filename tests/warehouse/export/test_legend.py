from releve.warehouse.export.legend import legend_of
from releve.warehouse.settings.labels import ClassSettings


def test_common_covers_get_their_usual_colours_and_no_two_classes_share_one():
    names = ["Deep Water", "no_sand", "sand", "shallow water", "veg", "forest", *"abcdefghijklmnopq"]
    colours = {own.name: own.colour for own in legend_of(names, {"a": ClassSettings(colour="#aa4499")})}
    assert (colours["Deep Water"], colours["sand"], colours["forest"]) == ("#88ccee", "#ddcc77", "#117733")
    assert colours["a"] == "#aa4499" and len(set(colours.values())) == len(colours)
