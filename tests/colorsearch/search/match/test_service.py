"""The "Same object" search through the API, by image and by compact query."""

import base64
import io

import numpy as np
import pytest
import skimage.data
from django.test import override_settings
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from colorsearch.core.errors import QueryError
from colorsearch.library import catalog
from colorsearch.search.match.engine import compact
from colorsearch.search.match.engine.index import build_temporary_index
from colorsearch.search.match.engine.query import UnusableQueryError
from colorsearch.search.match.engine.search import search_matches
from colorsearch.search.match.service import MatchResponse
from extraction.local.codebook import load_default_codebook
from extraction.local.codes import encode_features
from extraction.local.features import extract_local_features, to_grayscale
from extraction.local.keypoints import make_strongest_selector
from indexfiles.store import PhotoIdBitmap
from tests.helpers.images import encode_image
from tests.helpers.textured_images import SAMPLE_NAMES, load_sample_image, make_noise_image, make_perspective_view


def search_match(client, image=None, query="", **form):
    if image:
        form["image"] = io.BytesIO(image if isinstance(image, bytes) else encode_image(image, "JPEG"))
    response = client.post(f"/api/v1/search/match?{query}", form)
    assert response.status_code == 200, response.content
    return MatchResponse.model_validate_json(response.content)


def post_compact_query(client, content, query=""):
    return client.post(f"/api/v1/search/match/compact?{query}", content, content_type="application/octet-stream")


def make_compact_query(image, method="surf"):
    return compact.pack_compact_query(
        extract_local_features(to_grayscale(image), method, make_strongest_selector(300)),
        load_default_codebook(method),
    )


def get_result_ids(response):
    return [result.id for result in response.results]


@pytest.fixture
def photos(library):
    return dict(
        zip(SAMPLE_NAMES[:3], library.add_photos(*map(load_sample_image, SAMPLE_NAMES[:3]), index="all"), strict=True)
    )


@pytest.mark.parametrize("method", ["surf", "rootsift"])
def test_snapshot_finds_its_photo_and_is_outlined_in_it(library, client, method):
    with override_settings(FEATURES=method):
        _, coffee = library.add_photos(
            load_sample_image("astronaut"), load_sample_image("coffee").resize((1800, 1200)), index="all"
        )
        view, corners = make_perspective_view(load_sample_image("coffee"))

        (result,) = search_match(client, view).results

    assert (result.id, result.mirrored) == (coffee.id, False)
    assert result.inliers > 40
    assert np.array(result.outline) == pytest.approx(corners * 3, abs=20)
    assert len(result.points) == 40


def test_small_crops_of_a_large_photo_are_found(library, client):
    large = Image.fromarray(skimage.data.hubble_deep_field())
    photo, _ = library.add_photos(large, load_sample_image("coffee"), index="all")

    for left, top in [(0, 0), (430, 380), (850, 100), (200, 740)]:
        (result,) = search_match(client, large.crop((left, top, left + 150, top + 130))).results
        assert result.id == photo.id
        assert result.outline[0] == pytest.approx((left, top), abs=5)


def test_query_image_in_a_format_that_browsers_lack_is_returned_as_jpeg(client, photos):
    assert search_match(client, load_sample_image("coffee")).query_url is None

    url = search_match(client, encode_image(load_sample_image("coffee"), "TIFF"), crop="0,0,0.5,1").query_url

    assert Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/jpeg;base64,")))).size == (300, 400)


def test_mirrored_copy_is_found_with_its_points_paired(client, photos):
    (result,) = search_match(client, ImageOps.mirror(load_sample_image("coffee"))).results

    query_x, query_y, photo_x, photo_y = np.array(result.points).T
    assert (result.id, result.mirrored) == (photos["coffee"].id, True)
    assert np.array(result.outline) == pytest.approx(np.array([(600, 0), (0, 0), (0, 400), (600, 400)]), abs=4)
    assert (1 - query_x, query_y) == (pytest.approx(photo_x, abs=0.02), pytest.approx(photo_y, abs=0.02))


def test_crop_selects_one_of_two_objects_in_an_exif_rotated_photo(client, photos):
    both = Image.new("RGB", (1000, 500))
    both.paste(load_sample_image("astronaut"), (0, 0))
    both.paste(load_sample_image("chelsea"), (530, 100))
    exif = Image.Exif()
    exif[274] = 6
    content = encode_image(both.resize((3000, 1500)).transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)

    assert set(get_result_ids(search_match(client, content))) == {photos["astronaut"].id, photos["chelsea"].id}
    assert get_result_ids(search_match(client, content, crop="0.52,0,1,1")) == [photos["chelsea"].id]


