"""Editing the colour terms keeps the query valid and preserves the user's earlier edits."""

import re

from playwright.sync_api import expect

from tests.helpers.browser import (
    add_color,
    add_titled_photos,
    dispatch_file_event,
    get_query_params,
    get_result_titles,
    locate_chips,
)
from tests.helpers.images import encode_image, make_stripes

SKY, RED, GREEN = "#6ec0f5", "#dc2626", "#38a046"  # The last two are swatches.
PHOTOS = {"Sky": make_stripes(SKY), "Poppies": make_stripes(RED, GREEN), "Lawn": make_stripes(GREEN)}


def test_color_names_are_suggested_and_shown_beside_their_swatches(page, library, check_accessible):
    add_titled_photos(library, PHOTOS)
    page.goto("/")
    field = page.get_by_label("Hex code or colour name")
    field.fill("sky")
    expect(page.get_by_role("option", name="sky blue").locator(".dot")).to_be_visible()
    check_accessible(page)
    for key in ("ArrowDown", "Enter"):
        field.press(key)
    expect(locate_chips(page)).to_have_text(["Edit sky blue"])
    assert get_result_titles(page) == ["Sky"]

    field.fill("teel")
    field.press("Enter")
    expect(field).to_have_js_property("validity.valid", False)
    assert "Did you mean teal" in field.evaluate("field => field.validationMessage")

    page.get_by_label("vivid red").click()
    expect(locate_chips(page)).to_have_text(["Edit sky blue", f"Edit red {RED}"])
    expect(page.get_by_role("button", name="Do without sky blue").locator(".dot")).to_be_visible()
    locate_chips(page).last.click()
    page.get_by_label("Any red").check()
    assert get_query_params(page) == {"c": ["sky blue", "red"]}


def test_share_of_100_is_reduced_to_fit_the_other_colors(page, library):
    add_titled_photos(library, PHOTOS)
    page.goto("/?c=red&c=green")
    locate_chips(page).first.click()
    page.get_by_label("About", exact=True).check()
    page.get_by_label("Share in per cent", exact=True).fill("100")
    page.get_by_role("button", name="Done").click()
    assert (get_query_params(page), get_result_titles(page)) == ({"c": ["red:99", "green"]}, ["Poppies"])

    page.goto("/?c=red:100&c=green&c=teel")
    page.get_by_role("button", name="Search without “teel”").click()
    expect(page.locator(".notice p")).to_have_text(re.compile("^The shares add up"))
    page.get_by_role("button", name="Give the colours equal shares").click()
    assert (get_query_params(page), get_result_titles(page)) == ({"c": ["red", "green"]}, ["Poppies"])


def test_exclude_mode_applies_to_every_color_picker(page, library):
    add_titled_photos(library, PHOTOS)
    page.goto(f"/?c={RED[1:]}")
    page.get_by_label("Exclude", exact=True).check()
    page.get_by_label("vivid red").click()
    assert get_query_params(page) == {"not": [RED[1:]]}
    expect(page.locator("#starter button")).to_contain_text(["green", "blue"])
    expect(page.locator("#starter button")).to_have_count(2)

    page.locator("#starter").get_by_text("green").click()
    expect(page.locator("#starter button")).to_have_text([re.compile("blue")])
    assert (list(get_query_params(page)), get_result_titles(page)) == (["not"], ["Sky"])

    page.get_by_label("Find", exact=True).check()
    page.get_by_label("vivid red").click()
    assert (get_query_params(page)["c"], len(get_query_params(page)["not"])) == ([RED[1:]], 1)


def test_duplicate_colors_are_removed(page, library):
    add_titled_photos(library, PHOTOS)
    page.goto("/?c=Sky-Blue&c=skyblue&c=green&not=green&not=red&not=pink")
    assert get_query_params(page) == {"c": ["sky blue", "green"], "not": ["red", "pink"]}
    add_color(page, "SKY BLUE")
    assert get_query_params(page)["c"] == ["sky blue", "green"]

    locate_chips(page).nth(1).click()
    for word, colors in {"red": ["sky blue", "red"], "sky blue": ["sky blue"]}.items():
        page.get_by_label("Hex code or name of this colour").fill(word)
        page.keyboard.press("Tab")
        expect(page.locator(".chip-edit")).to_have_text([f"Edit {color}" for color in colors])
    assert get_query_params(page) == {"c": ["sky blue"], "not": ["pink"]}


def test_palette_edits_survive_a_new_crop_and_an_invalid_file(page, library):
    add_titled_photos(library, PHOTOS)
    page.goto("/")
    dispatch_file_event(page, "drop", encode_image(make_stripes(SKY, RED, GREEN)))
    page.get_by_label(f"Remove red {RED}").click()
    add_color(page, "yellow")
    edited_colors = get_query_params(page)["c"]

    page.reload()
    page.get_by_label("Bottom right corner").press("ArrowLeft")
    get_result_titles(page)
    cropped_params = get_query_params(page)
    assert (cropped_params["c"], cropped_params["crop"]) == (edited_colors, ["0,0,0.95,1"])

    dispatch_file_event(page, "drop", b"Only text")
    expect(page.locator("#toast")).to_contain_text("The file is not a picture")
    expect(page.locator(".chip-edit")).to_have_count(3)
    assert get_query_params(page) == cropped_params

    page.get_by_role("button", name="Use its colours").click()
    expect(page.get_by_label(f"Remove red {RED}")).to_be_visible()
    expect(page.get_by_role("button", name="Use its colours")).to_be_hidden()


def test_late_color_name_response_does_not_overwrite_a_share_being_typed(page):
    paused_routes = []
    page.goto("/?c=grey")
    page.route("**/api/v1/colors?*", lambda route: paused_routes.append(route))
    with page.expect_request("**/api/v1/colors?*"):
        page.get_by_label("vivid yellow").click()
    page.locator(".chip-edit", has_text="#ffd21f").click()
    page.get_by_role("radio", name="Between").check()
    page.get_by_label("Least share").fill("1")
    page.get_by_label("Greatest share").fill("5")
    paused_routes[0].continue_()
    expect(page.locator("#any-of-word")).not_to_have_text("Any")
    page.get_by_role("button", name="Done").click()
    assert get_query_params(page)["c"] == ["grey", "ffd21f:1-5"]
