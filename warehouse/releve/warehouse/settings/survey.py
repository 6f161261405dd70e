"""[labels.survey]: how vegetation records are read, and the rules that give each plot its phase."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from releve.warehouse.errors import listing
from releve.warehouse.settings.base import ClassText, OneOrMany, Settings

Species = Annotated[list[Annotated[str, StringConstraints(pattern=r"[^\W\d_]")]], OneOrMany]


class PhaseSettings(Settings):
    """One phase of development, and the rule by which a plot is in it."""

    name: ClassText
    """The label of its plots. The legend can merge several phases into one class."""
    indicators: Species = Field([])
    """Its indicator species or genera. The phase without any takes the plots that meet no rule."""
    min_cover: float = Field(0, ge=0)
    """The least summed cover of the indicators, in percent."""
    min_species: int = Field(1, ge=1)
    """The fewest indicator species that must be present."""
    regeneration: float | None = Field(None, ge=0, le=1)
    """Its degree of regeneration. By default the phases are evenly spaced from 0 to 1."""

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if not self.name.strip():
            raise ValueError("a phase needs a name.")
        if not self.indicators and (self.min_cover or self.min_species > 1):
            raise ValueError(f'"{self.name}" has min_cover or min_species, but no indicators to count. List them.')
        return self


class TargetSettings(Settings):
    """The species for which plots are judged suitable or not."""

    name: str
    """Its name, such as "European ground squirrel"."""
    food: Species = Field([])
    """Species or genera that it eats."""
    avoids: Species = Field([])
    """Species or genera that it avoids."""
    min_food_cover: float = Field(0, ge=0)
    """The least summed cover of food in a suitable plot, in percent. Some must be present if any is listed."""
    max_avoided_cover: float = Field(0, ge=0)
    """The most summed cover of avoided species in a suitable plot, in percent."""

    @model_validator(mode="after")
    def _check_needs(self) -> Self:
        if not self.food and (self.min_food_cover or not self.avoids):
            raise ValueError(f'list the food of "{self.name}", or else only what it avoids.')
        return self


class SurveyRules(Settings):
    scale: Literal["percent", "braun_blanquet", "domin", "londo"]
    """How cover was recorded. A 4 means something else on each."""
    plot_column: str | None = None
    """The column that names the plot, in both files. Usual names are found without it, as for the next three."""
    date_column: str | None = None
    """The records' column with the date, or the year, of the visit."""
    species_column: str | None = None
    """The records' column of scientific names."""
    cover_column: str | None = None
    """The records' column of covers."""
    year_starts: int = Field(1, ge=1, le=12)
    """The month in which a year of visits starts, as for the sensor."""
    invasive: Species = Field([])
    """Invasive species or genera."""
    target: TargetSettings | None = None
    """The species for which the habitat is restored."""
    phases: Annotated[list[PhaseSettings], OneOrMany] = Field(min_length=1)
    """In order of succession. A plot takes the last phase whose rule it meets."""

    @model_validator(mode="after")
    def _check_phases(self) -> Self:
        names = [" ".join(phase.name.casefold().split()) for phase in self.phases]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f'two phases are named "{repeated[0]}". Rename one, and merge them in the legend.')
        if len(fallbacks := [phase.name for phase in self.phases if not phase.indicators]) > 1:
            raise ValueError(f"only one phase can go without indicators, but {listing(fallbacks)} have none.")
        return self

    @property
    def regeneration(self) -> dict[str, float]:
        """Each phase's degree, in order of succession."""
        last = max(len(self.phases) - 1, 1)
        return {
            phase.name: place / last if phase.regeneration is None else phase.regeneration
            for place, phase in enumerate(self.phases)
        }
