"""The steps at which sampling can lose a label or some of its cells, in order, each with its explanation."""

from releve.warehouse.features.states import mask_reasons
from releve.warehouse.settings.experiment import ExperimentSettings

NO_YEAR = "no_imagery_in_year"
MIXED = "mixed_pixel"


def sampling_reasons(experiment: ExperimentSettings) -> dict[str, str]:
    sampling = experiment.sampling
    return {
        NO_YEAR: "It holds in no year that the experiment trains on or maps.",
        "inward_buffer": f"No cell centre is left of it after an inward buffer of {sampling.inward_buffer_m:g} m.",
        "off_imagery": "It lies outside this year's imagery.",
        "class_not_used": "Its class is not among the experiment's classes.",
        "no_object": "No object holds it.",
        "min_pixels": f"It holds fewer than {sampling.min_pixels} cell centres.",
        "corrected": "A correction under reference/ replaces it there in this year.",
        "conflict": "A label of another class claims the same cells, or the same object, on the same date.",
        "outvoted": "The cell has another class on as many or more dates of this year.",
        MIXED: f"Less than {sampling.pure_pixels:.0%} of these cells lies inside it, which pure_pixels asks for.",
        **{f"mask {name}": f"It lies under the mask {name}." for name in mask_reasons(experiment)},
        "no_imagery": "The imagery has no data there, on the dates that the windows take in.",
        "never_clear": "No date is clear there.",
        "too_few_clear_dates": "Too few windows have a clear date there.",
        "same_cell": "Another label of its class already gives these cells, or this object.",
        "max_per_group": f"Its group already has {sampling.max_per_group:,} samples of the class.",
    }
