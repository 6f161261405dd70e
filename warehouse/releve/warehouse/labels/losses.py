"""The steps at which sampling can lose a label or some of its cells, in order, each with its explanation."""

from releve.warehouse.settings.experiment import ExperimentSettings

NO_YEAR = "no_imagery_in_year"


def sampling_reasons(experiment: ExperimentSettings) -> dict[str, str]:
    sampling = experiment.sampling
    return {
        NO_YEAR: "It holds in no year that the experiment trains on or maps.",
        "inward_buffer": f"No cell centre is left of it after an inward buffer of {sampling.inward_buffer_m:g} m.",
        "off_imagery": "It lies outside this year's imagery.",
        "class_not_used": "Its class is not among the experiment's classes.",
        "no_object": "No object holds it.",
        "min_pixels": f"It holds fewer than {sampling.min_pixels} cell centres.",
        "conflict": "A label of another class claims the same cells, or the same object, on the same date.",
        **{f"mask {name}": f"It lies under the mask {name}." for name in experiment.masks},
        "no_imagery": "The imagery has no data there.",
        "never_clear": "No date is clear there.",
        "too_few_clear_dates": "Too few windows have a clear date there.",
        "same_cell": "Another label of its class already gives these cells, or this object.",
        "max_per_group": f"Its group already has {sampling.max_per_group:,} samples of the class.",
    }
