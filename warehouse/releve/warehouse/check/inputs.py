"""Checks of what all experiments share: imagery, layers, zones and labels."""

from collections import Counter

import shapely

from releve.warehouse.check import preparation
from releve.warehouse.check.findings import Findings
from releve.warehouse.errors import StudyError, counted, did_you_mean, listing
from releve.warehouse.experiment import describe_extent
from releve.warehouse.grid import parse_crs
from releve.warehouse.ground import LON_LAT, nominal_cell_size_m
from releve.warehouse.imagery.scene import Band
from releve.warehouse.imagery.spectrum import is_dense
from releve.warehouse.limits import MAX_GRID_CELLS
from releve.warehouse.sensor import footprint
from releve.warehouse.study import Study
from releve.warehouse.zones import polygon_zones


def sensor(findings: Findings, study: Study, name: str) -> None:
    found = study.sensor(name)
    findings.notes += [note for note in found.notes if note not in findings.notes]
    years = listing(f"{year} ({counted(len(found.dates(year)), 'date')})" for year in found.years)
    findings.say(f"Sensor {name}: {counted(len(found.scenes), 'scene')} in {years}")
    if source := found.settings.from_sensor:
        findings.say(f"  simulated from {source}")
    findings.say(f"  bands: {listing(map(_band, found.bands.values()), 3 if is_dense(found.bands.values()) else 14)}")
    preparation.describe(findings, study, found)
    if rules := {f"{rule.reason} (from {rule.band})" for scene in found.scenes for rule in scene.quality}:
        findings.say(f"  not clear: {listing(sorted(rules))}")
    cell_m = nominal_cell_size_m(found.grid)
    findings.say(f"  grid: cells of {cell_m:.4g} m in {_crs_name(found.grid.crs)}")
    largest = max(found.scenes, key=lambda scene: found.window_of(scene).size)
    if (cells := found.window_of(largest).size) > MAX_GRID_CELLS or (found.settings.grid and cells <= 4):
        raise StudyError(
            f"{largest.name} covers {counted(cells, 'cell')} of {cell_m:,.4g} m on the grid of {name}, and the limit "
            f"is {MAX_GRID_CELLS:,}. Change resolution under [sensors.{name}.grid], which is in the units of its crs."
        )


def layers(findings: Findings, study: Study) -> None:
    for name, files in study.layer_files.items():
        settings = study.settings.layers[name]
        findings.say(f"Layer {name}: {settings.kind}, {counted(len(files), 'file')}")
        ground = shapely.union_all([band.frame.outline(study.crs) for band in files])
        _require_on_imagery(study, ground, f"The layer {name} ({settings.path})", f"[layers.{name}]")


def zones(findings: Findings, study: Study) -> None:
    if not (drawn := polygon_zones(study)):
        return
    findings.say(f"Zones: {listing(drawn, 10)}")
    _require_on_imagery(study, shapely.GeometryCollection(list(drawn.values())), "Every zone", "[zones]")
    area = study.boundary(study.crs) or footprint(study.scenes, study.crs)
    shapely.prepare(area)
    if outside := [name for name, shape in drawn.items() if not area.intersects(shape)]:
        findings.notes.append(f"These zones lie outside the study area, and get no areas: {listing(outside, 8)}.")


def labels_alone(findings: Findings, study: Study) -> None:
    """As far as they can be checked without imagery."""
    from releve.warehouse.labels.loading import load_labels

    findings.say(
        f"Labels: {len(load_labels(study.settings.labels, study.settings.legend, study.root, LON_LAT).objects):,}"
    )


def labels(findings: Findings, study: Study) -> None:
    found, legend = study.labels, study.settings.legend
    findings.notes += found.notes
    objects = found.objects[found.objects["is_on_imagery"]]
    classes = dict(sorted(Counter(objects["class"]).items()))
    blocks = f" (by blocks of {found.block_size_m:,g} m)" if found.block_size_m else ""
    findings.say(
        f"Labels: {len(objects):,} on the imagery, in {counted(objects['group_id'].nunique(), 'group')}{blocks}"
    )
    findings.say(f"  classes: {listing((f'{name} ({n:,})' for name, n in classes.items()), 30)}")
    if test_only := int(objects["is_test_only"].sum()):
        findings.say(f"  test-only: {test_only:,}")
    if left_out := Counter(found.dropped["step"]) + Counter(off_imagery=len(found.objects) - len(objects)):
        findings.say(f"  left out: {listing(f'{step} ({n:,})' for step, n in left_out.items())}")
    unused = [code for name, entry in legend.items() if name not in classes for code in (name, *entry.codes)]
    for name in classes:
        if name not in legend and (hint := did_you_mean(name, unused)):
            findings.notes.append(f'The label "{name}" is not in the legend, and stays a class of its own.{hint}')
    imaged = {partition.year for partition in study.partitions}
    if without := sorted({year for source in study.settings.labels for year in source.year} - imaged):
        findings.notes.append(f"year under [[labels]] names {listing(without)}, for which there is no imagery.")


def _require_on_imagery(study: Study, ground: shapely.Geometry, subject: str, section: str) -> None:
    imagery = footprint(study.scenes, study.crs)
    if not any(imagery.intersects(part) for part in shapely.get_parts(ground)):
        raise StudyError(
            f"{subject} misses the imagery.\n  it:      {describe_extent(ground.bounds)}\n"
            f"  imagery: {describe_extent(imagery.bounds)}\n"
            f"Give another file. If its coordinate system is wrong, set crs under {section}."
        )


def _band(band: Band) -> str:
    return band.name + (f" ×{band.scale:g}" if band.scale != 1 else "") + (f" {band.offset:+g}" if band.offset else "")


def _crs_name(crs: str) -> str:
    parsed = parse_crs(crs)
    code = parsed.to_epsg(100)
    method = parsed.coordinate_operation.method_name if parsed.coordinate_operation else parsed.name
    return f"EPSG:{code} ({parsed.name})" if code else f"a CRS without a code ({method})"
