"""Recognition rates, confusions, rejection and calibration, computed from query results."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from colorsearch.experiments.evaluation.products.experiment import QueryResult

CONFIDENCE_BANDS = (0, 0.3, 0.5, 0.7, 0.9, 1)


def compute_image_rate(results: Sequence[QueryResult], n: int) -> float:
    """Return RR_I(n): the fraction of queries with an image of their product among the top `n` images."""
    return _compute_rate([result.true_product in result.images[:n] for result in results])


def compute_product_rate(results: Sequence[QueryResult], n: int) -> float:
    """Return RR_P(n): the fraction of queries with their product among the top `n` products."""
    return _compute_rate([result.true_product in result.products[:n] for result in results])


def is_correct(result: QueryResult) -> bool:
    return result.true_product in result.products[:1]


def compute_acceptance_rate(results: Sequence[QueryResult], threshold: float) -> float:
    """Return the fraction of `results` with a confidence of at least `threshold`, whether correct or not."""
    return _compute_rate([(result.confidence or 0) >= threshold for result in results])


def count_confusions(results: Sequence[QueryResult]) -> list[tuple[tuple[str, str], int]]:
    """Return ((true product, predicted product), count) for the wrong results, most common first."""
    wrong = [result for result in results if result.products and not is_correct(result)]
    return Counter((result.true_product, result.products[0]) for result in wrong).most_common()


def compute_calibration(results: Sequence[QueryResult]) -> list[tuple[float, float, int, float, float]]:
    """Return (low, high, result count, mean confidence, accuracy) for each non-empty confidence band."""
    confidences = np.array([result.confidence or 0 for result in results])
    correct = np.array([is_correct(result) for result in results])
    bands = np.digitize(confidences, CONFIDENCE_BANDS[1:-1])
    return [
        (low, high, int(in_band.sum()), float(confidences[in_band].mean()), float(correct[in_band].mean()))
        for band, (low, high) in enumerate(pairwise(CONFIDENCE_BANDS))
        if (in_band := bands == band).any()
    ]


def _compute_rate(flags: list[bool]) -> float:
    return sum(flags) / len(flags) if flags else float("nan")
