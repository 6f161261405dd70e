"""Features and images of any patches of one partition."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from releve.udfs.grey import grey_levels, luma
from releve.udfs.networks import require_extra
from releve.udfs.patch_images import mirror_into_gaps, patch_texture
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.cells import Cells
from releve.warehouse.features.reader import FeatureReader
from releve.warehouse.features.states import FIRST_MASK, NODATA_REASONS, USABLE
from releve.warehouse.features.tiling import Tiling
from releve.warehouse.grid import Window
from releve.warehouse.parallel import in_order
from releve.warehouse.patches import network_errors
from releve.warehouse.region import TileCells, by_tile

_BLOCK_PIXELS = 1024
"""The side of what is read at once."""


class PatchReader:
    """As a FeatureReader whose cells are patches. Unusable patches have NaN features and a black image."""

    def __init__(
        self, experiment: Experiment, wanted: Sequence[str], pixel_reader: Callable[[Sequence[str]], FeatureReader]
    ) -> None:
        self._plan = plan = experiment.patches
        self._wanted, self._sees_images = list(wanted), experiment.sees_images
        self._min_cover = experiment.settings.patches.min_cover
        self._means = {name: plan.means[name] for name in wanted if name in plan.means}
        self._textures = {*wanted} & {*plan.textures}
        self._backbone = None
        if {*wanted} & {*plan.embeddings}:
            with network_errors():
                require_extra()
                from releve.udfs.networks.backbone import pretrained

                self._backbone = pretrained(experiment.network.backbone)
        self._of_pixels = list(dict.fromkeys([*plan.image, *self._means.values()]))
        self._pixels = pixel_reader(self._of_pixels)
        self._block = max(1, min(_BLOCK_PIXELS, int(self._pixels.batch_rows**0.5)) // plan.side)
        self.tile_size = min(experiment.study.settings.compute.tile_size or 2 * self._block, 2 * self._block)
        self.threads, self.batch_rows = self._pixels.threads, self.tile_size**2

    def tiling(self, _more_values: int = 0) -> Tiling:
        """The patches of a tile are few beside its pixels."""
        return Tiling(self.tile_size, self.threads)

    def close(self) -> None:
        self._pixels.close()

    def in_window(self, window: Window, inside: NDArray[np.bool_]) -> Cells:
        """The patches that `inside` marks, row by row."""
        rows, cols = (own[inside.ravel()] for own in window.cells())
        return self._read(rows, cols, self._sees_images, threads=1)

    def at(self, rows: NDArray, cols: NDArray) -> Cells:
        """Scattered patches, in the order given. Asked for no feature it keeps no image, as there may be millions."""
        return self._read(rows, cols, self._sees_images and bool(self._wanted), self.threads)

    def _read(self, rows: NDArray, cols: NDArray, with_images: bool, threads: int) -> Cells:
        blocks = by_tile(rows, cols, self._block)
        parts = list(in_order(lambda block: self._describe(block, with_images), blocks, threads))
        return Cells.joined(parts, [block.members for block in blocks])

    def _describe(self, block: TileCells, with_images: bool) -> Cells:
        values, states, n_clear = self._cut(block)
        is_lacking = np.isnan(values[:, : len(self._plan.image)]).any(axis=1) & (states == USABLE)
        states[is_lacking] = NODATA_REASONS.index("no_imagery") + 1
        state = _states(states, self._min_cover)
        usable = np.flatnonzero(state == USABLE)
        features = np.full((len(state), len(self._wanted)), np.nan, np.float32)
        if not (with_images or self._wanted):
            return Cells(features, state, n_clear)
        is_gap = states != USABLE
        images = self._images(values[:, : len(self._plan.image)], is_gap, usable)
        if len(usable) and self._wanted:
            found = self._of_images(images[usable])
            for name, of_pixels in self._means.items():
                found[name] = _means(values[usable, self._of_pixels.index(of_pixels)], is_gap[usable])
            features[usable] = np.transpose([found[name] for name in self._wanted])
        return Cells(features, state, n_clear, images if with_images else None)

    def _cut(self, block: TileCells) -> tuple[NDArray, NDArray, NDArray]:
        """The patches' values as (patches, features, side, side), their pixels' states, and their most clear dates."""
        side, (_, _, height, width) = self._plan.side, block.window
        window = self._plan.pixels_of(block.window)
        found = self._pixels.in_window(window, np.ones(window.shape, bool))
        rows, cols = np.divmod(block.places, width)

        def cut(plane: NDArray) -> NDArray:
            return plane.reshape(height, side, width, side)[rows, :, cols]

        values = np.stack([cut(plane) for plane in found.features.T], axis=1)
        return values, cut(found.state), cut(found.n_clear).max(axis=(1, 2))

    def _images(self, values: NDArray, is_gap: NDArray, usable: NDArray) -> NDArray[np.uint8]:
        values = luma(values)[:, None] if self._plan.is_turned_grey else values
        images = np.zeros(values.shape, np.uint8)
        for patch in usable:
            images[patch] = grey_levels(values[patch], *self._plan.grey_range)
            if is_gap[patch].any():
                mirror_into_gaps(images[patch], is_gap[patch])
        return images

    def _of_images(self, images: NDArray[np.uint8]) -> dict[str, NDArray]:
        found = patch_texture(images, self._textures) if self._textures else {}
        if self._backbone is not None:
            found.update(zip(self._plan.embeddings, self._backbone.embed(images).T, strict=True))
        return found


def _states(of_pixels: NDArray, min_cover: float) -> NDArray[np.uint8]:
    """No data below `min_cover`, and masked where most of the rest is. The reason is that of most such pixels."""
    state = np.full(len(of_pixels), USABLE, np.uint8)
    for patch in np.flatnonzero(of_pixels.any(axis=(1, 2))):
        counts = np.bincount(of_pixels[patch].ravel(), minlength=FIRST_MASK + 1)
        usable, lacking, masked = counts[USABLE], counts[1:FIRST_MASK], counts[FIRST_MASK:]
        if (usable + masked.sum()) / counts.sum() < min_cover:
            state[patch] = 1 + lacking.argmax()
        elif masked.sum() > usable:
            state[patch] = FIRST_MASK + masked.argmax()
    return state


def _means(values: NDArray, is_gap: NDArray) -> NDArray:
    is_known = ~(is_gap | np.isnan(values))
    counts = is_known.sum(axis=(1, 2))
    return np.where(is_known, values, 0).sum(axis=(1, 2), dtype=np.float64) / np.where(counts, counts, np.nan)
