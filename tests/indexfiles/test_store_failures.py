"""The store under power failures, full disks, random operation sequences and corrupt files."""

import errno
import json
import os
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexfiles.store import SegmentStore, files, segment
from indexfiles.store.manifest import FORMAT_VERSION, NewerFormatError
from tests.indexfiles.test_store import LAYOUT, commit_rows, read_rows

BEFORE = [(1, 10), (2, 20), (3, 30)]
OPERATIONS = {
    "commit": (lambda store: commit_rows(store, [(2, 21), (3, 31), (4, 41)]), [(1, 10), (2, 21), (3, 31), (4, 41)]),
    "delete": (lambda store: store.commit(delete=[1, 3]), [(2, 20)]),
    "merge": (lambda store: store.merge_segments(), BEFORE),
}
FORMATS_DIRECTORY = Path(__file__).parent / "formats"


def create_filled_store(directory):
    store = SegmentStore(directory, LAYOUT)
    commit_rows(store, BEFORE[:2])
    commit_rows(store, BEFORE[2:])
    return store


def hook_write_steps(patch, hook):
    """Call `hook` before each segment write, fsync, rename and unlink."""
    for owner, name in [(segment, "_append_array"), (os, "fsync"), (os, "replace"), (os, "unlink")]:
        original = getattr(owner, name)
        patch.setattr(owner, name, lambda *args, original=original, **options: hook() or original(*args, **options))


class SimulatedDisk:
    """Simulates a directory after a power failure: only fsynced content under fsynced names is certain to survive."""

    def __init__(self, directory):
        self.directory, self.open_files = directory, []
        self.names = self.list_inodes()
        self.synced = {inode: (directory / name).read_bytes() for name, inode in self.names.items()}
        self.written = dict(self.synced)

    def list_inodes(self):
        paths = [path for path in self.directory.iterdir() if path.suffix != ".lock"]
        self.open_files += (path.open("rb") for path in paths)  # So that no inode number is used twice.
        return {path.name: path.stat().st_ino for path in paths}

    def fsync(self, descriptor):
        inode, inodes = os.fstat(descriptor).st_ino, self.list_inodes()
        if inode == self.directory.stat().st_ino:
            self.names = inodes
        self.synced |= {
            file_inode: (self.directory / name).read_bytes()
            for name, file_inode in inodes.items()
            if file_inode == inode
        }

    def iter_outcomes(self):
        """Yield each state: an unsynced rename happens or not; unsynced content is lost, truncated or intact."""
        inodes = self.list_inodes()
        self.written |= {inode: (self.directory / name).read_bytes() for name, inode in inodes.items()}
        choices = [{(name, self.names.get(name)), (name, inodes.get(name))} for name in self.names | inodes]
        for names, fraction in product(product(*choices), (0, 0.5, 1)):
            truncated = {inode: content[: int(len(content) * fraction)] for inode, content in self.written.items()}
            yield frozenset((name, self.synced.get(inode, truncated[inode])) for name, inode in names if inode)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_power_failure_at_any_step_leaves_a_complete_commit(operation, tmp_path, monkeypatch):
    perform, after = OPERATIONS[operation]
    store, states_during = create_filled_store(tmp_path / "live"), set()
    disk = SimulatedDisk(store.directory)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", disk.fsync)
        hook_write_steps(patch, lambda: states_during.update(disk.iter_outcomes()))
        perform(store)
    states_after = set(disk.iter_outcomes())
    monkeypatch.setattr(os, "fsync", lambda _: None)

    assert len(states_during) >= 5
    for number, outcome in enumerate(states_during | states_after):
        reopened = SegmentStore(tmp_path / str(number), LAYOUT)
        for name, content in outcome:
            (reopened.directory / name).write_bytes(content)
        rows = read_rows(reopened.get_snapshot())
        assert not reopened.get_snapshot().problems
        assert rows in ([after] if outcome in states_after else [BEFORE, after])
        commit_rows(reopened, [(9, 90)])
        reopened.merge_segments()
        assert read_rows(reopened.get_snapshot()) == [*rows, (9, 90)]
        assert len(list(reopened.directory.glob("*.segment"))) == len(reopened.get_snapshot().valid_segments)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_full_disk_at_any_step_leaves_a_complete_commit(operation, tmp_path, monkeypatch):
    perform, after = OPERATIONS[operation]
    for failing_step in count():
        store, steps = create_filled_store(tmp_path / str(failing_step)), count()

        def fail_at_step(failing_step=failing_step, steps=steps):
            if next(steps) == failing_step:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch, suppress(OSError):
            hook_write_steps(patch, fail_at_step)
            perform(store)
        reopened = SegmentStore(store.directory, LAYOUT)
        assert not reopened.get_snapshot().problems
        assert read_rows(reopened.get_snapshot()) in (BEFORE, after)
        perform(store)
        assert read_rows(reopened.get_snapshot()) == after
        if next(steps) <= failing_step:
            break
    assert failing_step >= 4


