"""No route's response to a visitor reveals that the library has private photos."""

import io
import re
import zipfile

import numpy as np
import pytest
from django.urls import get_resolver
from django.utils import timezone
from PIL import Image
from skimage import data

from colorsearch.delivery.models import ClientLink
from colorsearch.library import edits
from colorsearch.library.models import Album
from tests.helpers.delivery import call_api, configure_site, create_lightbox, create_link, read_zip
from tests.helpers.images import encode_image, make_stripes

SECRET = "hushhush"
PRIVATE_IMAGE = encode_image(Image.fromarray(data.astronaut()).resize((256, 256)))
ROUTE_PARAMETER = re.compile(r"\(\?P<\w+>([^)]*)\)|<[\w:]+>")
# Each query string is also sent to routes that do not use it.
QUERIES = ["", "c=magenta&c=orange", "c=orange&rank=score", "q=hush", "q=hushhush", "album=hushhush", "ids={id}"]
PAGES = ["/lightbox?ids={id}", "/photos/{id}/thumbnail/x", "/api/v1/photos/{id}/download?size=full", "/sitemap-0.xml"]


def iter_routes(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(entry.pattern).strip("^$")
        yield from iter_routes(entry.url_patterns, route) if hasattr(entry, "url_patterns") else [route]


def build_path(route, photo_id):
    """Return `route` with each parameter replaced by its first alternative, or else by `photo_id`."""

    def get_value(parameter):
        pattern = parameter[1] or ""
        return pattern.split("|")[0] if "|" in pattern else str(photo_id)

    return ROUTE_PARAMETER.sub(get_value, route)


def normalize_response(response):
    """Return the status, main headers and body of `response` as text, without timestamps and CSRF tokens."""
    content = response.getvalue()
    if response.get("Content-Type") == "application/zip":  # A zip contains timestamps.
        images, rows = read_zip(content)
        content = repr((list(images), rows)).encode()
    headers = f"{response.get('Location')} {response.get('Content-Disposition')}"
    text = f"{response.status_code} {headers} {content.decode('latin-1')}"
    return re.sub(r'(csrfmiddlewaretoken" value|data-api-csrf-token)="\w+"', "", text)


def crawl_routes(client, photo_id, pages, read_only=False):
    """Request every route and `pages` for `photo_id`, and return the normalized responses by request."""
    responses = {}

    def record_response(key, response):
        responses[key] = normalize_response(response)

    for page in [*PAGES, *pages]:
        record_response(("GET", page, ""), client.get(page.format(id=photo_id)))
    for route in dict.fromkeys(iter_routes()):
        if read_only and route.startswith("/admin/"):
            continue
        path = build_path(route, photo_id)
        for query in QUERIES if route.startswith("/api/") and not route.endswith(("json", "codebook")) else [""]:
            record_response(("GET", route, query), client.get(f"{path}?{query.format(id=photo_id)}"))
        record_response(("upload", route), client.post(path, {"image": io.BytesIO(PRIVATE_IMAGE)}))
        record_response(("photo", route), client.post(path, {"photo": photo_id}))
        for method in () if read_only else ("PUT", "PATCH", "DELETE"):
            record_response((method, route), client.generic(method, path, "{}", "application/json"))
    return responses


def test_private_photos_change_no_response_to_a_visitor(library, client, staff_client):
    (public,) = library.add_photos(make_stripes("orange", "navy"), index="all", title="Harbour", tags=["harbour"])
    public_album = Album.objects.create(title="Summer", published=True)
    public_album.photos.add(public)
    visitor_lightbox, staff_lightbox = create_lightbox(client, [public]), create_lightbox(staff_client, [public])
    secret = create_link(staff_client, staff_lightbox, full_size=True)[1]
    pages = [f"/albums/{public_album.id}", f"/lightboxes/{visitor_lightbox}", *build_link_paths(secret, "{id}")]
    pages += [f"/api/v1/download?{query}" for query in (f"lightbox={visitor_lightbox}", f"ids={{id}},{public.id}")]
    baseline = crawl_routes(client, public.id + 1, pages)

    secret_fields = dict.fromkeys(["title", "description", "credit", "license", "filename"], SECRET) | {
        "tags": [SECRET]
    }
    withdrawn, never_public = library.add_photos(PRIVATE_IMAGE, make_stripes("magenta"), index=None, **secret_fields)
    edits.update_fields([never_public.id], published=False)
    Album.objects.create(title=SECRET).photos.add(withdrawn, never_public)
    public_album.photos.add(withdrawn, never_public)
    library.run_pending_tasks()
    for http_client, lightbox_id in {client: visitor_lightbox, staff_client: staff_lightbox}.items():
        call_api(http_client, "put", f"/lightboxes/{lightbox_id}/photos/{withdrawn.id}", note=SECRET)
    other_lightbox = create_lightbox(staff_client, [withdrawn, never_public], SECRET)
    create_link(staff_client, other_lightbox, unpublished=True)
    while_public = crawl_routes(client, withdrawn.id, pages, read_only=True)  # Also caches the photo.
    edits.update_fields([withdrawn.id], published=False)
    after_unpublishing = crawl_routes(client, withdrawn.id, pages)

    assert sum(SECRET in text for text in while_public.values()) >= 25
    assert len(after_unpublishing) > 400
    assert SECRET not in after_unpublishing["GET", "/metrics", ""]
    # Metrics count searches and segments, and a public site shows them only to staff.
    assert not [key for key, text in after_unpublishing.items() if text != baseline[key] and key[1] != "/metrics"]
    assert not [key for key, text in after_unpublishing.items() if text.startswith("5")]
    assert call_api(client, "put", f"/lightboxes/{visitor_lightbox}/photos/{never_public.id}").status_code == 404
    assert call_api(client, "post", "/lightboxes", photos=[never_public.id]).json()["photos"] == []


def build_link_paths(secret, photo_id):
    image_paths = [f"/photos/{photo_id}/{size}/x" for size in ("thumbnail", "preview")]
    endpoints = [
        f"/api/v1{path}" for path in (f"/photos/{photo_id}/offer", f"/photos/{photo_id}/download", "/download")
    ]
    return [f"/shared/{secret}", *(f"{path}?link={secret}" for path in image_paths + endpoints)]


@pytest.mark.parametrize("end_reason", ["expired", "revoked", "lightbox deleted"])
def test_expired_or_revoked_link_is_indistinguishable_from_an_unknown_link(library, client, staff_client, end_reason):
    (photo,) = library.add_photos(make_stripes("magenta"), title=SECRET, published=False)
    lightbox_id = create_lightbox(staff_client, [photo], SECRET)
    link_id, secret = create_link(staff_client, lightbox_id, unpublished=True)

    def request_link_routes(secret):
        enquiry = call_api(client, "post", "/enquiries", name="A", email="a@example.org", message="?", link=secret)
        return [*map(client.get, build_link_paths(secret, photo.id)), enquiry]

    for response in request_link_routes(secret):
        assert normalize_response(response).startswith("20") and "no-store" in response["Cache-Control"]
    assert client.get(f"/shared/{secret}")["Referrer-Policy"] == "same-origin"
    for path in (f"/photos/{photo.id}", f"/photos/{photo.id}/original"):
        assert client.get(path, {"link": secret}).status_code == 404
    assert client.get(f"/api/v1/photos/{photo.id}", {"link": secret}).json()["parameter"] == "link"

    if end_reason == "expired":
        ClientLink.objects.update(expires_at=timezone.now())
    else:
        call_api(
            staff_client, "delete", f"/links/{link_id}" if end_reason == "revoked" else f"/lightboxes/{lightbox_id}"
        )

    responses = [normalize_response(response) for response in request_link_routes(secret)]
    assert responses == [normalize_response(response) for response in request_link_routes("0" * 32)]
    assert all(text.startswith("404") and SECRET not in text for text in responses)


def test_staff_responses_are_not_cacheable_by_shared_caches(library, staff_client):
    (photo,) = library.add_photos(make_stripes("magenta"), title=SECRET, published=False)
    lightbox_id = create_lightbox(staff_client, [photo])
    paths = [
        *PAGES[:-1],
        "/photos/{id}",
        "/photos/{id}/preview/x",
        "/api/v1/download?ids={id}",
        f"/lightboxes/{lightbox_id}",
    ]
    for path in [*paths, "/photos/{id}/original", "/api/v1/photos/{id}/offer", "/api/v1/lightboxes"]:
        response = staff_client.get(path.format(id=photo.id))
        assert normalize_response(response).startswith("200") and "private" in response["Cache-Control"], path
    assert f"/photos/{photo.id}" not in staff_client.get("/sitemap-0.xml").text


@pytest.mark.parametrize("change", ["unpublished", "removed from the lightbox", "link revoked"])
def test_streaming_zip_omits_photos_withdrawn_after_it_started(library, client, staff_client, change):
    first, last = library.add_photos(make_stripes("red"), make_stripes("blue"))
    (withdrawn,) = library.add_photos(make_stripes("magenta"), title=SECRET)
    lightbox_id = create_lightbox(staff_client, [first, withdrawn, last])
    link_id, secret = create_link(staff_client, lightbox_id)
    query = {"ids": f"{first.id},{withdrawn.id},{last.id}"} if change == "unpublished" else {"link": secret}
    stream = client.get("/api/v1/download", query).streaming_content
    content = next(stream)

    if change == "unpublished":
        edits.update_fields([withdrawn.id], published=False)
    else:
        path = f"/links/{link_id}" if change == "link revoked" else f"/lightboxes/{lightbox_id}/photos/{withdrawn.id}"
        call_api(staff_client, "delete", path)
    if change == "link revoked":
        with pytest.raises(ConnectionAbortedError):
            next(stream)
        assert not zipfile.is_zipfile(io.BytesIO(content))
        return
    content += b"".join(stream)

    images, rows = read_zip(content)
    assert [int(row["id"]) for row in rows if row["file"]] == [first.id, last.id]
    assert len(images) == 2 and SECRET.encode() not in content


def test_a_hidden_photo_that_waits_for_indexing_changes_no_search_response(library, client):
    library.add_photos(PRIVATE_IMAGE, index="all")

    def search_match():
        return client.post("/api/v1/search/match", {"image": io.BytesIO(PRIVATE_IMAGE)}).json()

    expected = search_match()
    library.add_photos(make_stripes("magenta"), published=False)

    assert search_match() == expected


@pytest.mark.parametrize(
    ("site_settings", "stripe_width", "is_resolved"),
    [
        ({"watermark": "on"}, 4, False),
        ({}, 4, True),
        ({}, 1, False),
        ({"watermark": "on", "full_size": "everyone"}, 1, True),
    ],
)
def test_a_crop_resolves_no_finer_detail_than_the_caller_can_see(
    library, client, staff_client, site_settings, stripe_width, is_resolved
):
    width, height = 3200, 64
    is_white = np.arange(width) // stripe_width % 2 == 1
    (photo,) = library.add_photos(Image.fromarray(np.tile(is_white, (height, 1))).convert("RGB"))
    configure_site(staff_client, **site_settings)
    column = width // 2 + stripe_width + stripe_width // 2  # In a white stripe.

    def is_crop_white(http_client):
        form = {"photo": photo.id, "crop": f"{column / width},0,{(column + 1) / width},1"}
        swatch = http_client.post("/api/v1/search/palette", form).json()["palette"][0]
        return int(swatch["hex"][1:3], 16) > 220

    assert (is_crop_white(client), is_crop_white(staff_client)) == (is_resolved, True)
