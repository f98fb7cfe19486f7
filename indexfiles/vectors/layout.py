"""The layout of a segment of unit vectors: int16 vectors, plus an inverted-file index if the segment is large.

The index is trained on the segment itself. Vectors are projected onto their principal axes and clustered into lists by
k-means. Each centre, and each vector's offset from its centre, is quantised to a nibble (4 bits) per axis.
The first 128 axes are the *head*, which fills one cache line; the other 256 are the *tail*.
"""

import numpy as np

from indexfiles.store import Columns, IndexLayout

INT16_SCALE = 32767  # The stored value of 1.
LINE_BYTES = 64  # A cache line.
HEAD_AXES, AXIS_COUNT = 2 * LINE_BYTES, 6 * LINE_BYTES
TAIL_BYTES = (AXIS_COUNT - HEAD_AXES) // 2
NIBBLE_ZERO = 7.5  # The nibble value that represents 0.
EPSILON = np.float32(1e-7)  # Prevents division by zero on an axis with no variance.
MIN_CLUSTERED_ROWS = 8192  # Below this, reading every vector takes under a millisecond.
LIST_ROWS = 256  # Mean list length. Chosen empirically, as are the next two.
SAMPLE_PER_LIST = 40
K_MEANS_ITERATIONS = 8
NIBBLE_STEP = 0.38  # In standard deviations. Slightly above the Gaussian optimum, as the top results are outliers.
CHUNK_ROWS = 2048


def build_cosine_layout(length: int, fingerprint: str) -> IndexLayout:
    """Return a layout for unit vectors of `length` values."""
    is_clustered = length >= AXIS_COUNT and length % HEAD_AXES == 0  # The kernels' SIMD width.
    return IndexLayout(
        _build_record_dtype(length),
        f"similar 1 {fingerprint}",
        derive=_build_inverted_lists if is_clustered else None,
        max_rows=1 << 20,
    )


def to_vector_records(vectors: np.ndarray) -> np.ndarray:
    """Quantise unit `vectors` (N, D) to N int16 records."""
    return np.rint(vectors * INT16_SCALE).astype("<i2").view(_build_record_dtype(vectors.shape[1]))[:, 0]


def _build_record_dtype(length: int) -> np.dtype:
    return np.dtype([("vector", "<i2", length)])


