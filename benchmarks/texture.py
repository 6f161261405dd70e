"""Texture features against Orfeo ToolBox's, on the same simulated images, in CPU time.

    python benchmarks/texture.py [glcm] [profile]

Orfeo ToolBox runs on one thread, and its time on a tiny image is taken off as its start-up. Ours is the sum over all
threads. Exits with 1 if any answer differs or a target is missed.
"""

import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.transform import from_origin
from scipy.ndimage import gaussian_filter

from releve.udfs import glcm_texture, morphological_profile
from timing import has_orfeo, report, timed

PEER = "Orfeo ToolBox"
# Radius, offset and the image's side. The peer's time per cell grows with the window, so its images shrink.
WINDOWS = ((8, 4, 512), (15, 8, 256), (30, 16, 128))
# The bands in which Orfeo ToolBox follows the textbook.
TEXTBOOK_BANDS = {
    "energy": 0,
    "entropy": 1,
    "homogeneity": 3,
    "contrast": 4,
    "cluster_shade": 5,
    "cluster_prominence": 6,
    "mean": 8,
    "variance": 9,
}


def simulated_image(side: int) -> NDArray[np.uint8]:
    """Patches of three sizes, as of leaves, tussocks and stands."""
    random = np.random.default_rng(0)
    patches = sum(size * gaussian_filter(random.normal(size=(side, side)), size) for size in (1, 4, 16))
    return (128 + 45 * (patches - np.mean(patches)) / np.std(patches)).clip(0, 255).astype(np.uint8)


def run_peer(application: str, calls: list[str], grey: NDArray[np.uint8]) -> tuple[float, NDArray[np.float32]]:
    """The CPU seconds of these calls, and all their bands."""
    one_thread = os.environ | {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1", "OMP_NUM_THREADS": "1"}
    bands = []
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.tif"), Path(folder, "out.tif")
        height, width = grey.shape
        with rasterio.open(source, "w", "GTiff", width, height, 1, None, from_origin(1, 1, 1, 1), "uint8") as raster:
            raster.write(grey, 1)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        for call in calls:
            command = [f"otbcli_{application}", "-in", str(source), *call.split(), "-out", str(result), "float"]
            subprocess.run(command, env=one_thread, stdout=subprocess.DEVNULL, check=True)
            with rasterio.open(result) as raster:
                bands.append(raster.read())
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, np.concatenate(bands)


def time_peer(application: str, calls: list[str], grey: NDArray[np.uint8]) -> tuple[float, NDArray[np.float32]]:
    start_up, _ = run_peer(application, calls, grey[:4, :4])
    seconds, bands = run_peer(application, calls, grey)
    return seconds - start_up, bands


def glcm() -> bool:
    peer_times, our_times = [], []
    for radius, offset, side in WINDOWS:
        grey = simulated_image(side)
        window = {"xrad": radius, "yrad": radius, "xoff": offset, "yoff": offset, "min": 0, "max": 255, "nbbin": 8}
        options = " ".join(f"-parameters.{name} {value}" for name, value in window.items())
        calls = [f"-texture {kind} {options}" for kind in ("simple", "advanced")]
        peer_seconds, theirs = time_peer("HaralickTextureExtraction", calls, grey)
        our_seconds, ours = timed(partial(glcm_texture, grey, radius, (offset, offset), 8), repeats=5)
        # The peer gives 0 for a window without a pair.
        for name, band in TEXTBOOK_BANDS.items():
            if not np.allclose(np.nan_to_num(ours[name]), theirs[band], rtol=1e-6, atol=1e-6):
                sys.exit(f"At radius {radius}, {name} differs from {PEER}'s.")
        peer_times.append(peer_seconds * 1e6 / grey.size)
        our_times.append(our_seconds * 1e6 / grey.size)
    job = "18 GLCM features of a million cells"
    verdicts = [
        report(f"{job}, radius {radius}", PEER, peer_seconds, our_seconds, 100 if radius == 8 else None)
        for (radius, _, _), peer_seconds, our_seconds in zip(WINDOWS, peer_times, our_times, strict=True)
    ]
    return report(f"{job}, all three radii", PEER, sum(peer_times), sum(our_times), 1_000) and all(verdicts)


def profile() -> bool:
    grey = simulated_image(512)
    kinds = ("derivativeopening", "derivativeclosing", "classification -profile.classification.sigma 1")
    calls = [f"-structype ball -size 5 -radius 5 -step 5 -profile {kind}" for kind in kinds]
    peer_seconds, theirs = time_peer("MorphologicalProfilesAnalysis", calls, grey)
    radii = np.arange(5, 26, 5)
    our_seconds, ours = timed(partial(morphological_profile, grey, radii.tolist()), repeats=5)
    # The two characteristics follow from the derivatives, so the peer is spared two more calls.
    characteristics = [radii[side.argmax(axis=0)] * side.any(axis=0) for side in (theirs[:4], theirs[4:8])]
    for name, expected in zip(ours, (*theirs[:8], *characteristics, theirs[8]), strict=True):
        if not np.array_equal(ours[name], expected):
            sys.exit(f"{name} differs from {PEER}'s.")
    return report("11 morphological-profile features, radii 5 to 25", PEER, peer_seconds, our_seconds, 25)


if __name__ == "__main__":
    if not has_orfeo():
        sys.exit()
    jobs = {"glcm": glcm, "profile": profile}
    verdicts = [jobs[name]() for name in sys.argv[1:] or jobs]
    sys.exit(not all(verdicts))
