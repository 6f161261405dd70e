"""Settings as a study file that explains itself."""

import textwrap
from collections.abc import Iterator
from typing import Any

import tomlkit

from releve.warehouse.settings.base import Settings
from releve.warehouse.settings.study import StudySettings

_WIDTH = 110
_HEADER = """\
# A Relevé study. Edit it freely: `releve check` says what it means, and `releve run` redoes only what changed.
# Paths are absolute, or relative to this folder. docs/study-file.md lists every key.
"""


def study_text(settings: StudySettings) -> str:
    """Only keys that were set are written, each under its description."""
    return _HEADER + "\n".join(_section(settings, "")) + "\n"


def _section(settings: Settings, path: str) -> Iterator[str]:
    plain = settings.model_dump(exclude_unset=True, exclude_none=True)
    subsections: list[tuple[str, Settings]] = []
    for key in plain:
        value = getattr(settings, key)
        if isinstance(value, Settings):
            subsections.append((f"[{path}{key}]", value))
        elif isinstance(value, dict) and _are_sections(value.values()):
            subsections += [(f"[{path}{key}.{tomlkit.key(name).as_string()}]", own) for name, own in value.items()]
        elif isinstance(value, list) and _are_sections(value):
            subsections += [(f"[[{path}{key}]]", own) for own in value]
        else:
            # The legend has the same few keys over and over.
            description = "" if path.startswith("legend") else type(settings).model_fields[key].description or ""
            yield from textwrap.wrap(description, _WIDTH, initial_indent="# ", subsequent_indent="# ")
            yield from _assignment(key, plain[key])
    for header, section in subsections:
        yield f"\n{header}"
        yield from _section(section, header.strip("[]") + ".")


def _are_sections(values: Any) -> bool:
    return bool(values) and all(isinstance(value, Settings) for value in values)


def _assignment(key: str, value: Any) -> Iterator[str]:
    line = f"{key} = {inline(value)}"
    if len(line) <= _WIDTH or not isinstance(value, dict | list):
        yield line
    elif isinstance(value, dict):
        for name, own in value.items():
            yield from _assignment(f"{key}.{tomlkit.key(name).as_string()}", own)
    else:
        lines = ["   "]
        for item in map(inline, value):
            if len(lines[-1]) + len(item) >= _WIDTH and lines[-1].strip():
                lines.append("   ")
            lines[-1] += f" {item},"
        yield from (f"{key} = [", *lines, "]")


def inline(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{tomlkit.key(key).as_string()} = {inline(own)}" for key, own in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inline, value))}]"
    return tomlkit.item(
        int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value
    ).as_string()