@pytest.mark.parametrize("seed", range(3))
def test_random_operations_match_a_reference_model_with_concurrent_readers(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    random, store, finished = np.random.default_rng(seed), SegmentStore(tmp_path, LAYOUT), threading.Event()
    history = [[]]  # Each state is listed before it is committed.

    def read_snapshots():
        reader, position = SegmentStore(tmp_path, LAYOUT), 0
        while not finished.wait(0.001):
            snapshot = reader.get_snapshot()
            assert not snapshot.problems
            position = history.index(read_rows(snapshot), position)  # A complete commit, and never an earlier one.
        return position

    def run_merges():
        merger = SegmentStore(tmp_path, LAYOUT)
        while not finished.wait(0.002):
            merger.merge_segments()

    with ThreadPoolExecutor() as threads:
        futures = [threads.submit(task) for task in (read_snapshots, read_snapshots, run_merges)]
        try:
            for _ in range(80):
                rows = [tuple(row) for row in random.integers(0, [40, 999], (random.integers(6), 2)).tolist()]
                deleted = random.integers(0, 40, random.integers(4)).tolist()
                removed_ids = {*deleted, *(photo for photo, _ in rows)}
                history.append(sorted([row for row in history[-1] if row[0] not in removed_ids] + rows))
                records = np.array([(value, (1, 2)) for _, value in rows], LAYOUT.record)
                store.commit([photo for photo, _ in rows], records, delete=deleted)
                if random.random() < 0.3:
                    store.merge_segments()
                assert read_rows(store.get_snapshot()) == history[-1]
        finally:
            finished.set()
    positions = [future.result() for future in futures]
    assert any(positions)


def test_every_corrupted_byte_is_detected(tmp_path):
    store = SegmentStore(tmp_path, LAYOUT)
    commit_rows(store, BEFORE)
    for path in [tmp_path / "manifest", *tmp_path.glob("*.segment")]:
        original = path.read_bytes()
        for position in range(len(original)):
            path.write_bytes(original[:position] + bytes([original[position] ^ 1]) + original[position + 1 :])
            snapshot = SegmentStore(tmp_path, LAYOUT).get_snapshot()
            assert snapshot.problems
            assert not snapshot.segments
        path.write_bytes(original)


ANY_JSON = st.recursive(
    st.none()
    | st.integers(-2, 300)
    | st.integers()
    | st.floats()
    | st.text(max_size=4)
    | st.sampled_from(["<u8", "O"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


def iter_locations(value):
    """Yield (container, key) for every nested element of the JSON `value`."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from iter_locations(value[key])


@settings(max_examples=150)
@given(st.data())
def test_a_malformed_manifest_with_a_valid_checksum_does_not_crash(data):
    with tempfile.TemporaryDirectory() as temporary:
        directory = shutil.copytree(FORMATS_DIRECTORY / "1", Path(temporary, "index"))
        fields = json.loads((directory / "manifest").read_bytes().partition(b"\n")[2])
        parent, key = data.draw(
            st.sampled_from(range(len(locations := list(iter_locations(fields))))).map(locations.__getitem__)
        )
        if data.draw(st.booleans()):
            del parent[key]
        else:
            parent[key] = data.draw(ANY_JSON)
        body = json.dumps(fields).encode()
        (directory / "manifest").write_bytes(files.compute_checksum(body).encode() + b"\n" + body)

        with suppress(NewerFormatError):
            snapshot = SegmentStore(directory, LAYOUT).get_snapshot()
            for opened in snapshot.segments:  # Kernels do not check bounds, so every column must have every row.
                assert {len(column) for column in opened.records.values()} == {len(opened.ids)}
            assert len(read_rows(snapshot)) <= 4
            assert len(snapshot.get_photo_ids()) <= 5


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_stored_format_opens_and_accepts_commits(version, tmp_path):
    store = SegmentStore(shutil.copytree(FORMATS_DIRECTORY / str(version), tmp_path / "index"), LAYOUT)

    assert read_rows(store.get_snapshot()) == [(1, 10), (2, 21), (3, 30)]
    commit_rows(store, [(4, 40)])
    assert store.merge_segments()
    assert sorted(store.get_snapshot().get_photo_ids()) == [1, 2, 3, 4]
