"""An album that was created for a directory follows that directory."""

import shutil

import pytest

from colorsearch.imports.readers import batch_writer
from colorsearch.library.models import Album
from tests.helpers.admin import make_jpeg, upload_files
from tests.helpers.imports import write_files


@pytest.fixture
def root(ingest, tmp_path):
    files = {
        "Coast/a.jpg": make_jpeg(1),
        "Coast/b.jpg": make_jpeg(2),
        "Hills/c.jpg": make_jpeg(3),
        "Hills/d.jpg": make_jpeg(4),
    }
    ingest(write_files(tmp_path / "photos", files), albums=True)
    return tmp_path / "photos"


def list_albums():
    """Return each album's title, `published` value and file stems, ordered by ID."""
    return [
        (album.title, album.published, "".join(sorted(photo.filename[0] for photo in album.photos.all())))
        for album in Album.objects.order_by("id")
    ]


HILLS_ALBUM = ("Hills", True, "cd")


def test_an_album_follows_its_directory_when_the_old_name_is_reused(ingest, root):
    (root / "Coast").rename(root / "June")
    (root / "Coast").mkdir()

    ingest(root, albums=True)

    assert list_albums() == [("June", True, "ab"), HILLS_ALBUM]


@pytest.mark.parametrize("state", ["published", "hidden", "deleted"])
@pytest.mark.parametrize(
    ("old_path", "new_path", "new_root", "expected_title"),
    [
        ("photos/Coast", "photos/Sea", "photos", "Sea"),
        ("photos/Coast", "photos/2024/Coast", "photos", "2024 / Coast"),
        ("photos", "archive", "archive", "Coast"),
    ],
)
def test_an_album_follows_its_directory(ingest, root, tmp_path, state, old_path, new_path, new_root, expected_title):
    albums = Album.objects.filter(title="Coast")
    albums.delete() if state == "deleted" else albums.update(published=state == "published")

    shutil.move(tmp_path / old_path, tmp_path / new_path)
    ingest(tmp_path / new_root, albums=True)

    expected = [] if state == "deleted" else [(expected_title, state == "published", "ab")]
    assert list_albums() == [*expected, HILLS_ALBUM]


def test_a_rename_keeps_staff_edits_when_a_new_photo_is_read_first(ingest, root, monkeypatch):
    monkeypatch.setattr(batch_writer, "BATCH_SIZE", 1)
    Album.objects.filter(title="Coast").update(title="For Acme", published=False)
    album = Album.objects.get(title="For Acme")
    album.photos.remove(album.photos.get(filename="b.jpg"))

    write_files((root / "Coast").rename(root / "Sea"), {"0.jpg": make_jpeg(5)})
    ingest(root, albums=True)

    assert list_albums() == [("For Acme", False, "0a"), HILLS_ALBUM]


def test_albums_follow_directories_that_swap_names(ingest, root):
    Album.objects.filter(title="Coast").update(published=False)
    for old_name, new_name in (("Coast", "temp"), ("Hills", "Coast"), ("temp", "Hills")):
        (root / old_name).rename(root / new_name)

    ingest(root, albums=True)

    assert list_albums() == [("Coast", False, "ab"), HILLS_ALBUM]


def test_a_copy_gets_its_own_album_which_is_hidden_if_the_source_is(ingest, root, staff_client):
    Album.objects.filter(title="Coast").update(published=False)
    shutil.copytree(root / "Coast", root / "Copy")

    ingest(root, albums=True)
    upload_files(staff_client, {"Best/c.jpg": make_jpeg(3)}, albums=True)

    assert list_albums() == [("Coast", False, "ab"), HILLS_ALBUM, ("Copy", False, "ab"), ("Best", True, "c")]
