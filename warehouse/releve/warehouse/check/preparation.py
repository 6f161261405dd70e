"""What is done to a sensor's images as they are loaded, and whether it can be."""

from releve.warehouse.check.findings import Findings
from releve.warehouse.errors import counted, listing
from releve.warehouse.imagery.preparation.matching import reference_of
from releve.warehouse.imagery.preparation.targets import Targets
from releve.warehouse.imagery.spectrum import centres_nm, is_dense, unbroken_runs
from releve.warehouse.sensor import Sensor, by_day
from releve.warehouse.study import Study


def describe(findings: Findings, study: Study, sensor: Sensor) -> None:
    settings = sensor.settings.prepare
    if is_dense(sensor.bands.values()):
        runs = [centres_nm(run) for run in unbroken_runs(sensor.bands.values())]
        spans = listing((f"{run[0]:.0f}-{run[-1]:.0f}" for run in runs), 8)
        findings.say(f"  spectrum: {counted(sum(map(len, runs)), 'band')} at {spans} nm")
    done = _spectral(findings, study, sensor)
    done += ["turned grey"] if settings.grey else []
    if settings.radiometry != "none":
        how = {"min_max": "scaled from lowest to highest", "stretch": f"stretched by {settings.stretch_percent:g}%"}
        adjusted = how.get(settings.radiometry) or f"matched to {reference_of(study, sensor.name)}"
        done.append(f"each {settings.radiometry_per} {adjusted}")
    if done:
        findings.say(f"  prepared: {'; '.join(done)}")


def _spectral(findings: Findings, study: Study, sensor: Sensor) -> list[str]:
    settings, done = sensor.settings.prepare, []
    has_spectrum = is_dense(sensor.unprepared.bands.values())
    if not settings.grey and (dropped := len(sensor.unprepared.bands) - len(sensor.bands)):
        done.append(f"{counted(dropped, 'band')} dropped")
    if settings.empirical_line:
        targets = Targets(study, sensor, settings.empirical_line)
        seen = {name for scenes in by_day(sensor.original.scenes).values() for name in targets.on(scenes)}
        done.append(f"calibrated on the targets {listing(sorted(seen), 8)}")
        if off := sorted(targets.shapes.keys() - seen):
            findings.notes.append(
                f"These targets of {sensor.name} lie off its images, and are not used: {listing(off)}."
            )
    if settings.smooth and has_spectrum:
        done.append(f"smoothed over {settings.smooth.window} bands")
    if not has_spectrum and (idle := [key for key in ("drop_water_bands", "smooth") if getattr(settings, key)]):
        done.append(f"nothing to do for {' and '.join(idle)}, since the bands are no dense spectrum")
    return done
