import numpy as np

from patch_studies import patches
from releve.udfs.networks.augmentation import View, with_flips

IMAGE = patches(np.array([True]), side=30)[0]


def test_rare_classes_get_as_many_flips_as_keep_them_within_the_largest():
    classes = np.repeat([7, 3, 5, 9], [10, 6, 4, 1])
    rows, flips = with_flips(classes, True)
    assert {own: sorted({*flips[classes[rows] == own]}) for own in (7, 3, 5, 9)} == {
        7: [0],
        3: [0],
        5: [0, 1],
        9: [0, 1, 2, 3],
    }
    assert len({*zip(rows, flips, strict=True)}) == 10 + 6 + 8 + 4
    assert with_flips(classes, False)[0].tolist() == list(range(21))
    for flip, expected in enumerate([IMAGE, IMAGE[:, :, ::-1], IMAGE[:, ::-1], IMAGE[:, ::-1, ::-1]]):
        np.testing.assert_array_equal(View(flip).of(IMAGE), expected)


def test_old_film_is_repeatable_and_varies_in_exposure_sharpness_and_grain():
    aged = np.array([View(0, 1, (draw,)).of(IMAGE) for draw in range(40)])
    np.testing.assert_array_equal(aged[3], View(0, 1, (3,)).of(IMAGE.copy()))
    assert (aged.dtype, aged.shape[1:]) == (np.uint8, IMAGE.shape)
    brightness = aged.mean(axis=(1, 2, 3)) / IMAGE.mean()
    assert brightness.min() < 0.8 and brightness.max() > 1.2

    def sharpness(image):
        return np.diff(image.astype(float)).std() / image.std()

    assert np.median([*map(sharpness, aged)]) < 0.85 * sharpness(IMAGE)
    flat = np.full_like(IMAGE, 120)
    assert np.median([np.diff(View(0, 1, (draw,)).of(flat).astype(float)).std() for draw in range(9)]) > 1
