"""Warm-up that compiles or loads recognition's numba kernels by recognising a noise image."""

from dataclasses import replace

import numpy as np
from PIL import Image

from colorsearch.products.recognition.config import RecognitionConfig
from colorsearch.products.recognition.image_features import ProductImage
from colorsearch.products.recognition.index import build_temporary_catalog
from colorsearch.products.recognition.recognition import recognize_product


def warm_up_recognition(config: RecognitionConfig) -> None:
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8))
    view = ProductImage(noise.resize((128, 128)), replace(config, boundary="always"))
    recognize_product(build_temporary_catalog([view], [0]), view)
