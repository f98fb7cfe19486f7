"""Two machines' copies of one index. Publishing is the same on both databases, so this uses the test database."""

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from colorsearch.indexing.shared_store import SharedStore
from colorsearch.library.models import PublishedIndex
from colorsearch.library.storage import originals
from colorsearch.library.storage.originals import StorageError
from indexfiles.store import SegmentStore
from tests.indexfiles.test_store import LAYOUT, commit_rows, read_rows


@pytest.fixture
def replicas(library, tmp_path):
    return [SharedStore(tmp_path / name / "test", LAYOUT) for name in ("first", "second")]


def list_published_files():
    return sorted(originals.iter_file_names("indexes/test"))


def test_commits_and_merges_reach_the_other_replica_and_leave_no_orphaned_files(replicas):
    first, second = replicas
    commit_rows(first, [(1, 10), (2, 20)])
    commit_rows(second, [(2, 21), (3, 30)])
    with first.get_segment_path(first.get_snapshot().segments[0].entry.name).open("rb") as content:
        default_storage.save("indexes/test/left-by-a-crash.segment", content)

    assert first.merge_segments()

    assert read_rows(second.get_snapshot()) == [(1, 10), (2, 21), (3, 30)]
    assert len(list_published_files()) == len(list(second.directory.glob("*.segment"))) == 1


def test_writer_that_lost_its_lock_cannot_overwrite_another_commit(replicas):
    first, second = replicas
    commit_rows(first, [(1, 10)])

    with first.lock_for_writing():
        commit_rows(second, [(2, 20)])  # The lock is reentrant, which simulates losing it.
        with pytest.raises(OSError, match="Another machine"):
            commit_rows(first, [(3, 30)])

    assert read_rows(first.get_snapshot()) == [(1, 10), (2, 20)]


def test_storage_outage_is_not_treated_as_corruption(replicas, monkeypatch):
    first, second = replicas
    commit_rows(first, [(1, 10)])
    second.get_snapshot()
    commit_rows(first, [(2, 20)])

    def raise_storage_error(*_):
        raise StorageError("down")

    with monkeypatch.context() as patch:
        patch.setattr(originals.AtomicFileSystemStorage, "_open", raise_storage_error)
        with pytest.raises(StorageError):
            second.drop_invalid_segments()
        second.sync_in_background = True
        assert read_rows(second.get_snapshot()) == [(1, 10)]

    assert read_rows(first.get_snapshot()) == [(1, 10), (2, 20)]


def test_corrupt_stored_segment_is_never_searched(replicas):
    first, second = replicas
    commit_rows(first, [(1, 10)])
    default_storage.save(list_published_files()[0], ContentFile(b"damage"))

    assert (read_rows(second.get_snapshot()), len(second.get_snapshot().problems)) == ([], 1)
    first.repair_published()
    second.sync_local_copy()
    assert read_rows(second.get_snapshot()) == [(1, 10)]


def test_corrupt_published_manifest_can_be_replaced(replicas):
    commit_rows(replicas[0], [(1, 10)])
    PublishedIndex.objects.update(manifest=b"damage")

    replicas[1].drop_invalid_segments()
    commit_rows(replicas[1], [(2, 20)])

    assert read_rows(replicas[0].get_snapshot()) == [(2, 20)]


def test_index_built_before_the_storage_was_shared_is_published(replicas):
    commit_rows(SegmentStore(replicas[0].directory, LAYOUT), [(1, 10)])

    commit_rows(replicas[0], [(2, 20)])

    assert read_rows(replicas[1].get_snapshot()) == [(1, 10), (2, 20)]
