"""Matching accuracy against features per photo, for each keypoint selection policy ("Regions in Retrievals")."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from colorsearch.experiments.evaluation.labelled_sets import LabelledSet
from colorsearch.experiments.evaluation.matching import RetrievalScores, run_query, score_outcomes
from colorsearch.experiments.evaluation.tables import format_markdown_table
from colorsearch.search.match.engine.index import build_temporary_index
from colorsearch.search.match.engine.keypoint_policies import make_selector
from extraction.decoding import UnreadableImageError, decode_image
from extraction.local.codebook import FeatureCodebook
from extraction.local.codes import encode_features
from extraction.local.features import (
    QUERY_KEYPOINT_BUDGET,
    QUERY_SIDE_PIXELS,
    LocalFeatures,
    extract_local_features,
    to_grayscale,
)
from extraction.local.keypoints import make_strongest_selector

ALL_KEYPOINTS = "100%"


@dataclass(frozen=True)
class CurvePoint:
    """One measurement. `amount` is a keypoint count such as "500", or a percentage per photo such as "50%"."""

    policy: str
    amount: str
    feature_count: float  # Mean number indexed per photo.
    scores: RetrievalScores


@dataclass(frozen=True)
class _RankedCodes:
    """The CODE records of all of a photo's keypoints, and each policy's ranking of them."""

    codes: np.ndarray
    orders: dict[str, np.ndarray]

    def select_codes(self, policy: str, amount: str) -> np.ndarray:
        count = round(len(self.codes) * int(amount[:-1]) / 100) if amount.endswith("%") else int(amount)
        return self.codes[self.orders[policy][:count]]


def parse_amounts(text: str) -> list[str]:
    """Parse `text` such as "50%,500" into distinct amounts, omitting "100%". Raise ValueError if one is invalid."""
    amounts = [amount.strip() for amount in text.split(",")]
    for amount in amounts:
        if not re.fullmatch(r"[1-9][0-9]?%|100%|[1-9][0-9]{0,5}", amount):
            raise ValueError(f"{amount!r} is neither a number of keypoints, such as 500, nor a share from 1% to 100%.")
    return [amount for amount in dict.fromkeys(amounts) if amount != ALL_KEYPOINTS]


def measure_policies(
    dataset: LabelledSet, method: str, codebook: FeatureCodebook, policies: Sequence[str], amounts: Sequence[str]
) -> Iterator[CurvePoint]:
    """Yield the point for all keypoints, which is the same for every policy, then one per amount and policy.

    Only the index is reduced: queries use their strongest keypoints, as in a real search.
    """
    query_paths = {query.path for query in dataset.queries}
    photos, query_features = [], {}
    for path in dataset.reference_paths:
        features, orders = _extract_and_rank(path, method, policies)
        photos.append(_RankedCodes(encode_features(features, codebook), orders))
        if path in query_paths:
            query_features[path] = _truncate_to_budget(features)
    query_features |= {
        path: _truncate_to_budget(_extract_and_rank(path, method, [])[0]) for path in query_paths - set(query_features)
    }

    def measure_point(policy: str, amount: str) -> CurvePoint:
        codes = [photo.select_codes(policy, amount) for photo in photos]
        snapshot = build_temporary_index(codes, codebook)
        outcomes = [run_query(snapshot, codebook, query, query_features[query.path]) for query in dataset.queries]
        return CurvePoint(
            policy, amount, float(np.mean([len(rows) for rows in codes])), score_outcomes(dataset.queries, outcomes)
        )

    yield measure_point(policies[0], ALL_KEYPOINTS)
    for amount in amounts:
        for policy in policies:
            yield measure_point(policy, amount)


def format_table(points: Sequence[CurvePoint]) -> str:
    """Return a Markdown table of mAP and rank-1 rate by amount and policy. `points[0]` is for all keypoints."""
    policies = list(dict.fromkeys(point.policy for point in points))
    rows = []
    for amount in dict.fromkeys(point.amount for point in points):
        row = (
            [points[0]] * len(policies)
            if amount == ALL_KEYPOINTS
            else [point for point in points if point.amount == amount]
        )
        cells = [f"{point.scores.ranking_ap:.3f} ({point.scores.rank1:.0%})" for point in row]
        rows.append([amount, f"{row[0].feature_count:,.0f}", *cells])
    return format_markdown_table(["Kept", "Features a photo", *policies], rows)


def plot_curves(curves: dict[str, list[CurvePoint]], path: Path) -> None:
    """Save a figure to `path` with one panel for each entry of `curves`. Needs matplotlib."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5 * len(curves), 3.6), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for panel, (title, (baseline, *points)) in zip(panels, curves.items(), strict=True):
        for policy in dict.fromkeys(point.policy for point in [baseline, *points]):
            line = [baseline, *(point for point in points if point.policy == policy)]
            pairs = sorted((point.feature_count, point.scores.ranking_ap) for point in line)
            panel.plot(*zip(*pairs, strict=True), marker="o", markersize=4, label=policy)
        panel.set(title=title, xlabel="Indexed features a photo", xlim=(0, None))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("mAP")
    panels[0].legend()
    figure.savefig(path)


def _extract_and_rank(path: Path, method: str, policies: Sequence[str]) -> tuple[LocalFeatures, dict[str, np.ndarray]]:
    """Return all features of the image at `path`, strongest first, and each policy's ranking of them."""
    try:
        image = decode_image(path, QUERY_SIDE_PIXELS).image
    except UnreadableImageError as error:
        raise UnreadableImageError(f"{path}: {error}") from error
    features = extract_local_features(to_grayscale(image), method, make_strongest_selector(sys.maxsize))
    return features, {
        name: make_selector(name, sys.maxsize, image)(features.keypoints).astype("u4") for name in policies
    }


def _truncate_to_budget(features: LocalFeatures) -> LocalFeatures:
    return LocalFeatures(
        features.keypoints[:QUERY_KEYPOINT_BUDGET],
        features.descriptors[:QUERY_KEYPOINT_BUDGET].copy(),
        features.width,
        features.height,
    )
