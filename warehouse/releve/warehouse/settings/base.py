"""What all sections of the study file share."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from releve.warehouse.errors import did_you_mean, listing


class Settings(BaseModel):
    """A section of the study file. Attribute docstrings become its reference documentation."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_the_nearest_key(cls, section: Any) -> Any:
        if isinstance(section, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in section:
                if key not in known:
                    hint = did_you_mean(key, known) or f" The keys here are {listing(known, 40)}."
                    raise ValueError(f'unknown key "{key}".{hint}')
        return section


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,49}", name):
        raise ValueError(
            f'"{name}" cannot be a name, since it becomes part of table, column and folder names. Use up to 50 '
            f'lower-case letters a-z, digits and _, starting with a letter, such as "{as_name(name, "name")}".'
        )
    return name


def as_name(text: str, fallback: str) -> str:
    """The nearest valid `Name` to any text."""
    name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
    return (name if name[:1].isalpha() else f"{fallback}_{name}".strip("_"))[:50]


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _number_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


Name = Annotated[str, AfterValidator(_check_name)]
"""Of a sensor, layer, experiment, window or learner: safe as a SQL identifier and as a folder."""

Year = Annotated[int, Field(ge=1850, le=2200)]
ClassText = Annotated[str, BeforeValidator(_number_as_text)]
OneOrMany = BeforeValidator(_as_list)
"""Lets a list of one be written as that one value."""
