"""What WorldView-2 records of the simulated forest: digital numbers, and the IMD file that calibrates them."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.demo.files import SIMULATED
from releve.warehouse.demo.forest_canopy import SUN_AZIMUTH, SUN_ELEVATION
from releve.warehouse.demo.noise import Field, Keys, Noise

IMAGE = "imagery/10JUL10101530-M2AS-000000000000_01_P001.TIF"
_SUN_DISTANCE_AU = 1.0166


class Band(NamedTuple):
    calibration: float  # W m-2 sr-1 per digital number
    width_um: float
    solar_irradiance: float
    haze: float  # reflectance that the air adds
    transmittance: float
    noise: float  # digital numbers


BANDS = {
    "BAND_C": Band(0.009296, 0.0473, 1773.81, 0.098, 0.68, 2.2),
    "BAND_B": Band(0.012608, 0.0543, 2007.27, 0.066, 0.76, 2.2),
    "BAND_G": Band(0.009713, 0.0630, 1829.62, 0.040, 0.80, 4.5),
    "BAND_Y": Band(0.005830, 0.0374, 1701.85, 0.028, 0.81, 4.0),
    "BAND_R": Band(0.011036, 0.0574, 1538.85, 0.021, 0.86, 2.6),
    "BAND_RE": Band(0.005188, 0.0393, 1346.09, 0.015, 0.83, 16),
    "BAND_N": Band(0.012244, 0.0989, 1053.21, 0.009, 0.88, 16),
    "BAND_N2": Band(0.009042, 0.0996, 856.599, 0.006, 0.74, 16),
}


def digital_numbers(noise: Noise, reflectance: Field, cells: Keys) -> dict[str, NDArray]:
    """11 bits, of which 0 is kept for no data."""
    sunlight = math.sin(math.radians(SUN_ELEVATION)) / (math.pi * _SUN_DISTANCE_AU**2)
    numbers = {}
    for (name, band), ground in zip(BANDS.items(), reflectance, strict=True):
        radiance = (band.haze + band.transmittance * ground) * band.solar_irradiance * sunlight
        signal = radiance * band.width_um / band.calibration + band.noise * (noise / name).bell(cells)
        numbers[name] = np.clip(signal.round(), 1, 2047).astype(np.uint16)
    return numbers


def write_metadata(folder: Path, size: int) -> None:
    product = {
        "productOrderId": f'"{SIMULATED["SIMULATED"]}"',
        "bandId": '"Multi"',
        "numRows": size,
        "numColumns": size,
        "productLevel": '"LV2A"',
        "radiometricLevel": '"Corrected"',
        "bitsPerPixel": 16,
    }
    groups: dict[str, Mapping[str, object]] = {
        name: {"absCalFactor": f"{band.calibration:e}", "effectiveBandwidth": f"{band.width_um:e}"}
        for name, band in BANDS.items()
    }
    groups["IMAGE_1"] = {
        "satId": '"WV02"',
        "firstLineTime": "2010-07-10T10:15:30.000000Z",
        "meanSunAz": SUN_AZIMUTH,
        "meanSunEl": SUN_ELEVATION,
        "cloudCover": 0.0,
    }
    lines = [f"{key} = {value};" for key, value in product.items()]
    for name, group in groups.items():
        entries = [f"\t{key} = {value};" for key, value in group.items()]
        lines += [f"BEGIN_GROUP = {name}", *entries, f"END_GROUP = {name}"]
    (folder / IMAGE).with_suffix(".IMD").write_text("\n".join([*lines, "END;\n"]), encoding="utf-8")
