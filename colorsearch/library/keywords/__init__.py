"""Keyword search over photo metadata, using the database's full-text index.

Text is tokenized in Python, so both databases find the same photos, and no text is ever parsed as query syntax.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from django.db import connection
from django.db.models import QuerySet

from colorsearch.library.fields import FIELDS
from colorsearch.library.keywords import tags
from colorsearch.library.keywords.words import expand_file_name, normalize_text, tokenize_text
from colorsearch.library.models import Photo
from indexfiles.lookup import compute_allowed_mask
from indexfiles.store import PhotoIdBitmap

_INSERT = {
    "sqlite": "INSERT INTO library_text (rowid, words) VALUES (%s, %s)",
    "postgresql": "INSERT INTO library_text (rowid, words) VALUES (%s, %s::tsvector)",
}
_SELECT = {
    "sqlite": "SELECT group_concat(rowid) FROM library_text WHERE words MATCH %s",
    "postgresql": "SELECT string_agg(rowid::text, ',') FROM library_text WHERE words @@ %s::tsquery",
}
_TERM = re.compile(r'-?["“„][^"“”]*["“”]|[^\s,;]+')
NAME_FIELDS = ("title", "credit")  # Like the file name, these can identify a photo.
# Long texts come last, so that truncation affects only them.
TEXT_FIELDS = sorted(
    (name for name, use in FIELDS.items() if use.searched and name not in NAME_FIELDS),
    key=lambda name: FIELDS[name].multiline,
)
NAME_BOUNDARY, TEXT_BOUNDARY = "§", "¦"  # Tokens around names and after other texts. No phrase crosses them.
MAX_DOCUMENT_LENGTH = 200_000  # Characters per photo; PostgreSQL rejects a vector over 1 MB.
MAX_RANKED_WORDS = 20
STOPWORDS = {"a", "an", "the", "and", "or", "of", "on", "in", "at", "by", "to", "for", "from", "with", "is", "are", "s"}


class KeywordMatches(NamedTuple):
    ids: np.ndarray
    shares: np.ndarray  # The fraction of the query's words that each photo has, weighted by their rarity.
    exact: np.ndarray  # Whether the query equals the photo's title, credit, file name or file number.


def parse_phrases(query: str) -> list[str]:
    """Return the words and double-quoted phrases of `query`, all of which must match. A leading - negates one."""
    terms = ((term.startswith("-"), normalize_text(term)) for term in _TERM.findall(query))
    return sorted({f"-{words.replace(' ', '-')}" if negated else words for negated, words in terms if words})


def search_phrase(phrase: str, candidate_ids: np.ndarray | None) -> np.ndarray:
    """Return the IDs, of any visibility, that satisfy `phrase`. IDs outside `candidate_ids` may be omitted."""
    ids = _query_index(tokenize_text(phrase), candidate_ids)
    if not phrase.startswith("-"):
        return ids
    all_ids = np.arange(1, Photo.objects.get_max_id() + 1) if candidate_ids is None else candidate_ids
    return all_ids[np.isin(all_ids, ids, invert=True)]


def score_matches(text: str, corpus: PhotoIdBitmap) -> KeywordMatches:
    """Return the photos of `corpus` that have a word of `text`, by ID. Only `corpus` counts for a word's rarity."""
    words = list(dict.fromkeys(normalize_text(text).split()))
    ranked_words = [word for word in words if word not in STOPWORDS] or words
    postings = [_query_index(tokenize_text(word)) for word in ranked_words[:MAX_RANKED_WORDS]] or [_query_index([])]
    postings = [ids[compute_allowed_mask(corpus, ids)] for ids in postings]
    counts = np.array([len(ids) for ids in postings])
    rarity = np.log(2 + len(corpus) / (1 + counts))
    ids, indices = np.unique(np.concatenate(postings), return_inverse=True)
    shares = np.bincount(indices, np.repeat(rarity / rarity.sum(), counts), len(ids)).round(6)
    exact_ids = _query_index([NAME_BOUNDARY, *tokenize_text(text), NAME_BOUNDARY] if len(ids) else [])
    return KeywordMatches(ids, shares, np.isin(ids, exact_ids))


def reindex_photos(ids: Sequence[int]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM library_text WHERE rowid IN ({', '.join(['%s'] * len(ids))})", ids)
        index_photos(Photo.objects.filter(id__in=ids), TEXT_FIELDS)
    tags.refresh_counts(ids)


def index_photos(photos: QuerySet, fields: Sequence[str]) -> None:
    """Add `photos`, which must not be indexed yet, with their name fields and the text `fields`."""
    values = photos.values("id", "filename", *NAME_FIELDS, *fields)
    rows = [(photo["id"], _build_document(photo, fields)) for photo in values]
    with connection.cursor() as cursor:
        cursor.executemany(_INSERT[connection.vendor], rows)


def _build_document(photo: dict, fields: Sequence[str]) -> str:
    names = [*expand_file_name(photo["filename"]), *(photo[name] for name in NAME_FIELDS)]
    texts = [text for name in fields for text in (photo[name] if isinstance(photo[name], list) else [photo[name]])]
    all_tokens = [NAME_BOUNDARY]
    for boundary, group in ((NAME_BOUNDARY, names), (TEXT_BOUNDARY, texts)):
        all_tokens += (token for text in group if text for token in (*tokenize_text(text), boundary))
    words = " ".join(all_tokens)[:MAX_DOCUMENT_LENGTH]
    if connection.vendor == "sqlite":
        return words
    return " ".join(f"'{token}':{position}" for position, token in enumerate(words.split(), 1))


def _query_index(phrase: list[str], candidate_ids: np.ndarray | None = None) -> np.ndarray:
    if not phrase:
        return np.zeros(0, np.int64)
    statement = _SELECT[connection.vendor]
    query = f'"{" ".join(phrase)}"' if connection.vendor == "sqlite" else " <-> ".join(map("'{}'".format, phrase))
    if candidate_ids is not None:
        statement += f" AND rowid BETWEEN {candidate_ids.min():d} AND {candidate_ids.max():d}"
    with connection.cursor() as cursor:
        cursor.execute(statement, [query])
        return np.fromstring(cursor.fetchone()[0] or "", np.int64, sep=",")
