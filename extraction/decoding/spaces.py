"""Colour spaces that a file declares by parameters instead of an ICC profile, and their conversion to sRGB."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

Chromaticity = tuple[float, float]  # CIE x, y.
Primaries = tuple[Chromaticity, Chromaticity, Chromaticity]  # Red, green, blue.

D50, D65 = (0.3457, 0.3585), (0.3127, 0.3290)
SRGB_PRIMARIES = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
P3_PRIMARIES = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
WHITE_NITS = 203  # HDR reference white (ITU-R BT.2408).
HLG_PEAK_NITS, HLG_GAMMA = 1000, 1.2  # The reference display of ITU-R BT.2100.
LINEAR_STEPS = 16383  # Resolution of the sRGB encoding table: enough to reach each of the darkest levels.

# ITU-T H.273 code points, as used by AVIF, HEIC and PNG. As in browsers, the video transfer curve counts as sRGB's.
PRIMARIES_BY_CODE: dict[int, tuple[Primaries, Chromaticity]] = {
    5: (((0.64, 0.33), (0.29, 0.60), (0.15, 0.06)), D65),
    6: (((0.63, 0.34), (0.31, 0.595), (0.155, 0.07)), D65),
    9: (((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)), D65),
    11: (P3_PRIMARIES, (0.314, 0.351)),
    12: (P3_PRIMARIES, D65),
}
CURVES_BY_CODE: dict[int, float | str] = {4: 2.2, 5: 2.8, 8: 1.0, 16: "pq", 18: "hlg"}


@dataclass(frozen=True)
class ColorSpace:
    primaries: Primaries
    white: Chromaticity
    curve: float | str  # The transfer function: a gamma, "srgb", "pq" or "hlg".

    def to_srgb(self, pixels: np.ndarray) -> np.ndarray:
        """Convert (..., 3) uint8 `pixels` from this space to uint8 sRGB."""
        source_linear = _build_decoding_table(self.curve)[pixels]
        to_xyz = _build_xyz_matrix(self.primaries, self.white)
        if self.curve == "hlg":
            source_linear *= (source_linear @ np.float32(to_xyz[1]))[..., None] ** (HLG_GAMMA - 1) * (
                HLG_PEAK_NITS / WHITE_NITS
            )
        linear = source_linear @ np.float32(_build_srgb_matrix(self.white) @ to_xyz).T
        if self.curve in ("pq", "hlg"):  # Scale all channels alike: clipping each would desaturate highlights.
            linear /= linear.max(axis=-1, keepdims=True).clip(min=1)
        return _encode_srgb(linear)


ADOBE_RGB = ColorSpace(((0.64, 0.33), (0.21, 0.71), (0.15, 0.06)), D65, 563 / 256)


def space_from_code_points(primaries: int, curve: int) -> ColorSpace | None:
    """Return the space for the H.273 code points `primaries` and `curve`, or None if it is sRGB or unspecified."""
    if primaries not in PRIMARIES_BY_CODE and curve not in CURVES_BY_CODE:
        return None
    return ColorSpace(*PRIMARIES_BY_CODE.get(primaries, (SRGB_PRIMARIES, D65)), CURVES_BY_CODE.get(curve, "srgb"))


def space_from_chromaticities(
    white: Sequence[float], primaries: Sequence[float], gamma: float | None
) -> ColorSpace | None:
    """Return the space for flat x, y lists as in EXIF, TIFF and PNG, or None if they are invalid or match sRGB."""
    points = np.array([*white, *primaries], float)
    if points.size != 8 or not ((points > 0) & (points < 1)).all():
        return None
    white_point, red, green, blue = points = points.reshape(4, 2)
    has_gamut = abs(np.linalg.det([green - red, blue - red])) > 0.01
    if not has_gamut or np.allclose(points[1:], SRGB_PRIMARIES, atol=0.002):
        return None
    curve = float(gamma) if gamma and 0.5 <= gamma <= 4 else 2.2
    return ColorSpace((tuple(red), tuple(green), tuple(blue)), tuple(white_point), curve)


def lab_to_srgb(lab: np.ndarray, white: Chromaticity) -> np.ndarray:
    """Convert (..., 3) float32 CIELAB, relative to `white`, to uint8 sRGB."""
    cube_root = (lab[..., :1] + 16) / 116 + lab[..., [1, 0, 2]] * np.array([1 / 500, 0, -1 / 200], np.float32)
    relative_xyz = np.where(cube_root > 6 / 29, cube_root * cube_root * cube_root, (cube_root - 4 / 29) * (108 / 841))
    return _encode_srgb(relative_xyz @ np.float32(_build_srgb_matrix(white) * _xy_to_xyz(white)).T)


def _xy_to_xyz(point: Chromaticity) -> np.ndarray:
    x, y = point
    return np.array([x, y, 1 - x - y]) / y


def _build_xyz_matrix(primaries: Primaries, white: Chromaticity) -> np.ndarray:
    """Return the 3x3 matrix from linear RGB with `primaries` and `white` to XYZ."""
    columns = np.column_stack([_xy_to_xyz(point) for point in primaries])
    return columns * np.linalg.solve(columns, _xy_to_xyz(white))


def _build_srgb_matrix(white: Chromaticity) -> np.ndarray:
    """Return the 3x3 matrix from XYZ to linear sRGB, with Bradford adaptation from `white` to D65."""
    gains = (BRADFORD @ _xy_to_xyz(D65)) / (BRADFORD @ _xy_to_xyz(white))
    return np.linalg.inv(BRADFORD @ _build_xyz_matrix(SRGB_PRIMARIES, D65)) @ np.diag(gains) @ BRADFORD


def _linearize_srgb(signal: np.ndarray) -> np.ndarray:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _linearize_pq(signal: np.ndarray) -> np.ndarray:
    power = signal ** (1 / 78.84375)
    return ((power - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610) * 10_000 / WHITE_NITS


def _linearize_hlg(signal: np.ndarray) -> np.ndarray:
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)


LINEARIZERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "srgb": _linearize_srgb,
    "pq": _linearize_pq,
    "hlg": _linearize_hlg,
}


def _build_decoding_table(curve: float | str) -> np.ndarray:
    signals = np.linspace(0, 1, 256)
    return (LINEARIZERS[curve](signals) if isinstance(curve, str) else signals**curve).astype(np.float32)


@cache
def _build_encoding_table() -> np.ndarray:
    thresholds = _linearize_srgb((np.arange(255) + 0.5) / 255)
    return np.searchsorted(thresholds, np.linspace(0, 1, LINEAR_STEPS + 1)).astype(np.uint8)


def _encode_srgb(linear: np.ndarray) -> np.ndarray:
    return _build_encoding_table()[(linear.clip(0, 1) * LINEAR_STEPS + 0.5).astype(np.uint16)]
