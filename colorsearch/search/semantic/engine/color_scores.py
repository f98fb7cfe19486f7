"""Colour scores for a semantic query.

A colour with a share or a region applies to the frame, as in any colour search. One with neither is the subject's.
"""

from typing import NamedTuple

import numpy as np

from colorsearch.search.color.engine.query import ColorQuery, parse_term
from colorsearch.search.color.engine.search import ColorMatches, compute_matches
from colorsearch.search.semantic.engine.constants import FRAME_WEIGHT, MIN_STRENGTH, MIN_SUBJECT_SHARE
from indexfiles.store import PhotoIdBitmap, Snapshot


class ColorScores(NamedTuple):
    """Arrays with an entry for each photo that has no excluded colour, sorted by id."""

    ids: np.ndarray
    scores: np.ndarray
    shares: np.ndarray
    log_strength: np.ndarray  # 0 at best.
    has_frame_colors: np.ndarray
    has_subject_colors: np.ndarray


def get_subject_colors(query: ColorQuery) -> list[str]:
    """Return the names of the colours in `query` that apply to the subject."""
    return [parse_term(text).color.name for text in query.c if _is_subject_color(text)]


def score_colors(
    snapshot: Snapshot, query: ColorQuery, ids: np.ndarray, palette: np.ndarray | None = None
) -> ColorScores:
    """Score the ascending `ids`. `palette` has the clusters of the image that the colours were taken from, if any."""
    if not query.c and not query.without:
        zeros, all_true = np.zeros(len(ids)), np.ones(len(ids), bool)
        return ColorScores(ids, zeros.astype(int), np.zeros((len(ids), 0)), zeros, all_true, all_true)
    candidates = PhotoIdBitmap.from_ids(ids)
    matches = compute_matches(snapshot, query, candidates, palette)
    matches = _select_matches(matches, np.sort(matches.ids))

    def match_terms(colors: list[str], **options: str) -> ColorMatches:
        subquery = ColorQuery(c=colors, **query.model_dump(include={"tolerance", "favor", "background"}) | options)
        return _select_matches(compute_matches(snapshot, subquery, candidates), matches.ids)

    subject_terms = [text for text in query.c if _is_subject_color(text)]
    frame_terms = [text for text in query.c if text not in subject_terms]
    log_strength = np.zeros(len(matches.ids))
    has_frame_colors = has_subject_colors = np.ones(len(matches.ids), bool)
    if frame_terms:
        frame = match_terms(frame_terms) if subject_terms else matches
        log_strength += FRAME_WEIGHT * np.log(frame.strength.clip(MIN_STRENGTH))
        has_frame_colors = ~frame.partial
    if subject_terms:
        favor = "abundance" if query.favor == "balanced" else query.favor
        subject = match_terms(subject_terms, background="ignore", favor=favor)
        log_strength += np.log(subject.strength.clip(MIN_STRENGTH))
        has_subject_colors = subject.shares.min(axis=1) >= MIN_SUBJECT_SHARE
    return ColorScores(matches.ids, matches.scores, matches.shares, log_strength, has_frame_colors, has_subject_colors)


def _is_subject_color(text: str) -> bool:
    term = parse_term(text)
    return term.share is None and term.region is None


def _select_matches(matches: ColorMatches, ids: np.ndarray) -> ColorMatches:
    order = np.argsort(matches.ids)
    rows = order[np.searchsorted(matches.ids, ids, sorter=order)]
    return ColorMatches(*(column[rows] for column in matches))
