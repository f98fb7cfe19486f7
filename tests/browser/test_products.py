"""Importing products in the admin, and recognising them from a photo."""

import re

from playwright.sync_api import expect

from colorsearch.products.models import Reference
from tests.helpers.product_images import draw_product, draw_shelf, simulate_phone_photo, write_catalog

MAX_FILES_PER_REQUEST = 100  # Django's limit. A directory upload must be able to exceed it.


def test_products_imported_in_the_admin_are_recognized_and_accept_new_references(
    staff_page, library, tmp_path, check_accessible
):
    page, image_directory = staff_page, write_catalog(tmp_path).with_name("pictures")
    for index in range(MAX_FILES_PER_REQUEST):
        (image_directory / "Soap" / f".clutter-{index}").touch()
    (image_directory / "Soap" / "notes.txt").write_text("Not a picture.")
    simulate_phone_photo(draw_product("Lime"), 3).save(tmp_path / "lime.jpg")
    draw_shelf(8).save(tmp_path / "shelf.jpg")

    page.goto("/admin/products/product/")
    page.get_by_role("link", name="Load many").click()
    page.get_by_label("Folder").set_input_files(image_directory)
    page.get_by_role("button", name="Load", exact=True).click()
    expect(page.get_by_text("Added 4 products and 4 reference pictures. Left out: 1.")).to_be_visible()
    expect(page.get_by_text("pictures/Soap/notes.txt: ")).to_be_visible()
    library.run_pending_tasks()

    page.get_by_role("link", name="try a photo").click()
    page.wait_for_load_state()
    file_input = page.locator("#file")
    file_input.set_input_files(tmp_path / "lime.jpg")
    result_card = page.locator(".product.answer")
    expect(result_card.get_by_role("heading")).to_have_text("Lime")
    expect(result_card.get_by_role("img")).to_have_js_property("naturalWidth", 340)
    check_accessible(page)

    result_card.get_by_role("button", name="Add my photo as a reference").click()
    expect(result_card.get_by_role("button", name="Added")).to_be_visible()
    assert [reference.shown for reference in Reference.objects.filter(product__name="Lime")] == [True, False]

    paused_routes = []
    page.route("**/search/product", lambda route: paused_routes.append(route), times=1)

    file_input.set_input_files(tmp_path / "shelf.jpg")
    expect(page.get_by_role("button", name="Add my photo").first).to_be_disabled()
    while not paused_routes:
        page.wait_for_timeout(20)
    paused_routes[0].continue_()
    expect(page.get_by_role("heading", name="Not recognised")).to_be_visible()
    expect(result_card).to_have_count(0)

    page.get_by_label("Another product").fill("soa")
    page.get_by_label("Also show my photo").check()
    page.get_by_role("button", name="Add my photo").click()
    expect(page.get_by_role("button", name="Added")).to_be_visible()
    assert [reference.shown for reference in Reference.objects.filter(product__name="Soap")] == [True, True]


def test_new_product_keeps_its_images_after_a_form_error(staff_page, library, tmp_path):
    draw_shelf(1).save(tmp_path / "front.jpg")
    staff_page.goto("/admin/products/product/add/")
    staff_page.get_by_label("Add reference pictures").set_input_files(tmp_path / "front.jpg")
    staff_page.get_by_role("button", name="Save", exact=True).click()
    expect(staff_page.get_by_text("This field is required")).to_be_visible()
    expect(staff_page.get_by_label("Add reference pictures")).to_have_value(re.compile("front.jpg"))

    staff_page.get_by_label("Name").fill("Tea")
    staff_page.get_by_role("button", name="Save and continue").click()

    expect(staff_page.get_by_role("cell", name="front.jpg", exact=True)).to_be_visible()
