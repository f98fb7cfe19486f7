"""The features that recognition extracts from one image, query or reference."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from colorsearch.products.recognition.config import BOXED_CROP, BOXED_REGION, MIN_PRINTED_FRACTION, RecognitionConfig
from colorsearch.search.look.engine import compute_look_record
from colorsearch.search.match.engine.query import FeaturePoints, compute_corners
from extraction.local.features import LocalFeatures, extract_local_features, to_grayscale
from extraction.pixels import resize_to_long_side
from extraction.subject.boundary import compute_boundary_descriptor
from extraction.subject.colors import compute_subject_histogram
from extraction.subject.cutout import WORKING_SIDE_PIXELS, segment_subject
from extraction.subject.focus import CENTER, Focus, compute_focus
from extraction.subject.keypoint_colors import sample_ring_colors

HISTOGRAM_SCALE = 127  # Fits the histogram into signed bytes.


@dataclass(frozen=True)
class ProductImage:
    """An image with lazily computed features: most queries need neither the mask nor the features derived from it."""

    image: Image.Image
    config: RecognitionConfig
    center: complex = CENTER  # Where the product is expected, in fractions of the width and height.
    boxed: bool = False  # The user cropped the image to the product.
    embed: Callable[[Image.Image], np.ndarray] | None = None  # The image-text model's encoder, if available.

    @cached_property
    def embedding(self) -> np.ndarray:
        assert self.embed
        return self.embed(self.image)

    @cached_property
    def focus(self) -> Focus:
        return compute_focus(self.image, min(self.config.crop, BOXED_CROP if self.boxed else 1), self.center)

    @property
    def has_reliable_mask(self) -> bool:
        """True if the image is cropped to the product or has a plain backdrop, so that segmentation is reliable."""
        return self.boxed or self.focus.has_plain_backdrop

    @cached_property
    def uses_outline(self) -> bool:
        """True if the outline is compared. Cartons share one outline, so by default printed products are excluded."""
        if self.config.boundary == "bare":
            return self.has_reliable_mask and self.focus.compute_edge_share() < MIN_PRINTED_FRACTION
        return self.config.boundary == "always"

    @cached_property
    def features(self) -> LocalFeatures:
        width, height = (max(1, round(side * self.config.resize)) for side in self.image.size)
        selector = self.focus.build_selector(self.config.keypoints, max(width, height))
        return extract_local_features(to_grayscale(self.image.resize((width, height))), self.config.method, selector)

    @cached_property
    def points(self) -> FeaturePoints:
        return FeaturePoints.from_features(self.features, self.config.codebook)

    @cached_property
    def corners(self) -> np.ndarray:
        return compute_corners(*self.image.size)

    @cached_property
    def surroundings(self) -> np.ndarray:
        return sample_ring_colors(self.focus, self.points.positions, self.points.frames)

    @cached_property
    def colors(self) -> np.ndarray:
        return np.rint(compute_subject_histogram(self.focus) * HISTOGRAM_SCALE).astype(np.int8)

    @cached_property
    def mask(self) -> np.ndarray:
        return segment_subject(
            resize_to_long_side(self.image, WORKING_SIDE_PIXELS),
            BOXED_REGION if self.boxed and not self.focus.has_plain_backdrop else None,
        )

    @cached_property
    def boundary(self) -> np.ndarray:
        return compute_boundary_descriptor(self.mask)

    @cached_property
    def look(self) -> np.ndarray:
        """The global descriptors of the mask's bounding box."""
        box = Image.fromarray(self.mask).resize(self.image.size).getbbox()
        return compute_look_record(self.image.crop(box))["vector"][0]
