"""A paragraph on how an experiment's results were made, from its settings and from what was fitted."""

from collections.abc import Iterator, Mapping
from typing import Any

from releve.warehouse.report.methods import inputs, modelling
from releve.warehouse.report.subject import Subject

_PARTS = (
    *(inputs.imagery, inputs.labels, inputs.unit, inputs.features),
    *(modelling.training, modelling.mapping, modelling.validation),
)


def methods(subject: Subject) -> str:
    return " ".join(sentence for part in _PARTS for sentence in part(subject))


def changed_settings(subject: Subject) -> list[tuple[str, str]]:
    """As a table: those of the experiment that are not at their defaults."""
    changed = subject.settings.model_dump(mode="json", exclude_defaults=True, exclude={"variants"})
    return [("Setting", "Value"), *_flat(changed)]


def _flat(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield (
                prefix + key,
                ", ".join(map(str, value)) if isinstance(value, list) else str(value).replace("{}", "on"),
            )
