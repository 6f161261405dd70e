"""A tiny simulated grey photograph of rough and smooth ground, and a tiny untrained backbone."""

import numpy as np
import shapely
from affine import Affine

from studies import LEFT, TOP, edit, save_raster, save_shapes

SIDE, ROWS, COLS = 12, 6, 8
TRANSFORM = Affine(1, 0, LEFT + 4, 0, -1, TOP + 4)
"""Its corner is on a multiple of SIDE."""
FIRST_ROW, FIRST_COL = -(TOP + 4) // SIDE, (LEFT + 4) // SIDE
IS_FOREST = np.indices((ROWS, COLS)).sum(axis=0) % 2 == 0


def patches(is_forest, seed=0, side=SIDE):
    """Forest is rough and a meadow smooth, at the same brightness."""
    noise = np.random.default_rng(seed).normal(size=(len(is_forest), 1, side // 2, side // 2))
    values = 120 + np.where(is_forest, 40, 3)[:, None, None, None] * noise
    return values.clip(1, 254).astype(np.uint8).repeat(2, axis=2).repeat(2, axis=3)


def photograph(seed=0):
    return patches(IS_FOREST.ravel(), seed).reshape(ROWS, COLS, SIDE, SIDE).swapaxes(1, 2).reshape(ROWS * SIDE, -1)


def save_photograph(root, values, names=("grey",), name="photo_2020-06-15.tif", transform=TRANSFORM):
    save_raster(root / "imagery" / name, values, names, transform, nodata=0)


def patch_study(root, values=None, names=("grey",), **changes):
    """The four lower rows of patches are labelled."""
    save_photograph(root, photograph() if values is None else values, names)
    labels = [
        {
            "class": "forest" if is_forest else "meadow",
            "geometry": shapely.Point(TRANSFORM @ (SIDE * col + 6, SIDE * row + 6)),
            "plot": f"{row} {col // 2}",
        }
        for (row, col), is_forest in np.ndenumerate(IS_FOREST)
        if row >= 2
    ]
    save_shapes(root / "labels.gpkg", labels)
    (root / "study.toml").write_text("")
    edit(
        root,
        sensors__air__files="imagery",
        labels={"path": "labels.gpkg", "class_column": "class", "group_column": "plot", "year": 2020},
        validation__folds=2,
        main={"sensors": "air", "unit": "patch", "learners": {"forest": {"trees": 20}}, "patches": {"size_m": SIDE}},
    )
    edit(root, **changes)
    return root


def save_backbone(folder, seed=0):
    import torch
    from transformers import ResNetConfig, ResNetModel

    torch.manual_seed(seed)
    config = ResNetConfig(embedding_size=4, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic")
    ResNetModel(config).save_pretrained(folder)
    return folder
