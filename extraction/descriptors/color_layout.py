"""The MPEG-7 colour layout (Kasutani and Yamada 2001): the low frequencies of an 8x8 copy of the image."""

import cv2
import numpy as np

LUMA_COEFFICIENTS = 6
CHROMA_COEFFICIENTS = 3

_ZIGZAG = sorted(np.ndindex(8, 8), key=lambda cell: (sum(cell), cell[0] if sum(cell) % 2 else cell[1]))
_ROWS, _COLUMNS = np.array(_ZIGZAG).T
# The standard's weights on squared differences, for Y, Cb and Cr in zigzag order.
_WEIGHTS = np.array([2, 2, 2, 1, 1, 1, 2, 1, 1, 4, 2, 2], np.float32)


def compute_color_layout(rgb: np.ndarray) -> np.ndarray:
    """Return 12 weighted, unquantised DCT coefficients of `rgb`: 6 of Y, 3 of Cb and 3 of Cr."""
    thumbnail = cv2.resize(rgb, (8, 8), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    luma, red, blue = cv2.split(cv2.cvtColor(thumbnail, cv2.COLOR_RGB2YCrCb))
    channels = ((luma, LUMA_COEFFICIENTS), (blue, CHROMA_COEFFICIENTS), (red, CHROMA_COEFFICIENTS))
    coefficients = [cv2.dct(channel)[_ROWS[:count], _COLUMNS[:count]] for channel, count in channels]
    return np.concatenate(coefficients) * np.sqrt(_WEIGHTS)
