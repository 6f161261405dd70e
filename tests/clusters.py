"""A simulated study in which nothing can be learned: clusters of labels get classes at random, on smooth imagery."""

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter

from studies import CELL, LEFT, TOP, save_raster, small_study

SIDE = 300


def clustered_study(root, radius=5, n_clusters=48, n_labels=15, are_polygons=False, seed=0, **changes):
    """Clusters lie anywhere, also on each other and across the edges of blocks. The radius is in cells."""
    random = np.random.default_rng(seed)
    labels = []
    for name in random.permutation(np.resize(list("abc"), n_clusters)):
        offsets = radius * np.sqrt(random.random(n_labels)) * np.exp(2j * np.pi * random.random(n_labels))
        for place in random.uniform(radius + 2, SIDE - radius - 2, 2) @ [1, 1j] + offsets:
            point = shapely.Point(LEFT + CELL * place.real, TOP - CELL * place.imag)
            labels.append({"class": name, "geometry": point.buffer(0.8 * CELL, 2) if are_polygons else point})
    small_study(root, labels, validation__folds=5, **changes)
    fields = gaussian_filter(random.normal(size=(8, SIDE, SIDE)), (0, 2 * radius, 2 * radius))
    save_raster(root / "imagery" / "scene_2020-06-15.tif", (3000 + 500 * fields / fields.std()).astype(np.int16))
    return root
