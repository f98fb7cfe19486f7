"""Train the codebooks that ship with the package: `python -m benchmarks.match.train_codebooks DIRECTORY...`."""

import random
import sys
from pathlib import Path

from extraction.decoding import decode_image
from extraction.local.codebook import get_default_codebook_path
from extraction.local.features import FEATURE_METHODS, QUERY_SIDE_PIXELS
from extraction.local.training import MAX_TRAINING_IMAGES, train_from_images

if __name__ == "__main__":
    groups = [sorted(Path(directory).rglob("*.jpg")) for directory in sys.argv[1:]]
    quota = MAX_TRAINING_IMAGES // len(groups)
    paths = [path for group in groups for path in random.Random(0).sample(group, min(quota, len(group)))]
    for method in FEATURE_METHODS:
        codebook = train_from_images((decode_image(path, QUERY_SIDE_PIXELS).image for path in paths), method)
        get_default_codebook_path(method).write_bytes(codebook.to_bytes())
        print(f"{method}: {codebook.fingerprint}, from {len(paths)} pictures")
