"""Whether the new imagery is what an experiment's borrowed models can be asked about."""

from releve.warehouse.check.findings import Findings
from releve.warehouse.check.value_ranges import require_one_unit, usual_sizes
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.reference.rounds import Round
from releve.warehouse.reuse.bundle import Bundle

_SAME_BAND = 0.06
"""How far two centres may lie apart, as a share. Landsat's and Sentinel-2's near infrared lie 4% apart."""
_LIKE_CELLS = 1.5


def check(findings: Findings, experiment: Experiment) -> None:
    bundle, section = Bundle.of(experiment), experiment.section
    findings.say(f"  maps with the models of {bundle.origin}")
    if missing := [
        name for name in bundle.results["models"].details["features"] if name not in set(experiment.feature_names)
    ]:
        raise StudyError(
            f"The models of {section} need the features {listing(missing, 8)}, which it does not compute. Keep the "
            "names of its bands, indices and windows as they were trained. A window's dates can be changed."
        )
    for sensor in experiment.sensors:
        for name, trained in bundle.wavelengths_nm.items():
            if (own := sensor.bands[name].wavelength_nm) and abs(own / trained - 1) > _SAME_BAND:
                raise StudyError(
                    f"{name} lies at {own:g} nm in {sensor.name}, and at {trained:g} nm in the imagery that trained "
                    f"{section}. Name the bands alike with bands under [sensors.{sensor.name}]."
                )
    bands = list(bundle.usual_sizes)
    for partition in experiment.mapped_partitions:
        ranges = {"its training imagery": bundle.usual_sizes, str(partition): usual_sizes(experiment, partition, bands)}
        require_one_unit(experiment, ranges, len(bands))
    cell = nominal_cell_size_m(experiment.pixel_grid)
    if not 1 / _LIKE_CELLS < cell / bundle.cell_size_m < _LIKE_CELLS:
        findings.notes.append(
            f"The models of {experiment.name} learned from cells of {bundle.cell_size_m:.3g} m, and map cells "
            f"of {cell:.3g} m."
        )
    if Round.of(experiment.study):
        findings.notes.append(f"Corrections do not change {experiment.name}, whose models were trained elsewhere.")
