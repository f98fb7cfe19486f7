import json
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest

from indexfiles.store import DamagedIndexError, IndexLayout, PhotoIdBitmap, SegmentStore, files
from indexfiles.store.manifest import NewerFormatError

RECORD = np.dtype([("value", "<u2"), ("pair", "u1", 2)])
LAYOUT = IndexLayout(
    RECORD,
    "test",
    order=lambda records: np.argsort(records["value"], kind="stable"),
    derive=lambda records: {"doubled": records["value"] * 2},
)
ALL_PHOTOS = PhotoIdBitmap.from_ids(range(1000))


@pytest.fixture
def store(tmp_path):
    return SegmentStore(tmp_path, LAYOUT)


def commit_rows(store, rows):
    store.commit([photo for photo, _ in rows], np.array([(value, (1, 2)) for _, value in rows], RECORD))


def read_rows(snapshot, allowed=ALL_PHOTOS):
    """Return the sorted (photo id, value) pairs of the live, `allowed` rows."""
    rows = []
    for segment in snapshot.segments:
        live = (
            np.unpackbits(allowed.get_row_bitmap(segment).view(np.uint8), bitorder="little", count=len(segment.ids)) > 0
        )
        rows += zip(segment.ids[live].tolist(), segment.records["value"][live].tolist(), strict=True)
    return sorted(rows)


def test_rows_are_stored_in_the_layouts_order_with_known_bytes(store):
    commit_rows(store, [(7, 0x0302), (9, 0x0100)])

    [segment] = store.get_snapshot().segments
    content = store.get_segment_path(segment.entry.name).read_bytes()

    assert content[64:72] == bytes.fromhex("09000000 07000000")
    assert content[128:132] == bytes.fromhex("0001 0203")
    assert segment.derived["doubled"].tolist() == [0x0200, 0x0604]


def test_a_commit_replaces_every_row_of_a_photo(store):
    commit_rows(store, [(1, 10), (1, 11), (2, 20)])
    commit_rows(store, [(1, 12)])

    assert read_rows(store.get_snapshot()) == [(1, 12), (2, 20)]


def test_a_photo_without_rows_counts_as_indexed(store):
    commit_rows(store, [(1, 10)])
    store.commit(rowless=[1])
    store.commit(rowless=[2])
    store.merge_segments()

    assert read_rows(store.get_snapshot()) == []
    assert sorted(store.get_snapshot().get_photo_ids()) == [1, 2]


def test_merge_excludes_deleted_photos(store):
    commit_rows(store, [(1, 10), (2, 20)])
    commit_rows(store, [(3, 5)])
    store.commit(delete=[1])

    assert store.merge_segments()
    assert len(store.get_snapshot().segments) == len(list(store.directory.glob("*.segment"))) == 1
    assert read_rows(store.get_snapshot()) == [(2, 20), (3, 5)]


def test_changes_made_during_a_merge_survive_it(tmp_path):
    other = SegmentStore(tmp_path, LAYOUT)
    commit_rows(other, [(1, 10), (2, 20)])
    commit_rows(other, [(3, 30)])

    def commit_during_merge(records):
        commit_rows(other, [(1, 11)])
        other.commit(delete=[3])
        return LAYOUT.order(records)

    SegmentStore(tmp_path, IndexLayout(RECORD, "test", order=commit_during_merge)).merge_segments()

    assert read_rows(other.get_snapshot()) == [(1, 11), (2, 20)]


def test_merging_bounds_the_segment_count(store):
    for photo in range(200):
        commit_rows(store, [(photo, photo)])
        store.merge_segments()

    assert len(store.get_snapshot().segments) <= 6
    assert len(read_rows(store.get_snapshot())) == 200


def test_an_old_snapshot_stays_readable(store):
    commit_rows(store, [(1, 10)])
    before = store.get_snapshot()
    commit_rows(store, [(1, 11)])

    assert read_rows(before) == [(1, 10)]


def test_only_allowed_photos_have_their_rows_set(store):
    commit_rows(store, [(photo, 500 - photo) for photo in range(200)])
    allowed = PhotoIdBitmap.from_ids([3, 64, 150, 199]).copy_with(remove=[64], add=[65]) & PhotoIdBitmap.from_ids(
        range(160)
    )

    assert [photo for photo, _ in read_rows(store.get_snapshot(), allowed)] == [3, 65, 150]
    assert (len(allowed), allowed.get_newest_ids(5, before=150).tolist()) == (3, [65, 3])


def test_a_damaged_segment_is_reported_and_never_served(store):
    commit_rows(store, [(1, 10)])
    path = store.get_segment_path(store.get_snapshot().segments[0].entry.name)
    commit_rows(store, [(2, 20)])
    path.write_bytes(path.read_bytes()[:-1])

    assert read_rows(store.get_snapshot()) == [(2, 20)]
    assert "checksum" in store.get_snapshot().problems[0]
    store.drop_invalid_segments()
    assert (store.get_snapshot().problems, store.get_snapshot().get_photo_ids().tolist()) == ((), [2])


def test_segments_with_another_fingerprint_are_excluded(store):
    commit_rows(store, [(1, 10)])

    snapshot = SegmentStore(store.directory, IndexLayout(RECORD, "changed")).get_snapshot()

    assert not snapshot.segments
    assert "other settings" in snapshot.problems[0]


def test_a_damaged_manifest_stops_commits(store):
    commit_rows(store, [(1, 10)])
    (store.directory / "manifest").write_bytes(b"noise")

    with pytest.raises(DamagedIndexError, match="reindex"):
        commit_rows(store, [(2, 20)])


def test_a_newer_format_raises_instead_of_being_dropped(store):
    body = json.dumps({"format": 99}).encode()
    (store.directory / "manifest").write_bytes(files.compute_checksum(body).encode() + b"\n" + body)

    with pytest.raises(NewerFormatError, match="Upgrade"):
        store.drop_invalid_segments()


def test_a_commit_deletes_orphaned_temp_files(store):
    orphans = [store.directory / name for name in ("manifest.draft", "fetching.draft", ".a1.b2.tmp")]
    for path in orphans:
        path.touch()

    commit_rows(store, [(1, 10)])

    assert not any(path.exists() for path in orphans)


def test_a_failed_atomic_write_leaves_only_the_old_file(tmp_path):
    files.replace_file(tmp_path / "file", b"old")

    with suppress(OSError), files.open_atomically(tmp_path / "file") as file:
        file.write(b"new")
        raise OSError

    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_merge_does_not_hold_its_records_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("indexfiles.store.segment.CHUNK_ROWS", 256)
    records = np.zeros(5000, [("wide", "u1", 1000)])
    store = SegmentStore(tmp_path, IndexLayout(records.dtype, "test"))
    store.commit(np.arange(5000), records)
    store.commit(np.arange(5000, 10_000), records)

    tracemalloc.start()
    merged, peak = store.merge_segments(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert merged
    assert peak < records.nbytes / 2
