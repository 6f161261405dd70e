"""Every table of the warehouse, declared once. Storage, the catalog, Dagster and the docs all read this."""

import importlib
import pkgutil

from releve.warehouse.tables import inputs, learning, maps, validation
from releve.warehouse.tables.declaration import Table

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
TABLES = {
    table.name: table
    for part in (inputs, learning, validation, maps, *_MODULES)
    for table in vars(part).values()
    if isinstance(table, Table)
}
ALWAYS_IN_THE_CATALOG = (
    *(inputs.SCENES, inputs.OBJECTS, learning.SAMPLES, learning.SPLITS, learning.MODELS),
    *(validation.PREDICTIONS, validation.CONFUSION, validation.ACCURACY, validation.CLASS_ACCURACY),
    *(maps.MAP, maps.CLASS_AREAS, maps.TRANSITIONS, maps.AREA_CHANGE),
)
"""Any other table has its view once a step of the study has written it."""
