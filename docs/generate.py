"""Writes the two reference pages from the declarations in the code. `make docs` runs it."""

import typing
from collections.abc import Iterator
from pathlib import Path

from releve.udfs.learners import learner, learner_names
from releve.warehouse.scaffold.writing import inline
from releve.warehouse.settings.base import Settings
from releve.warehouse.settings.study import StudySettings
from releve.warehouse.tables import TABLES

GENERATED = "<!-- Written by `make docs` from the declarations in the code. -->"


def study_file_page() -> Iterator[str]:
    yield f"{GENERATED}\n# The study file\n"
    yield "Every key of `study.toml`. An unknown key is an error. A list of one may be written as that one value."
    yield "NAME is up to 50 lower-case letters, digits and `_`, except in the legend, where it is any class."
    yield from _section(StudySettings, "", {})
    yield "\n## Learners\n\nParameters under `[experiments.NAME.learners]`. A list of values is tuned.\n"
    yield "| Learner | Parameter | Default | Range | Meaning |\n|---|---|---|---|---|"
    for name in learner_names():
        for key, own in learner(name).parameters.items():
            default = "" if own.default is None else f"{own.default:g}"
            yield f"| `{name}` | `{key}` | {default} | {own.lowest:g} to {own.highest:g} | {own.description} |"


def _section(kind: type[Settings], path: str, seen: dict[type, str]) -> Iterator[str]:
    kind.model_rebuild()
    yield f"\n## {f'`[{path}]`' if path else 'Top level'}\n"
    if kind in seen:
        yield f"As `[{seen[kind]}]`."
        return
    seen[kind] = path
    yield f"{kind.__doc__}\n\n| Key | Default | Meaning |\n|---|---|---|"
    subsections = []
    for key, field in kind.model_fields.items():
        parts = list(_parts(field.annotation))
        name = ".".join(filter(None, [path, key, "NAME" * (typing.get_origin(field.annotation) is dict)]))
        subsections += [(part, name) for part in parts if isinstance(part, type) and issubclass(part, Settings)]
        if field.description:
            default = (
                "required"
                if field.is_required()
                else ""
                if field.default_factory or field.default in (None, [], {})
                else f"`{inline(field.default)}`"
            )
            choices = ", ".join(f"`{part}`" for part in parts if isinstance(part, str))
            meaning = " ".join(field.description.split()) + (f" One of {choices}." if choices else "")
            yield f"| `{key}` | {default} | {meaning} |"
    for subsection in subsections:
        yield from _section(*subsection, seen)


def _parts(annotation: object) -> Iterator[object]:
    arguments = typing.get_args(annotation)
    if not arguments:
        yield annotation
    for argument in arguments[:1] if typing.get_origin(annotation) is typing.Annotated else arguments:
        yield from _parts(argument)


def tables_page() -> Iterator[str]:
    yield f"{GENERATED}\n# Tables\n"
    yield "Keys are in bold. A table that a study does not use, such as `tuning` without a grid, has no view."
    for table in TABLES.values():
        yield f"\n## `{table.name}`\n\n{table.description}\n\n| Column | Type | Meaning |\n|---|---|---|"
        for name, kind, description in table.columns:
            yield f"| {f'**`{name}`**' if name in table.keys else f'`{name}`'} | {kind} | {description} |"
        if table.more_columns:
            yield f"| any other | number | {table.more_columns} |"


def pages() -> dict[Path, str]:
    made = {"study-file.md": study_file_page(), "tables.md": tables_page()}
    return {Path(__file__).with_name(name): "\n".join(lines) + "\n" for name, lines in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
