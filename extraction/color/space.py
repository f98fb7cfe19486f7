"""The colour space: CAM16-UCS (Li et al. 2017), in which Euclidean distance is perceived difference.

It uses sRGB's viewing conditions, with full adaptation so that greys have no chroma. Two departures suit photos:
lightness has less weight, and chroma fades out towards black, where the model turns sensor noise into vivid colours.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

LIGHTNESS_WEIGHT = 0.7  # On Corel-5k, this gave the fewest results that people name as another colour.
NEAR_BLACK_LIGHTNESS = 15.0  # J'. At 30, ranking by pixels loses 0.015 nDCG; here, 0.002.

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
_XYZ = np.array([[0.4124564, 0.3575761, 0.1804375], [0.2126729, 0.7151522, 0.072175], [0.0193339, 0.119192, 0.9503041]])
_M16 = np.array([[0.401288, 0.650173, -0.051461], [-0.250268, 1.204414, 0.045854], [-0.002079, 0.048952, 0.953127]])
_CONES = _M16 @ _XYZ / (_M16 @ _XYZ).sum(1, keepdims=True)

# The paper's constants, for 64 lux, a background of 20% and an average surround.
_F_L, _N_CB, _C_Z = 0.273053, 1.000304, 0.69 * 1.927214
_WHITE = 3.05 * 400 * _F_L**0.42 / (_F_L**0.42 + 27.13)
_COLORFULNESS = (1.64 - 0.29**0.2) ** 0.73 * _F_L**0.25


def to_ucs(rgb: np.ndarray) -> np.ndarray:
    """Convert (..., 3) uint8 sRGB to (..., 3) points: LIGHTNESS_WEIGHT * J', a', b'."""
    return np.stack(channels_to_ucs(rgb[..., 0], rgb[..., 1], rgb[..., 2]), -1, dtype=np.float32)


@register_jitable
def channels_to_ucs(red: Any, green: Any, blue: Any) -> tuple[Any, Any, Any]:
    """Convert 8-bit channels to the three coordinates of `to_ucs`. Takes arrays, or scalars inside a kernel."""
    red, green, blue = _LINEAR[red], _LINEAR[green], _LINEAR[blue]
    long, medium = _stimulate_cone(0, red, green, blue), _stimulate_cone(1, red, green, blue)
    short = _stimulate_cone(2, red, green, blue)
    a, b = long - (12 * medium - short) / 11, (long + medium - 2 * short) / 9
    size = np.sqrt(a * a + b * b) + 1e-12
    j = ((2 * long + medium + short / 20) / _WHITE) ** _C_Z
    eccentricity = (a * math.cos(2) - b * math.sin(2) + 3.8 * size) / 4
    t = 50_000 / 13 * _N_CB * eccentricity / (long + medium + 1.05 * short + 0.305)
    lightness = 170 * j / (1 + 0.7 * j)
    fade = np.minimum(lightness / NEAR_BLACK_LIGHTNESS, 1)
    chroma = np.log1p(0.0228 * _COLORFULNESS * t**0.9 * np.sqrt(j)) / 0.0228 * fade
    return LIGHTNESS_WEIGHT * lightness, chroma * a / size, chroma * b / size


@register_jitable
def compute_hue_margin(a: Any, b: Any, ref_a: Any, ref_b: Any, spread: Any) -> Any:
    """Return how far (a, b) lies inside the wedge with the hue of (ref_a, ref_b) and at least half its chroma.

    `spread` is the tangent of the wedge's half angle. Distance alone cannot tell a pale pink from a grey or a cream.
    """
    chroma = np.sqrt(ref_a * ref_a + ref_b * ref_b) + np.float32(1e-6)
    along, across = a * (ref_a / chroma) + b * (ref_b / chroma), np.abs(a * (ref_b / chroma) - b * (ref_a / chroma))
    return np.minimum(along - np.float32(0.5) * chroma, spread * along + np.float32(1.5) - across)


@register_jitable
def _stimulate_cone(cone: int, red: Any, green: Any, blue: Any) -> Any:
    """Return the adapted response of cone type `cone` (0 long, 1 medium, 2 short) to linear RGB."""
    response = (_F_L * (_CONES[cone, 0] * red + _CONES[cone, 1] * green + _CONES[cone, 2] * blue)) ** 0.42
    return 400 * response / (response + 27.13)
