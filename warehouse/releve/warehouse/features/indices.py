"""Which indices an experiment computes."""

from collections.abc import Collection
from contextlib import suppress

from releve.sql import catalogue
from releve.sql.composites import Variable
from releve.warehouse.features.bands import SharedBands, UnsuppliedError, chosen
from releve.warehouse.features.index_files import known_indices, own_indices
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.features import FeatureSettings


def chosen_indices(
    settings: FeatureSettings, bands: SharedBands, files: InputFiles, taken: Collection[str]
) -> dict[str, Variable]:
    """By feature name: those listed, all of the user's file unless some of it are, and what "all" adds.

    "all" passes over the names that are `taken`, such as an NDVI that is a band.
    """
    if not settings.indices and not settings.index_file:
        return {}
    own = own_indices(settings.index_file, files) if settings.index_file else {}
    formulas = known_indices() | own
    chosen(settings.constants, catalogue.constants(), f"constants under {bands.section}")
    listed = [name for name in settings.indices if name.lower() != "all"]
    named = chosen(listed, formulas, f"indices under {bands.section}")
    named += [] if own.keys() & named else own
    found = {name: bands.variable(name, formulas[name], settings.constants) for name in named}
    for name in formulas if len(listed) < len(settings.indices) else ():
        if name not in found and name.lower() not in taken:
            with suppress(UnsuppliedError):
                found[name] = bands.variable(name, formulas[name], settings.constants)
    # The catalogue has both BAI and BaI.
    first = {name.lower(): name for name in sorted(found, reverse=True)}
    return {name.lower() + "_2" * (first[name.lower()] != name): variable for name, variable in found.items()}
