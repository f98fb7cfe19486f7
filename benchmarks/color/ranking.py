"""Score colour ranking by nDCG, with gains computed from the photos' pixels.

python -m benchmarks.color.ranking PHOTOS SURVEY.npz --cache DIRECTORY

A shade's gain is a Gaussian of each pixel's distance from it. A word's gain comes from the xkcd survey, in the format
that benchmarks/color/train_words.py reads. The search uses the same kinds of measure, so both are biased in its favour.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.sparse import csr_array, vstack
from scipy.spatial import cKDTree
from skimage.color import rgb2lab

from benchmarks.color import datasets
from benchmarks.tables import print_table
from colorsearch.experiments.evaluation.labelled_sets import list_images
from colorsearch.search.color.engine import index
from colorsearch.search.color.engine.names import BASIC_WORDS
from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.color.engine.search import search_colors
from extraction.color.palette import FULL_SHARE
from extraction.color.space import to_ucs
from extraction.decoding import decode_image
from indexfiles.store import PhotoIdBitmap

PAGE_SIZE = 20
SHADE_SIGMA = 7.6  # In the units of `to_ucs`.
HUE_WORDS = BASIC_WORDS[:8]
RGB_GRID_SHAPE = (64, 64, 64)
CELL_COLORS = (np.indices(RGB_GRID_SHAPE).reshape(3, -1).T * 4 + 2).astype(np.uint8)
CELL_POINTS = to_ucs(CELL_COLORS)
RANK_DISCOUNTS = 1 / np.log2(np.arange(2, PAGE_SIZE + 2))

Ranker = Callable[[list[str]], list[int]]


def compute_pixel_histogram(path: Path) -> csr_array:
    """Return the fraction of the image's pixels in each cell of the RGB grid, as one sparse row."""
    pixels = np.asarray(decode_image(path, 448).image.convert("RGB").resize((96, 96), Image.Resampling.NEAREST))
    cells, counts = np.unique(
        np.ravel_multi_index(tuple(pixels.reshape(-1, 3).T >> 2), RGB_GRID_SHAPE), return_counts=True
    )
    return csr_array(((counts / counts.sum()).astype(np.float32), cells, [0, len(cells)]), (1, len(CELL_COLORS)))


def iter_shade_gains(histograms: csr_array, queries: list[list[str]]) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """Yield (measure, query, gain per photo). Balance requires every colour; Intersection lets one offset another."""
    for colors in queries:
        terms = ColorQuery(c=colors).terms
        target_shares = np.array([term.share for term in terms])
        points = to_ucs(np.array([term.color.rgb for term in terms]))
        squares = np.stack([((CELL_POINTS - point) ** 2).sum(1) for point in points], 1)
        coverage = np.minimum(histograms @ np.exp(-np.minimum(squares / (2 * SHADE_SIGMA**2), 30)) / target_shares, 1)
        yield "Balance", colors, np.prod((coverage + 1e-6) ** target_shares, 1)
        yield "Intersection", colors, coverage @ target_shares


def iter_word_gains(histograms: csr_array, survey: Path) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """Yield (measure, query, gain per photo). A pixel counts by the share of its survey names that end in the word."""
    with np.load(survey) as data:
        nearest = cKDTree(data["lab"]).query(rgb2lab(CELL_COLORS))[1]
        names, name_rates = data["names"], data["counts"] / data["counts"].sum(1, keepdims=True)
    shares = {word: histograms @ name_rates[:, np.char.endswith(names, word)].sum(1)[nearest] for word in BASIC_WORDS}
    for word, share in shares.items():
        yield "Words", [word], share
    for pair in combinations(HUE_WORDS, 2):
        yield "Pairs of words", list(pair), np.sqrt(np.prod([np.minimum(2 * shares[word], 1) for word in pair], 0))


def build_rankers(palettes: np.ndarray) -> dict[str, Ranker]:
    snapshot, all_ids = index.build_temporary_index(palettes), PhotoIdBitmap.from_ids(np.arange(len(palettes)))
    histograms = datasets.compute_histograms(palettes["rgb"], palettes["share"] / FULL_SHARE)

    def make_ranker(**options: str) -> Ranker:
        return lambda c: [
            hit.id for hit in search_colors(snapshot, ColorQuery(c=c, **options), all_ids, PAGE_SIZE).hits
        ]

    def rank_by_histogram(colors: list[str]) -> list[int]:
        return np.argsort(-histograms @ datasets.compute_query_histogram(ColorQuery(c=colors))[0])[:PAGE_SIZE].tolist()

    return {
        "Colour search": make_ranker(),
        "`rank=score`": make_ranker(rank="score"),
        "88-bin histograms": rank_by_histogram,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("survey", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    palettes = datasets.load_real_palettes(options.photos, options.cache)
    histograms = vstack([compute_pixel_histogram(path) for path in list_images(options.photos)])
    rankers = build_rankers(palettes)
    scores: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in rankers}
    cases = [
        *iter_shade_gains(histograms, datasets.generate_queries(palettes, 60, seed=1)),
        *iter_word_gains(histograms, options.survey),
    ]
    for measure, colors, gains in cases:
        ideal_dcg = np.sort(gains)[: -PAGE_SIZE - 1 : -1] @ RANK_DISCOUNTS
        for name, ranker in rankers.items():
            photo_ids = ranker(colors)
            scores[name][measure].append(gains[photo_ids] @ RANK_DISCOUNTS[: len(photo_ids)] / ideal_dcg)
    rows = ([name, *(f"{np.mean(values):.3f}" for values in measures.values())] for name, measures in scores.items())
    print_table([f"nDCG@{PAGE_SIZE}", *scores["Colour search"]], rows)


if __name__ == "__main__":
    main()
