"""The "Same object" mode, in a browser."""

import re

import numpy as np
import pytest
from PIL import ImageOps
from playwright.sync_api import expect

from tests.helpers.images import encode_image
from tests.helpers.textured_images import load_sample_image, make_perspective_view


def upload_query_image(page, image):
    page.set_input_files("#file", {"name": "snap.jpg", "mimeType": "image/jpeg", "buffer": encode_image(image, "JPEG")})


def test_match_is_outlined_and_compared_and_no_match_shows_a_message(page, library, check_accessible):
    coffee, astronaut = library.add_photos(load_sample_image("coffee"), load_sample_image("astronaut"), index="all")
    view, corners = make_perspective_view(load_sample_image("coffee"))
    page.goto(f"/photos/{coffee.id}")
    page.get_by_role("link", name="Same object").click()
    expect(page.locator("#results")).to_contain_text("No photo shows this object or place.")

    upload_query_image(page, view)

    expect(page.locator("#results img")).to_have_attribute("data-photo", str(coffee.id))
    outline = page.locator("#results polygon").get_attribute("points").replace(",", " ").split()
    assert np.array(outline, float) == pytest.approx(corners.ravel(), abs=8)
    check_accessible(page)

    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#compare line")).to_have_count(40)
    page.keyboard.press("Escape")

    upload_query_image(page, ImageOps.expand(load_sample_image("astronaut"), 100, "gray"))
    expect(page.locator("#results img")).to_have_attribute("data-photo", str(astronaut.id))
    box = page.locator("#results polygon").evaluate(
        "shape => ['x', 'y', 'width', 'height'].map(n => shape.getBBox()[n])"
    )
    assert box == pytest.approx([0, 0, 512, 512], abs=0.1)

    upload_query_image(page, load_sample_image("coffee").point(lambda _: 200))
    expect(page.locator("#results")).to_contain_text("too little detail")


def test_results_update_after_indexing_and_back_closes_a_tiff_comparison(page, library):
    (coffee,) = library.add_photos(load_sample_image("coffee"))
    page.goto("/?mode=match")
    page.set_input_files(
        "#file",
        {"name": "a.tif", "mimeType": "image/tiff", "buffer": encode_image(load_sample_image("coffee"), "TIFF")},
    )
    expect(page.locator("#results")).to_contain_text("indexed so far")

    library.run_pending_tasks()

    expect(page.locator("#results img")).to_have_attribute("data-photo", str(coffee.id))
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#compare image").first).to_have_attribute("href", re.compile("^data:image/jpeg"))
    page.go_back()
    expect(page.locator("#compare")).to_be_hidden()
