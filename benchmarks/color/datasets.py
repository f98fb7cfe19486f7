"""Synthetic libraries, queries and FAISS indexes for the colour benchmarks. Slow results are cached on disk."""

import colorsys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from scipy.spatial import cKDTree
from skimage.color import rgb2lab

from colorsearch.experiments.evaluation.labelled_sets import list_images
from colorsearch.experiments.synthetic_palettes import synthesize_palettes
from colorsearch.search.color.engine import index
from colorsearch.search.color.engine.names import get_vocabulary
from colorsearch.search.color.engine.query import ColorQuery
from extraction.color.display_palette import build_display_palette
from extraction.color.palette import FULL_SHARE, extract_palette
from extraction.decoding import decode_image
from indexfiles.store import SegmentStore, Snapshot

CHUNK_SIZE = 10_000
COMMON_WORD_COUNT = 40
SMOOTHING_SIGMA = 12  # Of the Gaussian that smooths the histograms, in CIELAB units.


def load_real_palettes(directory: Path, cache_directory: Path) -> np.ndarray:
    path = cache_directory / f"{directory.name}.npy"
    if not path.exists():
        np.save(path, [extract_palette(decode_image(photo, 448).image) for photo in list_images(directory)])
    return np.load(path)


def iter_synthetic_palettes(originals: np.ndarray, start: int, end: int) -> Iterator[np.ndarray]:
    """Yield rows `start` to `end` of a deterministic synthetic library in chunks, as `colorsearch synthesize` does."""
    return (
        synthesize_palettes(originals, CHUNK_SIZE, seed)[0] for seed in range(start // CHUNK_SIZE, end // CHUNK_SIZE)
    )


def build_color_index(originals: np.ndarray, size: int, cache_directory: Path) -> Snapshot:
    """Return a cached colour index of `size` synthetic photos, in segments of the maximum merged size."""
    store = SegmentStore(cache_directory / f"color-{size}", index.get_layout())
    store.drop_invalid_segments()
    segment_size = store.layout.max_rows // CHUNK_SIZE * CHUNK_SIZE
    for start in range(len(store.get_snapshot().get_photo_ids()), size, segment_size):
        records = np.concatenate(
            [
                index.build_records(chunk)
                for chunk in iter_synthetic_palettes(originals, start, min(start + segment_size, size))
            ]
        )
        store.commit(np.arange(len(records)) + start + 1, records)
    return store.get_snapshot()


def generate_queries(palettes: np.ndarray, count_per_size: int, seed: int) -> list[list[str]]:
    """Return `count_per_size` queries for each of 1 to 5 colours.

    Half have random colours. Half are sampled, with uneven shares, from `palettes` of photos outside the library.
    """
    rng, display_palettes = np.random.default_rng(seed), [build_display_palette(palette) for palette in palettes]
    queries = []
    for size in range(1, 6):
        eligible = [palette for palette in display_palettes if len(palette) >= size]
        for query_index in range(count_per_size):
            if query_index % 2:
                hsv = rng.uniform((0, 0.2, 0.3), (1, 0.95, 1), (size, 3))
                rgb, shares = np.array([colorsys.hsv_to_rgb(*color) for color in hsv]) * 255, np.full(size, 1 / size)
            else:
                swatches = rng.permutation(eligible[rng.integers(len(eligible))][: size + 1])[:size]
                rgb = [list(bytes.fromhex(swatch["hex"][1:])) for swatch in swatches] + rng.normal(0, 8, (size, 3))
                shares = rng.dirichlet(np.full(size, 4))
            colors = rgb.clip(0, 255).round().astype(np.uint8)
            queries.append([f"{bytes(c).hex()}:{np.floor(s * 1e4) / 100}" for c, s in zip(colors, shares, strict=True)])
    return queries


def generate_queries_by_kind(count: int, seed: int) -> dict[str, list[ColorQuery]]:
    """Return `count` queries of each kind, of random shades or common words. The first kind is the baseline."""
    rng = np.random.default_rng(seed)

    def make_shade_queries(*suffixes: str, **options: Any) -> list[ColorQuery]:
        return [ColorQuery(c=[rng.bytes(3).hex() + suffix for suffix in suffixes], **options) for _ in range(count)]

    words = [rng.choice(get_vocabulary().words[:COMMON_WORD_COUNT], 3, replace=False).tolist() for _ in range(count)]
    return {
        "3 shades": make_shade_queries(":40", ":30", ":20"),
        "3 words": [ColorQuery(c=triple) for triple in words],
        "3 shades, backdrop ignored": make_shade_queries(":40", ":30", ":20", background="ignore"),
        "Range, place and exclusion": make_shade_queries(":1-5", ":30@top", without=["red"]),
    }


@cache
def _build_bins() -> tuple[cKDTree, np.ndarray]:
    """Return a k-d tree of Rayleigh's 88 bins (10 hues in 8 tones, and 8 greys) and their smoothing matrix."""
    hues = (0, 0.10, 0.15, 0.28, 0.49, 0.54, 0.60, 0.66, 0.76, 0.87)
    tones = ((1 / 3, 1), (2 / 3, 1), (1, 1), (1, 0.8), (1, 0.6), (1, 0.4), (0.4, 0.8), (0.4, 0.6))
    rgb = [colorsys.hsv_to_rgb(hue, *tone) for hue in hues for tone in tones] + [(n / 7,) * 3 for n in range(8)]
    lab = rgb2lab(np.rint(np.array(rgb) * 255).astype(np.uint8))
    kernel = np.exp(-((lab[:, None] - lab) ** 2).sum(2) / (2 * SMOOTHING_SIGMA**2))
    return cKDTree(lab), kernel / kernel.sum(1, keepdims=True)


def compute_histograms(rgb: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return (N, 88) histograms of `rgb` (N, colours, 3) weighted by `shares` (N, colours).

    The values are square roots, so that FAISS's L2 distance is the Hellinger distance.
    """
    tree, kernel = _build_bins()
    bins = tree.query(rgb2lab(rgb.reshape(-1, 3)))[1].reshape(shares.shape)
    return np.sqrt(np.einsum("nc,ncb->nb", shares, kernel[bins])).astype(np.float32)


def compute_query_histogram(query: ColorQuery) -> np.ndarray:
    rgb, shares = zip(*((term.color.rgb, term.share) for term in query.terms), strict=True)
    return compute_histograms(np.array([rgb], np.uint8), np.array([shares]))


def load_library_histograms(originals: np.ndarray, size: int, cache_directory: Path) -> np.ndarray:
    path = cache_directory / f"histograms-{size}.npy"
    if not path.exists():
        np.save(
            path,
            np.concatenate(
                [
                    compute_histograms(p["rgb"], p["share"] / FULL_SHARE)
                    for p in iter_synthetic_palettes(originals, 0, size)
                ]
            ),
        )
    return np.load(path)


def load_ivf_index(vectors: np.ndarray, list_count: int, cache_directory: Path) -> faiss.Index:
    path = cache_directory / f"ivf{list_count}-{len(vectors)}.faiss"
    if not path.exists():
        ivf = faiss.index_factory(vectors.shape[1], f"IVF{list_count},Flat")
        ivf.train(vectors[: 50 * list_count])
        ivf.add(vectors)
        faiss.write_index(ivf, str(path))
    return faiss.read_index(str(path))
