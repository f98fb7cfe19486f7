"""Similar look, the memorable order and the memorability map, in a browser."""

from PIL import Image
from playwright.sync_api import expect
from skimage import data

from colorsearch.library.models import Photo
from tests.helpers.images import encode_image, make_stripes

SHORE = make_stripes("skyblue", "tan", horizontal=True)
OTHER_SHORE = make_stripes(("lightblue", 0.55), ("tan", 0.45), horizontal=True)
FENCE = make_stripes(*["darkred", "black"] * 12)


def expect_results(page, photos):
    tiles = page.locator("#results img")
    for index, photo in enumerate(photos):
        expect(tiles.nth(index)).to_have_attribute("data-photo", str(photo.id))
    expect(tiles).to_have_count(len(photos))


def test_similar_look_searches_by_photo_and_by_upload_and_sorts_by_memorability(staff_page, library, check_accessible):
    page = staff_page
    shore, other_shore, fence = library.add_photos(SHORE, OTHER_SHORE, FENCE, index="all")
    page.goto(f"/photos/{shore.id}")

    page.get_by_role("link", name="Similar look").click()
    expect_results(page, [other_shore, fence])
    check_accessible(page)

    page.set_input_files("#file", {"name": "shore.png", "mimeType": "image/png", "buffer": encode_image(SHORE)})
    expect_results(page, [shore, other_shore, fence])

    for score, photo in enumerate([other_shore, shore, fence]):
        Photo.objects.filter(id=photo.id).update(memorability=score / 10)
    page.locator("details:has([name=order]) summary").click()
    page.get_by_label("Most memorable first").check()
    expect_results(page, [fence, shore, other_shore])


def test_memorability_map_covers_the_photo(staff_page, library, check_accessible):
    phone = staff_page
    phone.set_viewport_size({"width": 360, "height": 740})
    (photo,) = library.add_photos(Image.fromarray(data.rocket()).reduce(2), index="all")
    phone.goto(f"/photos/{photo.id}")
    photo_image, overlay = phone.locator("figure img").first, phone.locator("#overlay")
    expect(overlay).to_be_hidden()

    phone.locator("#views").get_by_text("Memorability").click()

    expect(overlay).to_be_visible()
    for image in (photo_image, overlay):
        expect(image).not_to_have_js_property("naturalWidth", 0)
    assert overlay.bounding_box() == photo_image.bounding_box()
    expect(phone.locator(".facts")).to_contain_text(f"{photo.memorability:.2f}")
    check_accessible(phone)
