"""What each class looks like: its spectrum, and its course through the year."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations, pairwise
from statistics import median

from releve.warehouse.export.results import Results
from releve.warehouse.report.charts.lines import MOST_LINES, Line, lines
from releve.warehouse.report.figure import Figure, cut_to
from releve.warehouse.report.subject import Subject
from releve.warehouse.report.words import spaced

_MOST_SPECTRA = 3
_CONTINUOUS_BANDS = 30
_WORDS = {"deriv": "first derivative", "cr": "continuum removed", "mean": ""}
Means = Mapping[str, Mapping[str, float | None]]
"""By class and feature."""


def class_spectra(subject: Subject) -> Iterator[Figure]:
    spectra = subject.results.table("class_spectra", experiment=subject.name)
    sizes = spectra.aggregate("year, sensor, class, max(n)").order("all").fetchall()
    if not sizes:
        return
    year, sensor = max((own[:2] for own in sizes), key=lambda map_: (sum(own[:2] == map_ for own in sizes), map_))
    classes = Counter({name: n for *map_, name, n in sizes if map_ == [year, sensor]})
    means: dict[str, dict[str, float | None]] = {name: {} for name, _ in sorted(classes.most_common(MOST_LINES))}
    of_year = subject.results.table("class_spectra", experiment=subject.name, year=year, sensor=sensor)
    for name, feature, mean in of_year.select("class, feature, mean").fetchall():
        means.get(name, {})[feature] = mean
    wavelengths = band_wavelengths(subject.results, sensor)
    indices = [index.lower() for index in subject.settings.features.indices]
    families = _families(next(iter(means.values())), {*wavelengths, *indices})
    caption = f"The mean of each class's samples in {year}." + cut_to(MOST_LINES, len(classes), "largest")
    windows = list(subject.settings.features.windows)
    of_bands = [name for name, features in families.items() if len(features.keys() & wavelengths.keys()) > 2]
    # Of many dates, the middle one shows the spectrum, and the course through the year shows the rest.
    dated = [window for window in windows if window in of_bands]
    for family in [*dated[len(dated) // 2 :][:1], *(name for name in of_bands if name not in dated)][:_MOST_SPECTRA]:
        yield _spectrum(subject, means, family, families[family], wavelengths, caption)
    in_window = [next((families[name] for name in (own, f"{own}_mean") if name in families), {}) for own in windows]
    variable = next(
        (name for name in (*indices, "ndvi", "nir", *wavelengths) if sum(name in own for own in in_window) > 2), None
    )
    if variable:
        places = [(float(place), features.get(variable, "")) for place, features in enumerate(in_window)]
        ticks = {float(place): spaced(window) for place, window in enumerate(windows)}
        yield Figure(
            f"Through the year: {variable}", caption, lines(_lines(subject, means, places), "", variable, ticks)
        )


def band_wavelengths(results: Results, sensor: str) -> dict[str, float | None]:
    """Of the sensor's measured bands, in their order."""
    if "scene_bands" not in results:
        return {}
    bands = results.table("scene_bands", sensor=sensor, is_categorical=False)
    rows = bands.aggregate("band, min(wavelength_nm), min(position) as position").order("position, band").fetchall()
    return {band: wavelength for band, wavelength, _ in rows}


def _families(features: Collection[str], variables: Collection[str]) -> dict[str, dict[str, str]]:
    """Features that differ only in their band or index, by the rest of their name: red_june and nir_june under june."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for feature in sorted(features, key=lambda feature: (len(feature), feature)):
        words = feature.split("_")
        for start, end in sorted(combinations(range(len(words) + 1), 2), key=lambda ends: ends[0] - ends[1]):
            if (variable := "_".join(words[start:end])) in variables:
                families["_".join(words[:start] + words[end:])][variable] = feature
                break
    return families


def _spectrum(
    subject: Subject,
    means: Means,
    family: str,
    features: Mapping[str, str],
    wavelengths: Mapping[str, float | None],
    caption: str,
) -> Figure:
    bands = [band for band in wavelengths if band in features]
    places = sorted((nm, features[band]) for band in bands if (nm := wavelengths[band]))
    ticks = None
    if len(places) < len(bands):
        places = [(float(place), features[band]) for place, band in enumerate(bands)]
        ticks = {float(place): band for place, band in enumerate(bands)}
    elif len(places) > _CONTINUOUS_BANDS:
        # No line is drawn across the bands that were left out, such as those of water vapour.
        usual = median(later - earlier for (earlier, _), (later, _) in pairwise(places))
        gaps = [
            ((earlier + later) / 2, "") for (earlier, _), (later, _) in pairwise(places) if later - earlier > 4 * usual
        ]
        places = sorted([*places, *gaps])
    chart = lines(_lines(subject, means, places), "Band" if ticks else "Wavelength, nm", "Value", ticks)
    words = filter(None, (_WORDS.get(word, word) for word in family.split("_")))
    return Figure(", ".join(["Spectra", *words]), caption, chart)


def _lines(subject: Subject, means: Means, places: list[tuple[float, str]]) -> list[Line]:
    return [
        Line(name, subject.colour(name), [(x, own.get(feature)) for x, feature in places])
        for name, own in means.items()
    ]
