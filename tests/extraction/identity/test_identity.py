"""The pixel digest and the fingerprint."""

import io

import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from extraction.identity.digest import compute_pixel_digest
from extraction.identity.fingerprint import compute_fingerprint
from extraction.identity.index import FingerprintIndex
from extraction.identity.verification import compare_images, is_retouch
from tests.helpers.admin import draw_mug, make_pattern_image
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.textured_images import SAMPLE_NAMES, load_sample_image


def compute_digest(image, format, caption=""):
    exif = Image.Exif()
    exif[270] = caption
    return compute_pixel_digest(io.BytesIO(encode_image(image, format, exif=exif.tobytes() if caption else b"")), 1)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_the_digest_follows_the_pixels_and_not_the_caption(format):
    image = load_sample_image("chelsea").reduce(6)
    spotted = image.copy()
    spotted.paste("blue", (0, 0, 2, 2))
    assert (
        compute_digest(image, format)
        == compute_digest(image, format, "A cat on a rug")
        != compute_digest(spotted, format)
    )


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "GIF"])
def test_a_damaged_file_has_a_digest_of_its_own(format):
    content = encode_image(load_sample_image("chelsea").reduce(6), format)
    digests = {compute_pixel_digest(io.BytesIO(content[:length]), 1) for length in (0, 14, 20, len(content) - 99, None)}
    assert len(digests) == 5


def export_image(image, capture_time=""):
    return compute_fingerprint(Image.open(io.BytesIO(encode_image(image, "JPEG", quality=60))), capture_time)


def find_matches(queries, references, removed_ids=()):
    index = FingerprintIndex()
    index.add(range(len(references)), references)
    index.remove(removed_ids)
    return [
        {id for id, alignment in index.search(query) if compare_images(query, references[id], alignment).is_match}
        for query in queries
    ]


def is_recognised(query, reference):
    return find_matches([export_image(query)], [export_image(reference)]) == [{0}]


def crop_image(image):
    return ImageOps.crop(image, (image.width // 5, 0, image.width // 10, image.height // 3))


@pytest.mark.parametrize("name", SAMPLE_NAMES)
def test_a_fingerprint_matches_only_its_own_image(name):
    image, signed = load_sample_image(name), load_sample_image(name).copy()
    ImageDraw.Draw(signed).text((image.width * 0.6, image.height * 0.88), "Ann Lee", font_size=image.height / 14)
    for copy in (image.reduce(3), image.rotate(90, expand=True), ImageOps.grayscale(ImageOps.mirror(image)), signed):
        assert is_recognised(ImageEnhance.Brightness(copy).enhance(1.15), image)
    crop = export_image(crop_image(image))
    assert [other for other in SAMPLE_NAMES if is_retouch(crop, export_image(load_sample_image(other)))] == [name]
    assert [other for other in SAMPLE_NAMES if is_recognised(image, load_sample_image(other))] == [name]


def test_plain_images_are_distinguished_by_color():
    assert is_recognised(make_stripes("red", "blue"), make_stripes("red", "blue", size=(90, 45)))
    assert is_recognised(make_stripes("teal"), make_stripes("teal", size=(50, 25)))
    assert not is_recognised(make_stripes("red", "blue"), make_stripes("orange", "navy"))
    assert not is_recognised(make_stripes("red"), make_stripes("green"))


@pytest.mark.parametrize("has_miniatures", [True, False])
def test_crops_are_found_among_many_images(has_miniatures):
    count = 2058  # More windows than one search probes.
    others = [compute_fingerprint(make_pattern_image(seed)) for seed in range(count // 10)]
    wholes = (others * 11)[:count] + [compute_fingerprint(load_sample_image(name)) for name in SAMPLE_NAMES]
    crops = [crop_image(load_sample_image(name)) for name in SAMPLE_NAMES]
    parts = [
        compute_fingerprint(image)
        for image in (*crops, ImageOps.grayscale(crops[0]), make_pattern_image(999), make_stripes("red"))
    ]
    if not has_miniatures:
        wholes = [whole._replace(miniature=b"") for whole in wholes]
    expected = [{count + index} for index in (0, 1, 2, 3, 4, 0)] + [set(), set()]
    assert find_matches(parts, wholes) == expected
    assert find_matches(wholes[count:], wholes[:count] + parts[:5]) == expected[:5]
    assert find_matches(parts[:5], wholes, removed_ids=[3, count]) == [set(), *expected[1:5]]


def test_an_export_is_found_among_its_colourways_and_prints():
    mugs = [draw_mug(color, text) for color in ("firebrick", "teal", "olive") for text in ("TEA", "JOE", "MUM")]
    exports = [export_image(ImageEnhance.Brightness(mug).enhance(1.15)) for mug in mugs]
    assert find_matches(exports, list(map(export_image, mugs))) == [{index} for index in range(len(mugs))]


def test_exports_and_crops_are_found_among_hundreds_of_pack_shots_of_one_layout():
    shots = [draw_mug("grey").reduce(2) for _ in range(300)]
    for seed, image in enumerate(shots):
        image.paste(make_pattern_image(seed, (64, 80)), (58, 65))
    indices = range(0, len(shots), 50)
    edits = (lambda image: ImageEnhance.Brightness(image).enhance(1.3), lambda image: image.crop((26, 14, 186, 154)))
    queries = [export_image(edit(shots[index])) for edit in edits for index in indices]
    assert find_matches(queries, list(map(compute_fingerprint, shots))) == [{index} for index in indices] * 2


@pytest.mark.parametrize("blur", [False, True], ids=["painted", "blurred"])
def test_a_redacted_copy_and_its_original_match_each_other(blur):
    image, box = load_sample_image("astronaut"), (150, 60, 290, 200)
    redacted = image.copy()
    redacted.paste(image.crop(box).filter(ImageFilter.GaussianBlur(25)) if blur else "grey", box)
    assert (is_recognised(redacted, image), is_recognised(image, redacted)) == (True, True)


@pytest.mark.parametrize(("fraction", "expected"), [(".25", [{0}]), (".00", [set()]), ("", [set()])])
def test_a_replaced_region_matches_only_with_an_equal_subsecond_capture_time(fraction, expected):
    image, edited = load_sample_image("coffee"), load_sample_image("coffee").copy()
    edited.paste(make_pattern_image(0, (90, 70)), (250, 170))
    query, reference = (export_image(version, f"2024-05-01T10:00:07{fraction}") for version in (edited, image))
    assert find_matches([query], [reference]) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("10:00:01", "10:00:02", False),
        ("10:00:01.10", "10:00:01.20", False),
        ("10:00:01.12", "10:00:01.123", True),
        ("10:00:01.12", "10:00:01", True),
        ("00:00:00", "10:00:01", True),
    ],
)
def test_capture_times_are_compared_at_their_common_precision(first, second, expected):
    query, reference = (export_image(make_pattern_image(0), f"2024-05-01T{time}") for time in (first, second))
    assert (find_matches([query], [reference]) == [{0}], is_retouch(query, reference)) == (expected, expected)
