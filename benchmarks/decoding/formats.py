"""Check the decoder's sizes and colours against reference values: python -m benchmarks.decoding.formats DATA.

DATA/formats/expected.json gives, per file, its displayed size and the alpha-weighted mean sRGB colour of the whole
image and of its top-left quarter, as ImageMagick and libvips compute them.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from extraction.decoding import UnreadableImageError, decode_image

MAX_ERROR_LEVELS = 3


def compute_mean_color(rgba: np.ndarray) -> np.ndarray:
    pixels = rgba.reshape(-1, 4).astype(float)
    return pixels[:, 3] @ pixels[:, :3] / max(pixels[:, 3].sum(), 1)


def measure_color_error(path: Path, expected: dict[str, Any], max_side: int) -> float:
    """Return the largest error of any channel mean in 8-bit levels, or infinity if the decoded size is wrong."""
    decoded = decode_image(path, max_side)
    if (decoded.width, decoded.height) != (expected["width"], expected["height"]):
        return np.inf
    rgba = np.asarray(decoded.image.convert("RGBA"))
    areas = {"mean_srgb": rgba, "top_left_mean_srgb": rgba[: max(1, len(rgba) // 2), : max(1, rgba.shape[1] // 2)]}
    return max(np.abs(compute_mean_color(area) - expected[key]).max() for key, area in areas.items() if expected[key])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    directory = parser.parse_args().data / "formats"
    errors = []
    for name, expected in json.loads((directory / "expected.json").read_text()).items():
        try:
            error = max(measure_color_error(directory / name, expected, max_side) for max_side in (256, 100_000))
            outcome = f"{error:.1f} levels off"
        except UnreadableImageError as exception:
            error, outcome = np.inf, str(exception)
        if error > MAX_ERROR_LEVELS:
            print(f"{name} ({'confirmed' if expected['confirmed'] else 'the references disagree'}): {outcome}")
        if expected["confirmed"]:
            errors.append(error)
    passed = sum(error <= MAX_ERROR_LEVELS for error in errors)
    print(f"{passed} of {len(errors)} confirmed files within {MAX_ERROR_LEVELS} levels; the worst: {max(errors):.1f}")


if __name__ == "__main__":
    main()
