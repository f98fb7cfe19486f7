"""The 14-byte feature record that the index stores and a compact query sends."""

import numpy as np

from extraction.local.codebook import FeatureCodebook
from extraction.local.features import LocalFeatures

CODE_DTYPE = np.dtype([("word", "<u2"), ("bits", "<u8"), ("place", "<u4")])

# "place" is the keypoint's geometry. From the lowest bit: x and y (10 bits each), scale and angle (6 bits each).
POSITION_STEPS = 1024  # Along the image's longer side.
SCALE_STEPS = 8  # Per octave, starting at a scale of one position step.
ANGLE_STEPS = 64


def encode_features(features: LocalFeatures, codebook: FeatureCodebook) -> np.ndarray:
    """Return a CODE_DTYPE record for each of the `features`."""
    codes = np.empty(len(features.keypoints), CODE_DTYPE)
    codes["word"], codes["bits"] = codebook.encode_vectors(codebook.project_descriptors(features.descriptors))
    codes["place"] = pack_geometry(features)
    return codes


def pack_geometry(features: LocalFeatures) -> np.ndarray:
    """Quantise each keypoint's position, scale and angle into one uint32."""
    keypoints, steps = features.keypoints, POSITION_STEPS / max(features.width, features.height)
    x, y = (((keypoints[axis] + 0.5) * steps).clip(0, POSITION_STEPS - 1).astype(np.uint32) for axis in "xy")
    scale = np.rint(np.log2(keypoints["scale"] * steps) * SCALE_STEPS).clip(0, 63).astype(np.uint32)
    angle = (np.rint(keypoints["angle"] * (ANGLE_STEPS / (2 * np.pi))) % ANGLE_STEPS).astype(np.uint32)
    return x | y << 10 | scale << 20 | angle << 26


def unpack_geometry(geometry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return positions x + iy and frames scale * e^(i angle): complex64, in units of the image's longer side."""
    positions = np.empty(len(geometry), np.complex64)
    positions.real, positions.imag = _POSITIONS.take(geometry & 1023), _POSITIONS.take(geometry >> 10 & 1023)
    return positions, _FRAMES.take(geometry >> 20)


_POSITIONS = ((np.arange(POSITION_STEPS) + 0.5) / POSITION_STEPS).astype(np.float32)
_FRAMES = (
    np.outer(
        np.exp(2j * np.pi * np.arange(ANGLE_STEPS) / ANGLE_STEPS), 2 ** (np.arange(64) / SCALE_STEPS) / POSITION_STEPS
    )
    .astype(np.complex64)
    .ravel()
)
