"""Which band each layer of each file is, going by the files and their products."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile

from releve.warehouse.errors import listing
from releve.warehouse.imagery.band_names import BAND_WORD, band_word, name_from, numbered
from releve.warehouse.imagery.dates import When
from releve.warehouse.imagery.glimpse import glimpse
from releve.warehouse.imagery.headers import Layer, Raster
from releve.warehouse.imagery.piece import Piece
from releve.warehouse.imagery.products import Product, acquisition_of
from releve.warehouse.imagery.timing import Timing
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.sensor import SensorSettings

_COLOURS = ("red", "green", "blue", "nir")


def name_layers(
    timings: Mapping[Raster, Timing],
    products: Mapping[Raster, Product | None],
    grounds: Mapping[Raster, int],
    settings: SensorSettings,
    inputs: InputFiles,
    notes: list[str],
) -> list[list[Piece]]:
    """The layers of each file and time, named as the files and their products have it."""
    images, lone = [], {}
    by_scene: dict[tuple[When, str], list[Piece]] = defaultdict(list)
    for raster, timing in timings.items():
        product = products[raster]
        acquisition = acquisition_of(raster, product)
        source = acquisition or BAND_WORD.sub("", "/".join([*raster.folders, timing.stem]))
        alpha = _real_alpha(raster, settings, inputs)
        has_mask = raster.mask == "mask" or (raster.mask == "alpha" and alpha is not None)
        for repeat, positions in _positions_by_time(timing):
            layers = {raster.layers[at]: timing.labels[at] for at in positions if raster.layers[at] != alpha}
            when, key = timing.whens[positions[0]], f"{source}#{repeat}"
            image = [
                Piece(
                    raster,
                    layer,
                    when,
                    grounds[raster],
                    key,
                    product,
                    acquisition,
                    has_mask,
                    None if has_mask else alpha,
                )
                for layer in layers
            ]
            labels = list(layers.values())
            names = _in_product(product, raster, labels) if product else _own_names(image, labels, inputs, notes)
            for piece, name in zip(image, names, strict=True):
                piece.name, piece.name_in_product, piece.wavelength_nm = name, name, piece.layer.wavelength_nm
                piece.siblings = by_scene[when, key]
                piece.siblings.append(piece)
            if len(image) == 1 and not product and "stac_asset" in raster.tags:
                image[0].name = name_from(raster.tags["stac_asset"])
            elif len(image) == 1 and not product:
                lone[image[0]] = (timing.stem, labels[0])
            images.append(image)
    _name_lone_layers(lone, settings, notes)
    return images


def _positions_by_time(timing: Timing) -> list[tuple[int, list[int]]]:
    """A time that a stack holds more often than its others stands for several acquisitions."""
    by_time = defaultdict(list)
    for position, when in enumerate(timing.whens):
        by_time[when].append(position)
    each = min(map(len, by_time.values()))
    if any(len(positions) % each for positions in by_time.values()) or len(set(timing.labels)) > each:
        return [(0, positions) for positions in by_time.values()]
    images = []
    for positions in by_time.values():
        repeats = len(positions) // each
        is_by_date = positions[each - 1] - positions[0] == each - 1 and positions[-1] - positions[0] < len(positions)
        images += [
            (n, positions[n * each : (n + 1) * each] if is_by_date else positions[n::repeats]) for n in range(repeats)
        ]
    return images


def _real_alpha(raster: Raster, settings: SensorSettings, inputs: InputFiles) -> Layer | None:
    """Much software tags any fourth band as alpha. A real one is opaque nearly wherever it is not clear."""
    last = raster.layers[-1]
    if len(raster.layers) == 1 or "alpha" not in (last.colour, last.label.lower()):
        return None
    if isinstance(settings.bands, list) and len(settings.bands) == len(raster.layers):
        return last if settings.bands[-1] in ("", "alpha") else None
    if band_word(last.label):
        return None
    seen = glimpse(raster, last, inputs)
    return last if seen.distinct <= 2 or (seen.median == 255 and last.dtype == "uint8") else None


def _in_product(product: Product, raster: Raster, labels: Sequence[str]) -> list[str]:
    if product.ignore and product.ignore.search(raster.path):
        return [""] * len(labels)
    names = [product.band_in(label) or "" for label in labels]
    if len(labels) == 1 and not raster.layers[0].subdataset:
        names = [product.band_in(raster.tags.get("stac_asset", "")) or product.band_in(raster.stem) or names[0]]
    is_counted = all(re.fullmatch(rf"(band|layer)\W?_?{n}|", label, re.I) for n, label in enumerate(labels, 1))
    if not any(names) or (is_counted and len(labels) > 1):
        return next((order for order in product.band_orders if len(order) == len(labels)), [""] * len(labels))
    return names


def _own_names(image: Sequence[Piece], labels: Sequence[str], inputs: InputFiles, notes: list[str]) -> list[str]:
    layers = [piece.layer for piece in image]
    if len(image) == 1:
        return [""]
    if all(labels) and not all(layer.wavelength_nm for layer in layers):
        for names in ([band_word(label) or name_from(label) for label in labels], list(map(name_from, labels))):
            is_counted = [name.lstrip("b0") for name in names] == [str(n + 1) for n in range(len(names))]
            if len(set(names)) == len(names) and not is_counted:
                return names
    colours = [layer.colour for layer in layers]
    if not any(layer.wavelength_nm for layer in layers):
        if sorted(colours[:3]) == sorted(_COLOURS[:3]) and len(layers) <= 4:
            if len(layers) == 4:
                notes.append("The fourth band holds measurements, and is taken as nir. Set bands if it is not.")
            return [*colours[:3], "nir"][: len(layers)]
        if len(layers) in (3, 4) and all(_holds_bytes(piece, inputs) for piece in image):
            notes.append(
                f"The unnamed bands are taken as {listing(_COLOURS[: len(layers)])}. Set bands if they are not."
            )
            return list(_COLOURS[: len(layers)])
    return numbered(len(layers))


def _holds_bytes(piece: Piece, inputs: InputFiles) -> bool:
    """Photographs run from 0 to 255, whatever type they were saved in."""
    if piece.layer.dtype == "uint8":
        return True
    seen = glimpse(piece.raster, piece.layer, inputs)
    return seen.is_whole and seen.low is not None and seen.high is not None and 0 <= seen.low <= seen.high <= 255


def _name_lone_layers(lone: Mapping[Piece, tuple[str, str]], settings: SensorSettings, notes: list[str]) -> None:
    """Files with one band for each time are named by a known word, or else by how their names differ."""
    places = Counter((piece.when, piece.ground) for piece in lone if piece.source.endswith("#0"))
    is_alone = set(places.values()) == {1}
    unnamed = defaultdict(list)
    for piece, (stem, label) in lone.items():
        folder = BAND_WORD.fullmatch(piece.raster.folders[-1]) if piece.raster.folders else None
        words = [band_word(stem), band_word(label), band_word(folder[0]) if folder else None]
        # Where no place has a second file, B2 is more likely a tile than a band.
        piece.name = next((word for word in words if word and not (is_alone and re.match(r"b\d", word))), "")
        if not piece.name:
            unnamed[piece.when, piece.ground, piece.source.rpartition("#")[2]].append(piece)
    variables: dict[Piece, str] = {}
    for pieces in unnamed.values():
        words_of = [re.findall(r"[^\W_]+", lone[piece][0]) for piece in pieces]
        start = _shared_start(words_of)
        end = _shared_start([words[start:][::-1] for words in words_of])
        own = ["_".join(words[start : len(words) - end]) for words in words_of]
        if all(own) and len(set(own)) == len(own):
            variables |= {piece: name_from(text) for piece, text in zip(pieces, own, strict=True)}
    if isinstance(settings.bands, list) and len(settings.bands) == 1 and settings.bands[0] not in variables.values():
        variables = {}
    names = sorted(set(variables.values()))
    if names:
        notes.append(
            f"Files of one time and place are taken as the bands {listing(names)}. If each is a scene, set bands."
        )
    rest = [piece for pieces in unnamed.values() for piece in pieces]
    # A description that all files share names their band. One that varies is more likely the scene's name.
    descriptions = {name_from(lone[piece][1]) for piece in rest}
    described = descriptions.pop() if len(descriptions) == 1 and all(lone[piece][1] for piece in rest) else ""
    described = described if re.fullmatch(r"(?!band|layer)[^\W\d]{2,20}", described) else ""
    for piece in rest:
        in_name = (name for name in names if f"_{name}_" in f"_{name_from(lone[piece][0])}_")
        piece.name = variables.get(piece) or next(
            in_name, described or ("grey" if piece.layer.dtype == "uint8" else "b1")
        )
        piece.source = re.sub(re.escape(piece.name), "", piece.source, flags=re.IGNORECASE)


def _shared_start(lists: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))))
