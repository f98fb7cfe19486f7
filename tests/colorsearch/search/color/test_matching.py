"""What counts as a colour, and the order of full and partial matches."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from colorsearch.search.color.engine.index import build_temporary_index
from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.color.engine.search import compute_matches, search_colors
from colorsearch.search.color.engine.warmup import warm_up_reading
from extraction.color.palette import extract_palette
from indexfiles.color.explain import explain_rows
from indexfiles.color.search import scan_by_cost
from indexfiles.store import PhotoIdBitmap
from tests.helpers.images import make_stripes


def build_index(images):
    return build_temporary_index(np.stack([extract_palette(image) for image in images])), PhotoIdBitmap.from_ids(
        range(len(images))
    )


def search_images(images, *colors, **options):
    snapshot, all_photos = build_index(images)
    return search_colors(snapshot, ColorQuery(c=colors, **options), all_photos, 20).hits


def list_matches(images, *colors, **options):
    """Return (index in `images`, is a full match) for each hit."""
    return [(hit.id, not hit.partial) for hit in search_images(images, *colors, **options)]


@pytest.mark.parametrize("colors", [("d02020", "d83020"), ("red", "dark red"), ("red", "c82020", "crimson")])
def test_a_pixel_counts_once(colors):
    (hit,) = search_images([make_stripes(("#c82020", 0.6), ("white", 0.4))], *colors)
    assert sum(hit.shares) == pytest.approx(0.6, abs=0.02)


def test_two_similar_colors_rank_an_image_with_both_above_one_with_their_mean():
    images = [make_stripes("#3060d0", "#3090d0"), make_stripes("#3078d0")]
    assert [hit.id for hit in search_images(images, "3060d0", "3090d0")] == [0, 1]


def test_a_repeated_color_acts_as_one_with_the_summed_share():
    (hit,) = search_images([make_stripes(("#008080", 0.8), ("white", 0.2))], "008080:60", "008080:20")
    assert hit.shares == pytest.approx([0.4, 0.4], abs=0.02)
    assert hit.match > 0.9


@pytest.mark.parametrize("color", ["c4241e", "red"])
def test_the_lit_and_shaded_sides_of_an_object_are_one_color(color):
    image = ImageOps.colorize(Image.linear_gradient("L"), "#8c1010", "#f03428")
    image.paste("#2050c0", (0, 0, 77, 256))
    (hit,) = search_images([image], f"{color}:60-80")
    assert not hit.partial


def test_a_darker_grey_is_not_a_shadow_and_a_grey_is_not_a_pale_pink():
    assert list_matches([make_stripes("#606060")], "b0b0b0") == []
    assert list_matches([make_stripes("#d8d8d8")], "f0b8c0") != [(0, True)]


def test_an_accent_is_optional_for_a_full_match_unless_it_has_a_range():
    images = [make_stripes(("teal", 0.6), ("tan", 0.39), ("red", 0.01)), make_stripes(("teal", 0.6), ("tan", 0.4))]
    assert list_matches(images, "008080:60", "d2b48c:39", "f00:1") == [(0, True), (1, True)]
    assert list_matches(images, "008080:60", "d2b48c:39", "f00:0.5-2") == [(0, True), (1, False)]


def test_partial_matches_rank_by_colors_present_and_need_at_least_one():
    two_colors = make_stripes(("red", 0.015), ("blue", 0.1), ("white", 0.885))
    images = [two_colors, make_stripes("red"), make_stripes("gray")]
    assert list_matches(images, "red", "blue", "yellow") == [(0, False), (1, False)]


def test_excluding_yellow_removes_a_sunflower_but_not_green_stems():
    sunflower, tulips = make_stripes(("#f5c000", 0.03), ("#4a86d8", 0.97)), make_stripes("#f080b0", "#78a838")
    assert list_matches([sunflower, tulips], without=["yellow"]) == [(1, True)]


def test_a_requested_narrow_word_is_exempt_from_a_broad_exclusion():
    images = [make_stripes("#101c48", "white"), make_stripes("#101c48", "#4a86d8")]
    assert list_matches(images, "navy", without=["blue"]) == [(0, True)]
    assert list_matches(images, "blue", without=["navy"]) == []


def test_compute_matches_includes_photos_without_the_color_but_not_excluded_ones():
    snapshot, all_photos = build_index(
        [make_stripes("red", "white"), make_stripes("white"), make_stripes("red", "blue")]
    )
    matches = compute_matches(snapshot, ColorQuery(c=["red"], without=["blue"]), all_photos)
    assert (matches.ids.tolist(), matches.partial.tolist(), matches.match[1]) == ([0, 1], [False, True], 0)
    assert matches.strength == pytest.approx([0.5, 0], abs=0.03)


def test_a_small_patch_is_a_partial_match_for_a_word_with_a_share_over_half():
    images = [make_stripes(("#2050d0", blue), ("#308030", 1 - blue)) for blue in (0.5, 0.1)]
    assert list_matches(images, "blue:60") == [(0, True), (1, False)]
    assert list_matches(images, "blue") == sorted(list_matches(images, "blue:20")) == [(0, True), (1, True)]


def test_warm_up_compiles_the_same_kernel_signatures_as_a_search():
    warm_up_reading()
    search_images([make_stripes("red")], "red")
    assert [len(kernel.signatures) for kernel in (scan_by_cost, explain_rows)] == [1, 1]
