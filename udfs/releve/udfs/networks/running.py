"""Where and how networks run."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
BATCH = 4 if DEVICE.type == "cpu" else 32
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}

# Callers spread the work over their own threads. PyTorch's would compete with those, and its sums follow their number.
torch.set_num_threads(1)


def as_input(images: torch.Tensor, side: int, mean: list[float], spread: list[float]) -> torch.Tensor:
    """Bytes as the numbers that a network takes. One band is repeated for each value in `mean`."""
    values = images.float() / 255
    if values.shape[-1] != side:
        values = torch.nn.functional.interpolate(values, size=(side, side), mode="bilinear")
    return (values - values.new_tensor(mean)[:, None, None]) / values.new_tensor(spread)[:, None, None]


def in_batches(network: Callable[[torch.Tensor], torch.Tensor], images: NDArray[np.uint8], width: int) -> NDArray:
    """A row of `width` for each image. All batches are filled to one size, since rounding follows the size."""
    found = np.empty((len(images), width), np.float32)
    with torch.inference_mode():
        for start in range(0, len(images), BATCH):
            own = images[start : start + BATCH]
            batch = torch.from_numpy(np.resize(own, (BATCH, *own.shape[1:])))
            found[start : start + BATCH] = network(batch.to(DEVICE))[: len(own)].cpu().numpy()
    return found
