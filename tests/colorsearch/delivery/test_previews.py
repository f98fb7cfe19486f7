"""How previews are cached, on disk and in browsers."""

from django.core.files.storage import default_storage

from colorsearch.library import catalog
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import iter_file_names
from tests.helpers.delivery import configure_site, read_body, read_image
from tests.helpers.images import make_stripes


def test_a_browser_revalidates_a_preview_and_gets_the_current_watermark(library, client, staff_client):
    (photo,) = library.add_photos(make_stripes("grey", size=(900, 600)))
    path = f"/photos/{photo.id}/preview/x"
    responses = [client.get(path)]

    for name in ("Harbour Pictures", "Hill Pictures"):
        headers = {"If-None-Match": responses[-1]["ETag"]}
        assert client.get(path, headers=headers).status_code == 304
        configure_site(staff_client, watermark="on", name=name)
        responses.append(client.get(path, headers=headers))

    assert {response["Cache-Control"] for response in responses} == {"private, no-cache"}
    assert len({read_image(response).tobytes() for response in responses}) == 3
    assert all(int(response["Content-Length"]) == len(read_body(response)) for response in responses)


def test_a_watermarked_preview_is_rendered_once_and_deleted_with_its_photo(library, client, staff_client):
    (photo,) = library.add_photos(make_stripes("grey", size=(900, 600)))
    configure_site(staff_client, watermark="on")
    path = f"/photos/{photo.id}/preview/x"
    expected = read_body(client.get(path))

    default_storage.delete(photo.file)
    default_storage.delete(renditions.get_storage_name(photo.rendition, "preview"))
    assert read_body(client.get(path)) == expected

    catalog.delete_photos([photo.id])
    library.run_pending_tasks()
    assert list(iter_file_names("renditions")) == []


def test_a_preview_is_not_kept_if_its_photo_was_deleted_during_the_rendering(library):
    (photo,) = library.add_photos(make_stripes("grey"))
    content = renditions.render_rendition(photo, "preview")
    catalog.delete_photos([photo.id])
    library.run_pending_tasks()

    renditions.store_rendition(photo, "preview", content)

    assert list(iter_file_names("renditions")) == []
