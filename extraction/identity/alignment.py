"""Geometry: find the window of one image, the whole, that another image, the part, shows.

A window is [[top, bottom], [left, right]] in fractions of the whole's sides. A coarse grid of windows is compared by
low-frequency descriptors. The best are refined by inverse compositional Gauss-Newton steps on position and scale.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from extraction.identity.fingerprint import COLOR_SIDE, SIDE

MIN_CROP, SCALE_STEP, STRIDE = 0.5, 0.84, 0.2  # STRIDE is a fraction of the window's length.
FREQUENCY_COUNT = 5
DESCRIPTOR_LENGTH = FREQUENCY_COUNT**2 - 1
PATCH_SIDE = 16
COARSE_ITERATIONS, FINE_ITERATIONS = 6, 5
PLAIN_RANK, PLAIN_RESIDUAL = 3, 0.4
SAME_FRAME_TOLERANCE = 0.002
MAX_GRADIENT = 12  # Grey levels per cell. Otherwise the outline of a product would outweigh its label.
FULL_WINDOW = np.array([[0, 1], [0, 1]], np.float32)


class Alignment(NamedTuple):
    """The geometric relation of a query image to a reference image."""

    orientation: int  # Applied to the query first.
    query_is_part: bool
    window: np.ndarray
    correlation: float = 1.0  # Of the detail in the window with the part's, at PATCH_SIDE.

    @property
    def is_same_frame(self) -> bool:
        return bool(np.abs(self.window - FULL_WINDOW).max() < SAME_FRAME_TOLERANCE)

    def normalize(self) -> Alignment:
        """Return the same relation with the smaller image as the part. Refinement may have swapped the roles."""
        if np.diff(self.window).prod() <= 1:
            return self
        return self._replace(query_is_part=not self.query_is_part, window=invert_window(self.window))


def invert_window(window: np.ndarray) -> np.ndarray:
    """Return the frame of the whole in fractions of the sides of `window`."""
    return (FULL_WINDOW - window[..., :1]) / np.diff(window)


def build_sampler(spans: np.ndarray, count: int = PATCH_SIDE, length: int = SIDE) -> np.ndarray:
    """Return (..., count, length) matrices that resample the (..., 2) `spans` of a row with a Gaussian filter."""
    step = np.diff(spans) * length / count
    centres = spans[..., :1] * length + (np.arange(count) + 0.5) * step
    return _build_gaussian(centres, length, np.maximum(step[..., None], 1) * 0.45)


def build_color_sampler(window: np.ndarray) -> np.ndarray:
    """Return the (16, 16) matrix that resamples a flattened channel of 4 x 4 colours to `window`, from the right."""
    down, across = build_sampler(window, COLOR_SIDE, COLOR_SIDE)
    return np.einsum("iy,jx->yxij", down, across).reshape(COLOR_SIDE**2, -1)


def compute_window_descriptors(greys: np.ndarray) -> np.ndarray:
    """Return the (N, len(WINDOWS), DESCRIPTOR_LENGTH) unit descriptors of (N, SIDE, SIDE) `greys`."""
    basis, span_count = _BASES.reshape(-1, SIDE), len(_BASES)
    spectra = (basis @ greys @ basis.T).reshape(len(greys), span_count, FREQUENCY_COUNT, span_count, FREQUENCY_COUNT)
    return _normalize_spectra(spectra.swapaxes(2, 3).reshape(len(greys), len(WINDOWS), FREQUENCY_COUNT**2))


def compute_descriptors(greys: np.ndarray, indices: np.ndarray | int = 0) -> np.ndarray:
    """Return the (N, DESCRIPTOR_LENGTH) unit descriptors of `WINDOWS[indices]`. Window 0 is the full frame."""
    spectra = _BASES[indices // len(_BASES)] @ greys @ _BASES[indices % len(_BASES)].swapaxes(-1, -2)
    return _normalize_spectra(spectra.reshape(len(greys), FREQUENCY_COUNT**2))


def align_cells(parts: np.ndarray, wholes: np.ndarray, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Refine N `windows` of (N, SIDE, SIDE) `wholes` to fit `parts`. Return them and the detail correlations."""
    patches = _FULL_SAMPLER @ parts @ _FULL_SAMPLER.T
    lengths = np.diff(windows)[..., 0].mean(axis=1)
    filters = _PREFILTERS[np.rint(lengths * 10).astype(int).clip(0, 10)]  # So that both have the same sharpness.
    smoothed = filters @ wholes @ filters.swapaxes(1, 2)
    windows = _refine_windows(patches, smoothed, windows)
    return windows, (_extract_detail(patches) * _extract_detail(_sample_windows(smoothed, windows))).sum(axis=1)


