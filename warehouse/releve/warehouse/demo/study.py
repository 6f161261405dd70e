"""A demo: simulated input files, and an ordinary study file that names them."""

from pathlib import Path

from releve.warehouse.demo import brownfield, country, forest, mountain, steppe, valley
from releve.warehouse.demo.mountain_interpreter import interpret_the_film
from releve.warehouse.errors import StudyError
from releve.warehouse.inputs import InputFiles
from releve.warehouse.scaffold.init import write_study
from releve.warehouse.scaffold.recipes import recipe
from releve.warehouse.settings.study import STUDY_FILE

INPUTS = "simulated"
# By recipe: what writes its files, what makes a study of them and the recipe's experiment, and its default size.
_DEMOS = {
    "automatic": (valley.write_valley, valley.study_settings, valley.SIZE),
    "habitats": (country.write_country, country.study_settings, country.SIZE),
    "texture": (steppe.write_steppe, steppe.study_settings, steppe.SIZE),
    "crowns": (forest.write_forest, forest.study_settings, forest.SIZE),
    "spectral": (brownfield.write_brownfield, brownfield.study_settings, brownfield.SIZE),
    "treeline": (mountain.write_mountain, mountain.study_settings, mountain.SIZE),
}


def usual_size(recipe_name: str | None) -> int:
    """Pixels along a side."""
    return _DEMOS[recipe_name or "automatic"][2]


def write_demo(folder: Path, recipe_name: str | None = None, size: int | None = None, seed: int = 0) -> None:
    """Does nothing to a folder that already holds this demo, and refuses any other that is not empty."""
    chosen = recipe(recipe_name)
    write_inputs, settings, _ = _DEMOS[recipe_name or "automatic"]
    size = size or usual_size(recipe_name)
    note = folder / INPUTS / "README.txt"
    made = f"Simulated by releve demo: recipe {recipe_name}, size {size}, seed {seed}.\n"
    if note.is_file() and note.read_text() == made and (folder / STUDY_FILE).exists():
        return
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise StudyError(f"{folder} is not empty, and does not hold this demo. Give a new folder, or delete it.")
    write_inputs(folder / INPUTS, size, seed)
    write_study(folder, chosen.study | settings(INPUTS, chosen.experiment), InputFiles(folder))
    note.write_text(made)


def follow_up(folder: Path, recipe_name: str | None) -> str | None:
    """Does what a person would do with a demo's first results, if anything, and says what that was."""
    return interpret_the_film(folder, INPUTS) if recipe_name == "treeline" else None
