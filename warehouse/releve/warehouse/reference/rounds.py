"""Rounds of corrections, and the labels that they give."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.grid import reproject_points
from releve.warehouse.ground import LON_LAT
from releve.warehouse.reference.ground import meets_any
from releve.warehouse.reference.sheets import ADDED, REFERENCE, Question, Sheet

if TYPE_CHECKING:
    import geopandas as gpd

    from releve.warehouse.study import Study

CORRECTIONS = REFERENCE / "corrections"
IS_CORRECTION = f"starts_with(source, '{CORRECTIONS.as_posix()}/')"
"""Of a row of `objects`, in SQL."""
_COLUMN = "class"


class Round(Sheet):
    parent, pattern, takes_new_places = CORRECTIONS, "round_*", True

    @classmethod
    def of(cls, study: "Study") -> list[Self]:
        return sorted(super().of(study), key=lambda own: own.number)

    @property
    def number(self) -> int:
        if not (digits := self.name.removeprefix("round_")).isdecimal():
            raise StudyError(f"{self.folder} is not named as a round, such as round_1. Move it out of {REFERENCE}.")
        return int(digits)

    @property
    def years(self) -> list[int]:
        return self.record["places"]["year"]

    def questions(self) -> list[Question]:
        return [Question(place, _COLUMN, year) for place, year in zip(self.ids, self.years, strict=True)]

    def shapes(self, crs: str, kind: str = "outline") -> NDArray:
        """The `outline` that is shown, or the `label` that a correction becomes."""
        return reproject_points(shapely.from_wkb(self.record["places"][kind]), self.record["crs"], crs)

    def labels(self, classes: Iterable[str]) -> Iterator[tuple[int, str, int, shapely.Geometry]]:
        """Number, class, year and shape in the study's CRS of each answer. Added shapes follow the queued places."""
        answers, crs = self.answers(classes), self.study.crs
        places = dict(zip(self.ids, zip(self.years, self.shapes(crs, "label"), strict=True), strict=True))
        for place in sorted(place for place, _ in answers if place not in places):
            wkb, _, text = place.removeprefix(ADDED).partition(" ")
            shape = reproject_points(shapely.from_wkb(wkb), LON_LAT, crs)
            places[place] = self._year_of_added(text), shapely.make_valid(shape, method="structure")
        for number, (place, (year, shape)) in enumerate(places.items(), 1):
            if (name := answers.get((place, _COLUMN))) and not shape.is_empty:
                yield number, name, year, shape

    def _year_of_added(self, text: str) -> int:
        if not text and len(set(self.years)) == 1:
            return self.years[0]
        if text not in (known := sorted({str(own.year) for own in self.study.partitions})):
            raise StudyError(
                f'A shape that was added to {self.folder} has the year "{text}". Give one of {listing(known)}.'
            )
        return int(text)


def typed_corrections(study: "Study") -> list[Any]:
    """All that the corrections depend on. An unfilled round adds nothing."""
    return [(own.name, own.record_digest(), typed) for own in Round.of(study) if (typed := own.typed())]


def refuse_labels_in_reference(study: "Study") -> None:
    for source in study.settings.labels:
        path = study.inputs.path(source.path).resolve()
        for folder, reason in (
            (REFERENCE / "samples", "Interpretations assess maps, so they must never train one"),
            (CORRECTIONS, "Corrections become labels by themselves"),
        ):
            if path.is_relative_to((study.root / folder).resolve()):
                raise StudyError(f"{source.path} is listed under [[labels]] in study.toml. {reason}: remove it there.")


def with_corrections(objects: "gpd.GeoDataFrame", study: "Study", last_id: int) -> tuple["gpd.GeoDataFrame", list[str]]:
    """Grouped labels with the corrections after them, whose ids follow `last_id`, and notes.

    Each joins the group of the nearest label that trains. So it is held out with that label, in every year, and the
    folds stay as they were.
    """
    import geopandas as gpd
    import pandas as pd

    rows, notes = [], []
    for own in Round.of(study):
        rows += [
            {"source": own.folder.as_posix(), "source_row": number, "class": name, "years": [year], "geometry": shape}
            for number, name, year, shape in own.labels(objects["class"].unique())
        ]
        if own.is_simulated:
            notes.append(f"The corrections in {own.folder} are simulated.")
    if not rows:
        return objects, notes
    corrections = gpd.GeoDataFrame(rows, crs=objects.crs)
    is_on_test = meets_any(corrections.geometry.values, objects.geometry.values[objects["is_test_only"].to_numpy()])
    if is_on_test.any():
        notes.append(f"{is_on_test.sum():,} corrections lie on test-only labels, so they are left out.")
    corrections = corrections[~is_on_test]
    trainable = objects[objects["is_on_imagery"] & ~objects["is_test_only"]]
    own_rows, nearest = shapely.STRtree(trainable.geometry.values).query_nearest(
        shapely.point_on_surface(np.asarray(corrections.geometry.values))
    )
    corrections = corrections.assign(
        object_id=last_id + 1 + corrections.index,
        group_id=trainable["group_id"].to_numpy()[pd.Series(nearest).groupby(own_rows).min().to_numpy(int)],
        source_index=len(study.settings.labels),
        attributes="{}",
        is_on_imagery=True,
    )
    flags = {name: False for name in objects.select_dtypes(bool) if name not in corrections}
    return pd.concat([objects, corrections.assign(**flags)], ignore_index=True), notes