def correlate_frames(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Return the detail correlations of N pairs of (SIDE, SIDE) images as they are, without alignment."""
    first, second = (_extract_detail(_FULL_SAMPLER @ greys @ _FULL_SAMPLER.T) for greys in (firsts, seconds))
    return (first * second).sum(axis=1)


def correlate_gradients(query: np.ndarray, windows: np.ndarray, greys: np.ndarray) -> np.ndarray:
    """Return the (N, M) cosines between the gradients of N square `greys` and those of M `windows` of `query`.

    A window may extend beyond `query`. What lies outside it or at a frame's edge is ignored.
    """
    side = greys.shape[1]
    samplers, positions = build_sampler(windows, side), np.arange(1, side, dtype=np.float32) / side
    is_inside = (
        np.maximum(np.abs(windows[..., :1] + np.diff(windows) * positions - 0.5), np.abs(positions - 0.5)) < 0.46
    )
    masks = np.tile((is_inside[:, 0, :, None] & is_inside[:, 1, None]).reshape(len(windows), -1), 2).astype(np.float32)
    expected = _extract_gradients(samplers[:, 0] @ query @ samplers[:, 1].swapaxes(1, 2)) * masks
    actual = _extract_gradients(greys.astype(np.int16))
    return actual @ expected.T / np.sqrt(np.square(actual) @ masks.T * np.square(expected).sum(axis=1) + 1)


def refine_transform(part: np.ndarray, whole: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Return the 3 x 3 affine `transform` from the pixels of `part` to those of `whole`, refined. Both are grey.

    Outliers, such as a signature or clipped highlights, get little weight.
    """
    down, across = (gradient[1:-1:2, 1:-1:2] for gradient in np.gradient(part))
    y, x = np.indices(part.shape)[:, 1:-1:2, 1:-1:2]
    levels = part[1:-1:2, 1:-1:2] - part.mean()
    terms = [across * x, across * y, across, down * x, down * y, down, levels, levels**2 / 255, np.ones_like(levels)]
    jacobian = weighted = np.reshape(terms, (len(terms), -1))
    damping = np.diag([1e4, 1e4, 10, 1e4, 1e4, 10, 1, 1, 0])
    for _ in range(FINE_ITERATIONS):
        samples = warp_image(whole, transform, part.shape)[1:-1:2, 1:-1:2].ravel()
        solution = np.linalg.solve(weighted @ jacobian.T + damping, weighted @ samples)
        step = np.vstack([solution[:6].reshape(2, 3) / max(solution[6], 0.5), np.zeros(3)])
        transform = transform @ (np.eye(3) - step)
        if np.abs(step @ (*part.shape[::-1], 1)).max() + np.abs(step[:, 2]).max() < 0.05:
            break
        squares = np.square(samples - solution @ jacobian)
        weighted = jacobian / (1 + squares / (squares.mean() + 4)) ** 2
    return transform


def warp_image(image: np.ndarray, transform: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, transform[:2], (shape[1], shape[0]), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def is_plain(grey: np.ndarray) -> bool:
    """Return True if `grey` is a few uniform areas, which would fit a window of countless images."""
    return bool(np.linalg.norm(np.linalg.svd(grey, compute_uv=False)[PLAIN_RANK:]) / SIDE < PLAIN_RESIDUAL)


def _refine_windows(patches: np.ndarray, wholes: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return `windows` moved to minimise the squared difference from `patches`, up to gain and offset."""
    down, across = np.gradient(patches, 1 / PATCH_SIDE, axis=(1, 2))
    y, x = _CENTRES[:, None], _CENTRES
    levels = patches - patches.mean(axis=(1, 2), keepdims=True)
    terms = [down * (1 - y), down * y, across * (1 - x), across * x, levels, np.ones_like(patches)]
    jacobian = np.stack(terms, axis=1).reshape(len(patches), len(terms), -1)
    slopes = np.hypot(down, across).reshape(len(patches), 1, -1)
    weighted = jacobian * (_TAPER / (1 + 2 * slopes / (slopes.mean(axis=2, keepdims=True) + 1)))  # Limits strong edges.
    solver = np.linalg.inv(weighted @ jacobian.swapaxes(1, 2) + _DAMPING) @ weighted
    for _ in range(COARSE_ITERATIONS):
        solution = (solver @ _sample_windows(wholes, windows).reshape(len(patches), -1, 1))[..., 0]
        steps = (solution[:, :4] / np.maximum(solution[:, 4:5], 0.3)).clip(-0.06, 0.06).reshape(-1, 2, 2)
        windows = windows - steps * (windows[..., 1:] - windows[..., :1])
    return windows


def _sample_windows(greys: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return one window of each of `greys`, resampled bilinearly to PATCH_SIDE."""
    positions = ((windows[..., :1] + (windows[..., 1:] - windows[..., :1]) * _CENTRES) * SIDE - 0.5).clip(0, SIDE - 1)
    positions[:, 0] += np.arange(len(greys))[:, None] * SIDE  # Stacked vertically, so that one call samples all.
    map_y = positions[:, 0].repeat(PATCH_SIDE).reshape(-1, PATCH_SIDE)
    map_x = positions[:, 1].repeat(PATCH_SIDE, axis=0)
    return cv2.remap(greys.reshape(-1, SIDE), map_x, map_y, cv2.INTER_LINEAR).reshape(-1, PATCH_SIDE, PATCH_SIDE)


def _extract_detail(patches: np.ndarray) -> np.ndarray:
    """Return high-pass unit vectors, without the margins, which scans share. The root limits one strong edge."""
    detail = (patches - _BLUR @ patches @ _BLUR.T)[:, 2:-2, 2:-2].reshape(-1, (PATCH_SIDE - 4) ** 2)
    detail /= np.sqrt(np.abs(detail) + 2)
    return detail / np.maximum(np.linalg.norm(detail, axis=1, keepdims=True), 1e-6)


def _extract_gradients(greys: np.ndarray) -> np.ndarray:
    gradients = np.stack([greys[:, 1:, 1:] - greys[:, :-1, 1:], greys[:, 1:, 1:] - greys[:, 1:, :-1]], axis=1)
    return gradients.reshape(len(greys), -1).clip(-MAX_GRADIENT, MAX_GRADIENT).astype(np.float32)


def _normalize_spectra(spectra: np.ndarray) -> np.ndarray:
    weighted = spectra[..., 1:] * _FREQUENCY_WEIGHTS
    weighted /= np.sqrt(np.abs(weighted) + 1)  # Otherwise one strong edge, such as a horizon, would dominate.
    return weighted / np.sqrt(np.einsum("...f,...f->...", weighted, weighted) + 1e-9)[..., None]


def _build_gaussian(centres: np.ndarray, length: int, sigma: float | np.ndarray) -> np.ndarray:
    weights = np.exp(-np.minimum(((np.arange(length) + 0.5 - centres[..., None]) / sigma) ** 2 / 2, 30))
    return (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32)


def _generate_spans() -> Iterator[tuple[float, float]]:
    length = 1.0
    while length > MIN_CROP * 0.97:
        step_count = int(np.ceil((1 / length - 1) / STRIDE))
        yield from ((start, start + length) for start in np.linspace(0, 1 - length, step_count + 1))
        length *= SCALE_STEP


def _build_bases() -> np.ndarray:
    """Return (spans, FREQUENCY_COUNT, SIDE) cosines. They are tapered, which compensates for the grid's stride."""
    angles = _CENTRES * np.pi
    cosines = np.cos(np.outer(np.arange(FREQUENCY_COUNT), angles)) * np.sqrt(np.sin(angles))
    cosines[1:] -= cosines[1:].sum(axis=1, keepdims=True) / cosines[0].sum() * cosines[0]
    return (cosines @ build_sampler(_SPANS) / PATCH_SIDE).astype(np.float32)


_CENTRES = (np.arange(PATCH_SIDE, dtype=np.float32) + 0.5) / PATCH_SIDE
_TAPER = np.outer(*[np.sin(_CENTRES * np.pi) ** 2] * 2).ravel()  # A border beside the window must not pull on it.
_DAMPING = np.diag(np.array([100, 100, 100, 100, 1e-2, 1e-4], np.float32))
_SPANS = np.array(list(_generate_spans()), np.float32)
WINDOWS = np.array([(rows, columns) for rows in _SPANS for columns in _SPANS])
_FULL_SAMPLER, _BASES = build_sampler(_SPANS[0]), _build_bases()
_FREQUENCY_WEIGHTS = np.hypot(*np.indices((FREQUENCY_COUNT,) * 2)).astype(np.float32).ravel()[1:]
_BLUR = _build_gaussian(np.arange(PATCH_SIDE) + 0.5, PATCH_SIDE, 1.2)
# By the window's length in tenths. Bilinear sampling and the cells' own filter supply the variance that is subtracted.
_PREFILTERS = np.stack(
    [_build_gaussian(np.arange(SIDE) + 0.5, SIDE, max(tenths**2 / 100 - 0.33, 0.01) ** 0.5) for tenths in range(11)]
)