def test_library_photo_finds_the_others_that_are_public_and_pass_the_filters(library, client, photos):
    view = make_perspective_view(load_sample_image("coffee"))[0]
    (tagged,) = library.add_photos(view, tags=["cup"], index=None)
    library.add_photos(view, published=False, index=None)
    deleted, plain = library.add_photos(view, view, index="all")
    catalog.delete_photos([deleted.id])

    assert set(get_result_ids(search_match(client, photo=photos["coffee"].id))) == {tagged.id, plain.id}
    assert get_result_ids(search_match(client, photo=photos["coffee"].id, query="q=cup&limit=1")) == [tagged.id]


def test_all_identical_copies_are_returned(library, client):
    copies = library.add_photos(*[make_noise_image(0, (160, 120))] * 24, index="all")

    assert sorted(get_result_ids(search_match(client, make_noise_image(0, (160, 120)), "limit=50"))) == [
        photo.id for photo in copies
    ]


def test_empty_result_includes_its_reason(library, client):
    assert "No photo shows" in search_match(client, load_sample_image("rocket")).message
    library.add_photos(load_sample_image("chelsea"))
    pending_response = search_match(client, load_sample_image("chelsea"))
    assert pending_response.incomplete and "indexed so far" in pending_response.message
    library.add_photos(load_sample_image("coffee"), Image.new("RGB", (50, 50)), index="all")
    reasons = {
        "No photo shows": load_sample_image("rocket"),
        "too little detail": Image.new("RGB", (400, 300), "teal"),
        "too small": load_sample_image("coffee").resize((9, 6)),
    }
    for reason, image in reasons.items():
        response = search_match(client, image)
        assert response.results == []
        assert reason in response.message


def test_compact_query_of_a_few_kb_finds_the_photo(client, photos):
    view, corners = make_perspective_view(load_sample_image("astronaut"))
    content = make_compact_query(view)

    (result,) = MatchResponse.model_validate_json(post_compact_query(client, content).content).results

    assert len(content) == 16 + 300 * 14
    assert content[:16] == b"CSQ1" + bytes.fromhex(load_default_codebook("surf").fingerprint) + b"\xe0\x01\x90\x01"
    assert result.id == photos["astronaut"].id
    assert np.array(result.outline) == pytest.approx(corners, abs=8)
    assert post_compact_query(client, content, "orientation=portrait").json()["results"] == []
    assert "too little detail" in post_compact_query(client, content[:16]).json()["message"]


def test_malformed_compact_query_is_rejected_with_its_reason(client):
    content = make_compact_query(load_sample_image("coffee"))
    cases = [
        (b"", "starts with CSQ1"),
        (content[:10], "starts with CSQ1"),
        (encode_image(load_sample_image("coffee"), "JPEG"), "starts with CSQ1"),
        (content[:-1], "cut short"),
        (content[:12] + bytes(4) + content[16:], "width and height"),
        (content + content[16:] * 13, "at most 4096 features"),
        (make_compact_query(load_sample_image("coffee"), "rootsift"), "another codebook"),
    ]
    for body, message in cases:
        response = post_compact_query(client, body)
        assert (response.status_code, response.json()["parameter"]) == (400, "body")
        assert message in response.json()["message"]


def test_corrupted_compact_query_is_rejected_or_searched_without_a_crash():
    codebook, content = load_default_codebook("surf"), make_compact_query(load_sample_image("coffee"))
    changes = st.lists(st.tuples(st.integers(0, len(content)), st.binary(max_size=30)), max_size=5)

    @given(changes, st.integers(0, 300), st.sampled_from([0, 0xFFFFFFFF, 0xFFF00000, 0x000FFFFF]))
    def check_corrupted_query(changes, dropped_count, position_mask):
        records = np.frombuffer(content, compact.codes.CODE_DTYPE, 300 - dropped_count, offset=16).copy()
        records["place"] &= position_mask
        corrupted = bytearray(content[:16] + records.tobytes())
        for offset, replacement in changes:
            corrupted[offset : offset + len(replacement)] = replacement
        try:
            query = compact.unpack_compact_query(bytes(corrupted), codebook)
        except QueryError, UnusableQueryError:
            return
        for match in search_matches(snapshot, codebook, query, PhotoIdBitmap.from_ids([0]), limit=5).matches:
            assert np.isfinite(match.to_photo(query.corners)).all()

    snapshot = build_temporary_index(
        [encode_features(extract_local_features(to_grayscale(load_sample_image("coffee"))), codebook)], codebook
    )
    check_corrupted_query()