def _build_inverted_lists(records: Columns) -> Columns:
    """Return a segment's derived arrays: its inverted lists and nibble codes, or none if it is small."""
    vectors = records["vector"]
    if len(vectors) < MIN_CLUSTERED_ROWS:
        return {}
    rng, list_count = np.random.default_rng(0), len(vectors) // LIST_ROWS
    sample = rng.choice(len(vectors), max(list_count * SAMPLE_PER_LIST, MIN_CLUSTERED_ROWS), replace=False)
    mean, axes = _fit_pca(vectors[sample[: 2 * MIN_CLUSTERED_ROWS]] * np.float32(1 / INT16_SCALE))

    def project_rows(rows: np.ndarray | slice, axis_count: int = AXIS_COUNT) -> np.ndarray:
        return (vectors[rows] * np.float32(1 / INT16_SCALE) - mean) @ axes[:axis_count].T

    seeds = _fit_k_means(
        np.concatenate([project_rows(sample[chunk], HEAD_AXES) for chunk in _split_rows(len(sample))]), list_count
    )
    labels = np.concatenate(
        [_assign_centers(project_rows(chunk, HEAD_AXES), seeds) for chunk in _split_rows(len(vectors))]
    )
    labels = np.unique(labels, return_inverse=True)[1]  # Renumber to drop empty lists.
    rows = np.argsort(labels, kind="stable").astype(np.int32)
    starts = np.r_[0, np.bincount(labels).cumsum()].astype(np.int32)
    members = np.split(rows, starts[1:-1])
    exact_centers = (
        np.array([vectors[group].mean(axis=0, dtype=np.float32) / INT16_SCALE - mean for group in members]) @ axes.T
    )
    center_steps = np.abs(exact_centers).max(axis=0) / NIBBLE_ZERO + EPSILON
    center_nibbles = _to_nibbles(exact_centers / center_steps)
    centers = (center_nibbles - np.float32(NIBBLE_ZERO)) * center_steps

    subsample = sample[:MIN_CLUSTERED_ROWS]
    deviations = np.sqrt(np.square(project_rows(subsample) - centers[labels[subsample]]).mean(axis=0)) + EPSILON
    heads, tails = np.empty((len(rows), LINE_BYTES), np.uint8), np.empty((len(rows), TAIL_BYTES), np.uint8)
    radii = np.empty(len(members), np.float32)  # Relative to the segment's RMS offset.
    for index, (start, group) in enumerate(zip(starts, members, strict=False)):
        offsets = np.concatenate([project_rows(group[chunk]) for chunk in _split_rows(len(group))]) - centers[index]
        radii[index] = max(np.sqrt(np.square(offsets).sum() / len(group)) / np.linalg.norm(deviations), 0.01)
        positions = slice(start, start + len(group))
        heads[positions], tails[positions] = _pack_nibbles(
            _to_nibbles(offsets / (NIBBLE_STEP * radii[index] * deviations))
        )
    axis_steps, (center_heads, center_tails) = np.abs(axes).max(axis=1) / 127, _pack_nibbles(center_nibbles)
    return {
        "ids": records["#ids"][rows],
        "rows": rows,
        "mean": mean,
        "axes": (np.rint(axes / axis_steps[:, None]) + 128).astype(np.uint8),
        "scales": np.stack([axis_steps, center_steps, deviations]),
        "center heads": center_heads,
        "center tails": center_tails,
        "radii": radii,
        "starts": starts,
        "heads": heads,
        "tails": tails,
    }


def _fit_pca(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the AXIS_COUNT principal axes, by decreasing variance. Centres `vectors` in place."""
    mean = vectors.mean(axis=0)
    vectors -= mean
    return mean, np.ascontiguousarray(np.linalg.eigh(vectors.T @ vectors)[1].T[: -AXIS_COUNT - 1 : -1])


def _fit_k_means(points: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` cluster centres of `points`, which must be in random order."""
    centers = points[:count]
    for remaining in reversed(range(K_MEANS_ITERATIONS)):
        labels = np.concatenate([_assign_centers(points[chunk], centers) for chunk in _split_rows(len(points))])
        groups = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])
        # In high dimensions a cluster often keeps only its seed point. Replace tiny clusters by splitting the largest.
        min_size = len(points) // count // 4 if remaining else 1
        groups = sorted((group for group in groups if len(group) >= min_size), key=len, reverse=True)
        split_count = count - len(groups) if remaining else 0
        groups = [half for group in groups[:split_count] for half in np.array_split(group, 2)] + groups[split_count:]
        centers = np.array([points[group].mean(axis=0) for group in groups])
    return centers


def _assign_centers(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    scores = points @ centers.T
    scores -= np.vecdot(centers, centers) / 2
    return scores.argmax(axis=1)


def _to_nibbles(steps: np.ndarray) -> np.ndarray:
    return np.rint(steps + NIBBLE_ZERO).clip(0, 15).astype(np.uint8)


def _pack_nibbles(nibbles: np.ndarray) -> list[np.ndarray]:
    """Return packed heads and tails. A cache line holds 64 axes in its low nibbles and the next 64 in its high ones."""
    halves = nibbles.reshape(len(nibbles), -1, 2, LINE_BYTES)
    return np.split((halves[:, :, 0] | halves[:, :, 1] << 4).reshape(len(nibbles), -1), [LINE_BYTES], axis=1)


def _split_rows(count: int) -> list[slice]:
    return [slice(start, start + CHUNK_ROWS) for start in range(0, count, CHUNK_ROWS)]
