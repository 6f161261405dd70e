"""Small simulated cubes, and their pixel tables as arrays."""

import numpy as np

from rasters import save, save_as
from releve.warehouse.check import check_study
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow
from studies import frame, small_study

FULL_NM = np.arange(380, 2501, 20.0)


def cube(centres, side=12, seed=0, dtype="int16"):
    return np.random.default_rng(seed).integers(500, 5000, (len(centres), side, side)).astype(dtype)


def save_cube(path, values, centres, **options):
    save(path, values, [f"{centre:g} nm" for centre in centres], **options)


def save_envi(path, values, **header):
    save_as("ENVI", path, values)
    with path.with_suffix(".hdr").open("a") as file:
        for key, value in header.items():
            text = value if isinstance(value, str) else "{" + ", ".join(f"{one:g}" for one in value) + "}"
            file.write(f"{key.replace('_', ' ')} = {text}\n")


def cube_study(root, values=None, centres=FULL_NM, **changes):
    """Its sensor is `drone`. Without `values`, it has no image yet."""
    if values is not None:
        save_cube(root / "imagery" / "cube_2020-06-15.tif", values, centres)
    return small_study(root, years=(), **changes)


def load(root):
    """Every sensor's pixels. Returns the steps that were computed."""
    workflow = Workflow(Study(root))
    wanted = workflow.with_all_they_need([key for key, step in workflow.steps.items() if step.name == "pixels"])
    computed = [key for key in wanted if workflow.run(key)]
    workflow.publish()
    return computed


def loaded(root, sensor="drone", where="true"):
    """The wavelengths in order, and the values as (bands, rows, columns)."""
    bands = sorted(Study(root).sensor(sensor).bands.values(), key=lambda band: band.wavelength_nm or 0)
    cells = frame(root, f'select * from pixels_{sensor} where {where} order by "row", col')
    values = cells[[band.name for band in bands]].astype(float).to_numpy().T
    return np.array([band.wavelength_nm for band in bands]), values.reshape(len(bands), cells["row"].nunique(), -1)


def said(root):
    """All that `releve check` prints."""
    findings = check_study(Study(root))
    return "\n".join([*findings.understood, *findings.notes, *findings.problems])
