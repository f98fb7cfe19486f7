"""The bit-sliced scan, compared with a slow reference implementation."""

import struct

import mmh3
import numpy as np
import pytest
from bitarray import bitarray

from colorsearch.search.color.engine.index import build_records, get_layout
from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.color.engine.search import compute_matches, search_colors
from colorsearch.search.color.engine.similarity import get_lookup_tables
from extraction.color.codebook import get_codebook
from extraction.color.palette import extract_palette
from indexfiles.color.keys import compute_key_bits
from indexfiles.store import PhotoIdBitmap, SegmentStore
from tests.helpers.images import make_random_palettes, make_stripes

BAND_STARTS = (0.015, 0.04, 0.1, 0.25)


def has_key(bloom, anchor, band):
    bits = bitarray(endian="little")
    bits.frombytes(bloom.tobytes())
    words = struct.unpack_from("<6H", mmh3.hash_bytes(struct.pack("<HB", anchor, band)))
    return all(bits[word % 1024] for word in words)


def get_nearest_anchors(rgb):
    return get_lookup_tables().nearest_anchors[get_codebook().encode_colors(np.array(rgb))].tolist()


def compute_reference_score(bloom, query):
    total = 0
    for color, share, *_ in query.terms:
        requested_band = sum(share >= start for start in BAND_STARTS)
        anchors = [color.word_index] * 3 if color.is_word else get_nearest_anchors(color.rgb)
        keys = [(a, anchor, band) for a, anchor in enumerate(anchors) for band in range(5)]
        total += max(
            ((a + 1) * 2 ** min(b, requested_band) for a, anchor, b in keys if has_key(bloom, anchor, b)), default=0
        )
    return total


@pytest.fixture(scope="module")
def snapshot_and_records(tmp_path_factory):
    records = build_records(make_random_palettes(700))
    store = SegmentStore(tmp_path_factory.mktemp("index"), get_layout())
    store.commit(np.arange(600), records[:600])
    store.commit(np.arange(600, 700), records[600:])
    return store.get_snapshot(), records


@pytest.mark.parametrize("colors", [["008080"], ["navy:60", "d2b48c:8"], ["f00:3", "gray:30", "white:15", "olive:52"]])
def test_scan_scores_and_order_match_the_reference(snapshot_and_records, colors):
    snapshot, records = snapshot_and_records
    query, allowed = ColorQuery(c=colors, rank="score"), [photo for photo in range(700) if photo % 3]
    matches = compute_matches(snapshot, query, PhotoIdBitmap.from_ids(allowed))
    scored = [
        (compute_reference_score(records["bloom"][photo], query), match)
        for photo, match in zip(matches.ids, matches.match, strict=True)
        if match
    ]
    expected = sorted(((score, match) for score, match in scored if score), reverse=True)

    hits = search_colors(snapshot, query, PhotoIdBitmap.from_ids(allowed), 60).hits

    assert [(hit.score, hit.match) for hit in hits] == expected[:60]


def test_a_solid_color_gets_the_maximum_score():
    (record,) = build_records(extract_palette(make_stripes("teal"))[None])
    assert record["bloom"].nbytes == 128
    assert compute_reference_score(record["bloom"], ColorQuery(c=["teal"])) == (2 + 1) * 2**4


def test_a_one_percent_accent_keeps_its_key():
    busy = [(f"hsl({hue}, 25%, {25 + hue % 50}%)", 0.99 / 14) for hue in range(100, 352, 18)]
    (record,) = build_records(extract_palette(make_stripes(("yellow", 0.01), *busy))[None])
    assert has_key(record["bloom"], get_nearest_anchors((255, 255, 0))[-1], 0)


def test_a_key_has_the_same_bits_on_every_machine():
    assert compute_key_bits(301)[300, 2].tolist() == [48, 607, 307, 176, 304, 81]
