"""Synthetic unprinted products, which only outlines and global descriptors can distinguish.

Each is the silhouette of one subject mask, in one of four colours. A query has a random rotation, scale, perspective
and lighting. Its background is either a plain table, or a photo that is cropped to the product as by a user's box.
"""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from colorsearch.experiments.evaluation.products.experiment import ProductSample

COLORS = np.array([(170, 50, 45), (50, 80, 150), (60, 60, 65), (190, 150, 60)])
IMAGE_PIXELS, OBJECT_PIXELS = 360, 190


def render_samples(
    subjects_directory: Path, parity: int, directory: Path
) -> tuple[list[ProductSample], list[ProductSample], list[ProductSample]]:
    """Render every second mask from index `parity`. Return (references, queries on a table, cropped queries)."""
    directory.mkdir(parents=True, exist_ok=True)
    rng, masks = np.random.default_rng(parity), sorted(subjects_directory.glob("*.mask.png"))[parity::2]
    photos = sorted(subjects_directory.glob("*.jpg"))
    samples: tuple[list[ProductSample], list[ProductSample], list[ProductSample]] = [], [], []
    for index, path in enumerate(masks):
        mask = Image.open(path).convert("L")
        mask = mask.crop(mask.getbbox())
        color = COLORS[index % len(COLORS)]
        background_photo = np.asarray(
            Image.open(photos[rng.integers(len(photos))]).convert("RGB").resize((IMAGE_PIXELS, IMAGE_PIXELS))
        )
        for kind, backdrop in enumerate([255, rng.integers(205, 230, 3), background_photo]):
            alpha = _warp_mask(np.asarray(mask), rng, strength=min(kind, 1))[..., None] / 255
            shading = np.linspace(*rng.uniform(0.8, 1.15, 2), IMAGE_PIXELS)[:, None]
            light = rng.uniform(0.85, 1, 3) if kind else 1
            pixels = (alpha * color * shading + (1 - alpha) * backdrop) * light + rng.normal(0, kind > 0, alpha.shape)
            image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
            if kind == 2:
                left, top, width, height = cv2.boundingRect((alpha > 0.5).astype(np.uint8))
                image = image.crop((left - 14, top - 14, left + width + 14, top + height + 14))
            sample = ProductSample(directory / f"{path.stem}-{kind}.jpg", path.stem, boxed=kind == 2)
            image.save(sample.path, quality=90)
            samples[kind].append(sample)
    return samples


def _warp_mask(mask: np.ndarray, rng: np.random.Generator, strength: int) -> np.ndarray:
    """Centre `mask` in the image, with a random perspective warp if `strength` is 1 and none if it is 0."""
    height, width = mask.shape
    corners = np.array([0, width, width + 1j * height, 1j * height])
    similarity = np.exp(strength * complex(rng.uniform(-0.25, 0.1), rng.uniform(-0.6, 0.6)))
    warped = (corners - corners.mean()) * OBJECT_PIXELS / max(mask.shape) * similarity + IMAGE_PIXELS * (0.5 + 0.5j)
    warped += strength * (rng.uniform(-10, 10, 4) + 1j * rng.uniform(-10, 10, 4))
    warp = cv2.getPerspectiveTransform(*(np.column_stack([z.real, z.imag]).astype("f4") for z in (corners, warped)))
    return cv2.GaussianBlur(cv2.warpPerspective(mask, warp, (IMAGE_PIXELS, IMAGE_PIXELS)), (0, 0), 0.8)
