"""Plain band names, which are the same for all products so that sensors bind by name."""

import re
from collections.abc import Sequence

from releve.warehouse.errors import StudyError, listing

# Name: symbol in spyndex's catalogue, nominal centre, and the range of centres that may stand for it (nm).
SPECTRAL = {
    "coastal": ("A", 443, 400, 455),
    "blue": ("B", 480, 450, 530),
    "green": ("G", 555, 510, 600),
    "yellow": ("Y", 605, 585, 625),
    "red": ("R", 660, 620, 690),
    "red_edge1": ("RE1", 705, 695, 730),
    "red_edge2": ("RE2", 740, 730, 750),
    "red_edge3": ("RE3", 783, 765, 795),
    "nir": ("N", 835, 760, 900),
    "nir2": ("N2", 865, 850, 880),
    "water_vapour": ("WV", 945, 930, 960),
    "swir1": ("S1", 1610, 1550, 1750),
    "swir2": ("S2", 2200, 2080, 2350),
}
INDICES = ("ndvi", "evi", "evi2", "savi", "ndwi", "ndmi", "nbr", "ndre", "gndvi", "msavi")
HEIGHTS = ("dem", "dsm", "dtm", "chm", "ndsm", "elevation")
CLOUD_MASKS = ("clm", "cloud", "clouds", "cloud_mask", "cloudmask")
CLOUD_PROBABILITIES = ("clp", "cloud_probability", "cloud_prob")
NOT_MEASURED = (*CLOUD_MASKS, *CLOUD_PROBABILITIES, "scl", "qa", "qc", "fmask", "doy", "mask", "reliability")
_ALIASES = {
    "gray": "grey",
    "pan": "grey",
    "near_infrared": "nir",
    "nir1": "nir",
    "nir08": "nir2",
    "red_edge": "red_edge1",
    "swir16": "swir1",
    "swir22": "swir2",
    "day_of_year": "doy",
}
_RESERVED = ("row", "col", "x", "y", "year", "date", "time", "sensor", "scene_id", "flag", "is_clear")

_WORDS = {word: word for word in (*SPECTRAL, *INDICES, *HEIGHTS, *NOT_MEASURED, "grey", "mir")} | _ALIASES
_BY_LETTERS = {word.replace("_", ""): name for word, name in _WORDS.items()}
_SPELLINGS = [re.sub(r"_|(?<=[a-z])(?=\d$)", "[ _-]?", word) for word in sorted(_WORDS, key=len, reverse=True)]


def as_word(pattern: str) -> re.Pattern[str]:
    """Matches only between separators, or where a capital starts a word as in kootenayCHM."""
    return re.compile(rf"(?:(?<![^\W_])|(?<=[a-z]{{2}})(?=[A-Z]{{2}}))(?i:{pattern})(?![^\W_])")


BAND_WORD = as_word("|".join([*_SPELLINGS, r"(?:band[ _-]?|b)(?P<number>\d{1,3}a?)"]))


def band_word(text: str) -> str | None:
    """The band that a file name or description speaks of, if it speaks of exactly one."""
    names = {_plain(match) for match in BAND_WORD.finditer(text)}
    return names.pop() if len(names) == 1 else None


def _plain(match: re.Match[str]) -> str:
    number = match["number"]
    return f"b{number.lower()}" if number else _BY_LETTERS[re.sub("[ _-]", "", match[0].lower())]


def name_from(text: str) -> str:
    """A band name made from any text in a file."""
    name = re.sub(r"[\W_]+", "_", text.lower()).strip("_")
    if match := BAND_WORD.fullmatch(name):
        return _plain(match)
    return name if name[:1].isalpha() and name not in _RESERVED else f"b_{name}".rstrip("_")


def numbered(count: int) -> list[str]:
    return [f"b{number:0{len(str(count))}}" for number in range(1, count + 1)]


def check_names(names: Sequence[str], where: str) -> None:
    """Refuses names that a user gave and that cannot be columns."""
    seen = set()
    for name in names:
        if not re.fullmatch(r"[^\W\d_]\w{0,59}", name) or name.casefold() in _RESERVED:
            raise StudyError(
                f'"{name}" in {where} cannot name a band, since it becomes a column. Use up to 60 letters, '
                f'digits and _, starting with a letter, such as "{name_from(name)[:60]}". '
                f"These are taken: {listing(_RESERVED)}."
            )
        if name.casefold() in seen:
            raise StudyError(f'"{name}" names two bands in {where}, whatever the case. Rename one of them.')
        seen.add(name.casefold())


def symbols_by_wavelength(wavelengths: dict[str, float]) -> dict[str, str]:
    """For each symbol that indices use, the band nearest to its centre. The commonest symbols choose first."""
    symbols: dict[str, str] = {}
    for plain in dict.fromkeys(("red", "nir", "green", "blue", *SPECTRAL)):
        symbol, centre, shortest, longest = SPECTRAL[plain]
        distances = {
            name: abs(wavelength - centre)
            for name, wavelength in wavelengths.items()
            if shortest <= wavelength <= longest and name not in symbols
        }
        if distances:
            symbols[min(distances, key=distances.__getitem__)] = symbol
    return symbols


def band_order(name: str) -> tuple[float, list[str | int]]:
    """Known spectral names by wavelength, then the others with their numbers in natural order."""
    centre = SPECTRAL[name][1] if name in SPECTRAL else float("inf")
    return centre, [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def in_nanometres(wavelength: float) -> float:
    # Headers often state the wrong unit, but no sensor sees below 100 nm or above 100 µm.
    return round(wavelength * 1000 if wavelength < 100 else wavelength, 4)
