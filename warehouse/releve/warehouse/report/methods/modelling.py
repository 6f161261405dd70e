"""Sentences on the models, the map and the validation."""

import json
from collections.abc import Iterator

from releve.warehouse.errors import counted
from releve.warehouse.report.subject import Subject, grouped
from releve.warehouse.report.words import learner_name, listed, series, spaced, span

_SELECTIONS = {"vsurf": "VSURF", "sffs": "a floating forward search (SFFS)"}


def training(subject: Subject) -> Iterator[str]:
    settings, own, models = subject.settings, subject.settings.training, subject.rows("models")
    if not models:
        return
    if own.selection != "none":
        yield f"Selection by {_SELECTIONS[own.selection]} kept {counted(len(models[0]['features']), 'feature')}."
    if own.percentile_filter:
        yield "Samples outside the percentiles {:g} to {:g} of their class did not train.".format(
            *own.percentile_filter
        )
    candidates, years = subject.rows("model_choice"), span(year for row in models for year in row["train_years"])
    if candidates:
        chosen = {learner_name(row["learner"]): None for row in candidates if row["weight"]}
        kinds = (
            ("a blend of " if len(chosen) > 1 else "")
            + series(chosen)
            + f", chosen among {counted(len(candidates), 'candidate')} on inner folds"
        )
    else:
        kinds = series(
            learner_name(rows[0]["learner"]) + _parameters(rows[0]["parameters"]) * (not rows[1:])
            for rows in grouped(models, "learner")
        )
    n_classes, n_samples = (
        len({name for row in models for name in row["classes"]}),
        max(row["n_samples"] for row in models),
    )
    yield (
        f"The {counted(n_classes, 'class')} were told apart by {kinds}, trained on {'up to ' * bool(models[1:])}"
        f"{counted(n_samples, 'sample')} of {years}"
        + ", with a model for each year." * own.model_per_year
        + "." * (not own.model_per_year)
    )
    if "cnn" in settings.learners:
        yield f"The pretrained network was {settings.patches.backbone}."
    yield from listed(
        "In training, {}.",
        any(values[1:] for grid in settings.learners.values() for values in grid.values()) and "parameters were tuned",
        own.balance_classes and "classes were weighted equally",
        own.hierarchy and "the broader classes were told apart before those within them",
        (own.calibrate or candidates) and "probabilities were calibrated on inner folds",
    )
    if own.vote_across_repeats or models[1:]:
        yield (
            f"The map is the vote of {counted(len(models), 'model')}"
            + ", each from a part of the labels" * own.vote_across_repeats
            + "."
        )


def mapping(subject: Subject) -> Iterator[str]:
    settings, decision, cleaning = subject.settings, subject.settings.decision, subject.settings.cleaning
    yield from listed(
        "Masks left out {}.",
        *(f"“{spaced(name)}”" for name in settings.masks),
        settings.features.sunlit_vegetation and "all but sunlit vegetation",
    )
    yield from listed(
        "Ground could be rejected for {}.",
        decision.min_confidence and f"a confidence below {decision.min_confidence:.0%}",
        decision.min_margin and f"a lead of no more than {decision.min_margin:.0%} over the next class",
        decision.max_distance_z is not None
        and f"a distance from its class with a z-score above {decision.max_distance_z:g}",
        decision.applicability == "reject" and "lying outside the area of applicability",
        subject.rows("models")[1:] and "too few votes",
    )
    yield from listed(
        "The map was cleaned by {}.",
        cleaning.smoothing_radius and f"smoothing probabilities over {counted(cleaning.smoothing_radius, 'cell')}",
        cleaning.min_area_m2 and f"merging patches of less than {cleaning.min_area_m2:,g} m²",
        cleaning.steady_years and "undoing changes that last a single year",
    )
    if subject.areas:
        change = ", and change compares only ground that was seen in both years" * bool(
            subject.change_rows("area_change")
        )
        yield f"Mapped areas add up the true ground area of the cells{change}."


def validation(subject: Subject) -> Iterator[str]:
    own, score = subject.results.settings.validation, subject.headline
    if not score:
        yield "The accuracy was not measured."
        return
    if score["design"] == "test_labels":
        yield "Accuracy was measured on labels that were set aside for testing, and never trained."
    else:
        repeated = f", repeated {own.repeats} times" * (own.repeats > 1)
        blocks = f"blocks of {own.block_size_m:,g} m" if own.block_size_m else "spatial blocks"
        yield (
            f"Accuracy was measured by {own.folds}-fold cross-validation{repeated}. Whole places (plots, polygons or "
            f"{blocks}) were held out, and all that learns from labels was done anew in each fold."
        )
        if buffers := {row["buffer_m"] for row in subject.rows("buffers")} - {0}:
            reach = "up to " * (len(buffers) > 1) + f"{round(max(buffers), 1 if max(buffers) < 10 else 0):,g} m"
            yield f"A fold did not train on samples within {reach} of its test samples."
    yield "The 95% intervals come from resampling whole places, and are at least as wide as Clopper-Pearson's."


def _parameters(as_json: str) -> str:
    numbers = [
        f"{spaced(name)} {value:g}" for name, value in json.loads(as_json).items() if isinstance(value, int | float)
    ]
    return f" ({', '.join(numbers)})" if numbers else ""
