"""The in-memory representation of a match query and of an image's features."""

from dataclasses import dataclass, replace

import numpy as np

from extraction.local import codes
from extraction.local.codebook import FeatureCodebook
from extraction.local.features import LocalFeatures
from indexfiles.store import Columns

MIN_FEATURES = 8
MIN_SIDE_PIXELS = 32
MAX_FEATURES = 4096


class UnusableQueryError(ValueError):
    """The query image has too few features to match. The message is shown to the user."""


@dataclass(frozen=True)
class FeaturePoints:
    """The features of one image. Coordinates are complex numbers, in units of the image's longer side."""

    vectors: np.ndarray  # (N, D), of unit length.
    positions: np.ndarray  # x + iy
    frames: np.ndarray  # scale * e^(i angle)

    @classmethod
    def from_features(cls, features: LocalFeatures, codebook: FeatureCodebook) -> FeaturePoints:
        return cls(
            codebook.project_descriptors(features.descriptors), *codes.unpack_geometry(codes.pack_geometry(features))
        )

    @classmethod
    def from_codes(cls, records: Columns | np.ndarray, codebook: FeatureCodebook) -> FeaturePoints:
        """Decode CODE_DTYPE `records` from the index or from a compact query."""
        return cls(codebook.decode_vectors(records["word"], records["bits"]), *codes.unpack_geometry(records["place"]))

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: np.ndarray | slice) -> FeaturePoints:
        return FeaturePoints(self.vectors[rows], self.positions[rows], self.frames[rows])

    def __add__(self, other: FeaturePoints) -> FeaturePoints:
        return FeaturePoints(
            *(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def to_mirrored(self, codebook: FeatureCodebook) -> FeaturePoints:
        """Return the features of the image mirrored about its left edge, without extracting them again."""
        return replace(
            self,
            vectors=self.vectors * codebook.mirror,
            positions=flip_horizontally(self.positions),
            frames=flip_horizontally(self.frames),
        )


@dataclass(frozen=True)
class MatchQuery:
    """The query's features, strongest first, and its image size in pixels."""

    points: FeaturePoints
    width: int
    height: int

    def __post_init__(self) -> None:
        if len(self.points) >= MIN_FEATURES:
            return
        if min(self.width, self.height) < MIN_SIDE_PIXELS:
            size = f"{self.width} × {self.height} pixels"
            raise UnusableQueryError(f"This picture is too small to match ({size}). Use a larger one or crop less.")
        raise UnusableQueryError(
            "This picture has too little detail to match. Use a sharp one with texture, edges or print."
        )

    @classmethod
    def from_features(cls, features: LocalFeatures, codebook: FeatureCodebook) -> MatchQuery:
        return cls(FeaturePoints.from_features(features, codebook), features.width, features.height)

    @property
    def extent(self) -> complex:
        """The bottom right corner."""
        return complex(self.width, self.height) / max(self.width, self.height)

    @property
    def corners(self) -> np.ndarray:
        return compute_corners(self.width, self.height)


def compute_corners(width: int, height: int) -> np.ndarray:
    """Return the corners of a `width` x `height` image, clockwise from the top left, in units of its longer side."""
    return (np.array([0, width, complex(width, height), 1j * height]) / max(width, height)).astype(np.complex64)


def flip_horizontally(points: np.ndarray) -> np.ndarray:
    """Negate the x coordinate of complex `points`."""
    return -points.conj()
