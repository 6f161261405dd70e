"""One name for each class, however its labels were spelled."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.limits import MAX_CLASSES
from releve.warehouse.settings.labels import ClassSettings, LabelSettings


def tidy(label: str) -> str:
    """One Unicode form, single spaces, and 3 for 3.0. Codes such as 007, 3.10 and 91E0 stay as they are."""
    text = " ".join(unicodedata.normalize("NFC", label).replace("\u200b", "").split())
    return re.sub(r"^(-?(?:0|[1-9]\d*))[.,]0+$", r"\1", text)


def label_key(label: str) -> str:
    """What all spellings of a label have in common."""
    return unicodedata.normalize("NFKC", tidy(label)).casefold().removesuffix(".")


def label_keys(labels: pd.Series) -> pd.Series:
    return labels.map({label: label_key(label) for label in labels.unique()}).astype("str")


def legend_names(legend: Mapping[str, ClassSettings]) -> dict[str, str]:
    """The legend's class for the key of each of its names and codes."""
    names: dict[str, str] = {}
    for name, entry in legend.items():
        for label in (name, *entry.codes):
            if (other := names.setdefault(label_key(label), name)) != name:
                raise StudyError(
                    f'In the legend, "{label}" means both "{other}" and "{name}". Keep it under one of them.'
                )
    return names


def class_names(classes: Iterable[str], legend: Mapping[str, ClassSettings]) -> dict[str, str]:
    """As `legend_names`, and for the key of each of these classes too."""
    return {label_key(name): name for name in classes} | legend_names(legend)


def unify(labels: pd.Series, names: Mapping[str, str]) -> pd.Series:
    """Each label as `names` has it, else in its commonest spelling. The first in sort order wins a tie."""
    counts = labels.value_counts()
    tidied = {label: tidy(label) for label in counts.index}
    spellings = counts.groupby(tidied).sum().sort_values(ascending=False, kind="stable")
    chosen = dict(names)
    for spelling in spellings.index:
        chosen.setdefault(label_key(spelling), spelling)
    return labels.map({label: chosen[label_key(label)] for label in counts.index}).astype("str")


def unlabelled_keys(source: LabelSettings) -> set[str]:
    return {"", *map(label_key, source.ignore)}


def refuse_too_many_classes(classes: Collection[str], file: str, remedy: str) -> None:
    if len(classes) > MAX_CLASSES:
        raise StudyError(f"There are more than {MAX_CLASSES} classes in {file}: {listing(classes, 5)}. {remedy}")
