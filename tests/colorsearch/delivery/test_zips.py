"""Zip downloads and their credits.csv."""

import struct
from concurrent.futures import ThreadPoolExecutor

from django.core.files.storage import default_storage

from colorsearch.core import limiter
from colorsearch.library import edits
from tests.helpers.delivery import call_api, create_lightbox, make_camera_jpeg, read_zip
from tests.helpers.images import make_stripes
from tests.helpers.live_server import wait_until


def download_zip(client, photos, **parameters):
    return client.get("/api/v1/download", {"ids": ",".join(str(photo.id) for photo in photos)} | parameters)


def test_zip_has_each_visible_photo_once_in_request_order(library, client):
    first, second, hidden = library.add_photos(
        make_stripes("red"), make_stripes("blue"), make_stripes("lime"), title="Same", credit="Ana"
    )
    edits.update_fields([hidden.id], published=False)

    content = download_zip(client, [second, hidden, first, second]).getvalue()

    images, rows = read_zip(content)
    assert list(images) == [f"same-ana-{photo.id}-200x100.jpg" for photo in (second, first)]
    assert [(row["file"], row["credit_line"]) for row in rows] == [(name, "“Same” by Ana") for name in images]
    flags, length = struct.unpack_from("<H10xI", content, 6)
    assert not flags & 8 and length  # No data descriptor: streaming extractors need the size in the local header.
    assert download_zip(client, [hidden]).status_code == 404


def test_credits_escape_formulas_in_titles_and_notes(library, client):
    (photo,) = library.add_photos(
        make_stripes("red"), title='=HYPERLINK("x"), /etc', credit="@Zoë", usage_terms="No ads.\nNo TV."
    )
    lightbox_id = create_lightbox(client, [photo], name='../"Spring"\n1')
    call_api(client, "put", f"/lightboxes/{lightbox_id}/photos/{photo.id}", note="-cover")

    response = client.get(f"/api/v1/download?lightbox={lightbox_id}")

    images, (row,) = read_zip(response.getvalue())
    assert (row["title"], row["credit"], row["note"]) == ('\'=HYPERLINK("x"), /etc', "'@Zoë", "'-cover")
    assert row["usage_terms"] == "No ads.\nNo TV."
    assert list(images) == [f"hyperlink-x-etc-zoë-{photo.id}-200x100.jpg"]
    assert response["Content-Disposition"] == 'attachment; filename="spring-1.zip"'


def test_missing_original_is_reported_in_the_credits(library, staff_client):
    missing, intact = library.add_photos(make_stripes("red"), make_stripes("blue"))
    default_storage.delete(missing.file)

    images, rows = read_zip(download_zip(staff_client, [missing, intact]).getvalue())

    assert len(images) == 1
    assert [(bool(row["file"]), "cannot be read" in row["note"]) for row in rows] == [(False, True), (True, False)]


def test_invalid_request_is_rejected_before_streaming_starts(library, client):
    photos = library.add_photos(make_stripes("red"), make_camera_jpeg())
    assert download_zip(client, photos, size="full").status_code == 401
    too_many = client.get("/api/v1/download", {"ids": ",".join(map(str, range(1, 202)))})
    assert too_many.status_code == 400 and "200 photos" in too_many.json()["message"]
    assert client.get("/api/v1/download").json()["parameter"] == "ids"


def test_a_photo_that_is_unpublished_while_it_waits_for_a_slot_is_not_sent(library, client, monkeypatch):
    first, second = library.add_photos(make_stripes("red"), make_stripes("blue"), title="Barn")
    monkeypatch.setattr(limiter, "_limiter", instance := limiter.Limiter(limiter.CAPACITY, limiter.MAX_TASKS))

    with ThreadPoolExecutor(1) as pool, instance.acquire("other", limiter.CAPACITY, 0):
        future = pool.submit(download_zip(client, [first, second]).getvalue)
        wait_until(lambda: instance.queue_length)
        edits.update_fields([first.id], published=False)

    images, rows = read_zip(future.result())
    assert list(images) == [f"barn-{second.id}-200x100.jpg"]
    assert (rows[0]["title"], rows[0]["note"]) == ("", "Left out. This photo is no longer available.")
