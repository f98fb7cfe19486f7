"""Time the image-text model against its floating-point original on ONNX Runtime.

python -m benchmarks.model.speed PHOTOS CACHE

Both start from a decoded image or an uncached text, run on one thread, and alternate.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.tables import print_table
from extraction.embedding.source import CHECKPOINT_LINK, DEFAULT_MODEL, resolve_model_source
from tests.helpers.float_model import FloatModel

INPUT_COUNT = 60
SUBJECTS = ("a red car", "dog on a beach at sunset", "zebra", "autumnal and muted", "ein Traktor im Schnee", "富士山")


def compare_models(name: str, inputs: Sequence, embed: Callable, embed_baseline: Callable) -> tuple:
    times, cosines = [], []
    for item in inputs:
        start, vector, middle, exact = time.perf_counter(), embed(item), time.perf_counter(), embed_baseline(item)
        times.append((middle - start, time.perf_counter() - middle))
        cosines.append(vector @ exact)
    actual_ms, baseline_ms = (np.median(times, axis=0) * 1000).tolist()
    return name, actual_ms, baseline_ms, baseline_ms / actual_ms, f"{np.mean(cosines):.4f}", f"{np.min(cosines):.4f}"


def main(photos: Path, cache: Path) -> None:
    cache.mkdir(exist_ok=True)
    source, paths = resolve_model_source(DEFAULT_MODEL), sorted(photos.glob("*.jp*g"))
    model, peer = source.load_model(), FloatModel(source.directory / CHECKPOINT_LINK, cache)
    assert model, "Run `colorsearch ingest` or `serve` once, to install the model."
    images = [Image.open(path).convert("RGB") for path in paths[:: len(paths) // INPUT_COUNT or 1]]
    texts = [f"{subject} {number}" for number in range(INPUT_COUNT // len(SUBJECTS)) for subject in SUBJECTS]
    rows = (
        compare_models("Picture", images, model.embed_image, peer.embed_image),
        compare_models("Text", texts, model.embed_text, peer.embed_text),
    )
    print_table(("", "ms", "Float, ms", "Times as fast", "Mean cosine", "Lowest"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("cache", type=Path, help="for the float graphs")
    main(**vars(parser.parse_args()))
