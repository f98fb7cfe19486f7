"""Read a list of photos with a score each, to learn memorability from."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from colorsearch.imports.metadata.csv_io import read_rows
from extraction.decoding import decode_image
from extraction.memorability.patches import SIDE_PIXELS
from extraction.pixels import resize_to_rgb

DECODE_SIDE_PIXELS = 512
COLUMNS = {"path": ("file", "filename", "photo", "image"), "score": ("memorability",)}


@dataclass(frozen=True)
class ScoredPhotos:
    """Training data. `images` are resized to the model's input, and `problems` describes the skipped rows."""

    images: list[Image.Image]
    scores: np.ndarray
    problems: list[str]
    vectors: np.ndarray  # From the image-text model; empty without it.


def read_scored_photos(
    csv_path: Path, warn: Callable[[str], None], embed: Callable[[Image.Image], np.ndarray] | None = None
) -> ScoredPhotos:
    """Read the photos that `csv_path` lists by relative path. Skip repeats, which would leak into the test folds."""
    images, vectors, problems = [], [], []
    scores: dict[Path, float] = {}
    for row in read_rows(csv_path.read_bytes(), COLUMNS, list(COLUMNS), warn):
        try:
            path = (csv_path.parent / row.cells["path"].replace("\\", "/")).resolve()
            score = _parse_score(row.cells["score"])
            if path in scores:
                raise ValueError("It is listed twice.")
            image = decode_image(path, DECODE_SIDE_PIXELS).image
            images.append(Image.fromarray(resize_to_rgb(image, SIDE_PIXELS, SIDE_PIXELS)))
            vectors += [embed(image)] if embed else []
            scores[path] = score
        except (OSError, ValueError) as error:
            problems.append(f"line {row.line}, {row.cells['path']}: {error}")
    return ScoredPhotos(images, np.array(list(scores.values())), problems, np.array(vectors))


def _parse_score(text: str) -> float:
    """Parse a score in a spreadsheet format: 0.72, 0,72 or 72%."""
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"The score {text!r} is not a number.")
    return number / 100 if text.endswith("%") else number
