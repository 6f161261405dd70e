"""[compute]: where and when the work is done."""

import re
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

from releve.warehouse.errors import did_you_mean
from releve.warehouse.settings.base import Settings

LOCAL_CLUSTER = "local"
_CRON_RANGES = {"minute": (0, 59), "hour": (0, 23), "day": (1, 31), "month": (1, 12), "weekday": (0, 7)}
_CRON_NAMES = {"month": "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", "weekday": "sun|mon|tue|wed|thu|fri|sat"}
_CRON_WORDS = ("@hourly", "@daily", "@weekly", "@monthly")


def _check_cron(line: str) -> str:
    fields = line.lower().split()
    if line in _CRON_WORDS:
        return line
    example = 'Write minute, hour, day, month and weekday, such as "0 3 * * 1" for Mondays at 03:00.'
    if len(fields) != len(_CRON_RANGES):
        raise ValueError(f'"{line}" is no cron line. {example}')
    for text, (name, (lowest, highest)) in zip(fields, _CRON_RANGES.items(), strict=True):
        value = "|".join([*(f"0?{number}" for number in range(lowest, highest + 1)), _CRON_NAMES.get(name, r"\*")])
        if not all(re.fullmatch(rf"(\*|({value})(-({value}))?)(/[1-9]\d?)?", part) for part in text.split(",")):
            raise ValueError(f'"{text}" in "{line}" is no {name}, which runs from {lowest} to {highest}. {example}')
    return " ".join(fields)


def _check_timezone(name: str) -> str:
    if name not in available_timezones():
        hint = did_you_mean(name, available_timezones()) or ' Write one such as "Europe/Dublin".'
        raise ValueError(f'"{name}" is no time zone.{hint}')
    return name


def _check_cluster(text: str) -> str:
    if text != LOCAL_CLUSTER and not re.fullmatch(r"(tcp|tls)://\S+:\d+", text):
        raise ValueError(f'"{text}" is no cluster. Write "local", or an address such as "tcp://scheduler:8786".')
    return text


class ComputeSettings(Settings):
    """How and when the work is done. No result depends on these."""

    threads: int | None = Field(None, ge=1, le=1024)
    """By default, one per core."""
    tile_size: int | None = Field(None, ge=16, le=4096)
    """Side of a tile of work, in cells. By default 512, or 256 for many bands and dates."""
    jobs: int | None = Field(None, ge=1, le=64)
    """Steps computed at once, each in a process with its share of the threads. By default 1, and 2 in a backfill."""
    cluster: Annotated[str, AfterValidator(_check_cluster)] | None = None
    """Maps tiles on Dask: `local`, or a scheduler's address, which the environment's `RELEVE_CLUSTER` must repeat."""
    schedule: Annotated[str, AfterValidator(_check_cron)] | None = None
    """A cron line. While `releve ui` runs, whatever is out of date is computed at these times."""
    timezone: Annotated[str, AfterValidator(_check_timezone)] = "UTC"
    """Of the schedule."""
    watch: bool = False
    """While `releve ui` runs, compute whatever goes out of date as soon as its inputs have settled."""
    watch_seconds: int = Field(30, ge=1, le=86_400)
    """Time between looks at the inputs."""
    settle_seconds: float = Field(60, ge=0, le=86_400)
    """An unattended run waits until no input file has changed for this long, since one may still be being copied."""
    grace_hours: float = Field(24, ge=0)
    """How long superseded files are kept for readers of an older catalog."""
