"""The colour search page and the photo page, with mouse, keyboard and touch input."""

import re

from playwright.sync_api import expect

from tests.helpers.browser import (
    add_titled_photos,
    dispatch_file_event,
    drag_mouse,
    get_center,
    get_query_params,
    get_result_titles,
)
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.live_server import wait_until

CORAL, TEAL = "#ff6f4a", "#14a89a"  # Two of the swatches.
REEFS = {
    "Mostly coral": make_stripes((CORAL, 0.8), (TEAL, 0.2)),
    "Even": make_stripes(CORAL, TEAL),
    "Mostly teal": make_stripes((CORAL, 0.2), (TEAL, 0.8)),
    "Sand": make_stripes("wheat"),
}


def test_pick_colors_drag_a_share_and_open_a_photo(page, library, check_accessible):
    add_titled_photos(library, REEFS, credit="Ana Lima", license="CC BY 4.0")
    page.goto("/")
    page.get_by_label("vivid coral").click()
    page.get_by_label("vivid teal").click()
    assert get_result_titles(page)[0] == "Even"

    width = page.locator("#share-bar").bounding_box()["width"]
    drag_mouse(page, get_center(page.get_by_role("slider").first), 0.3 * width)
    assert get_result_titles(page)[0] == "Mostly coral"  # Results update before the mouse button is released.
    page.mouse.up()
    assert get_query_params(page) == {"c": ["ff6f4a:80", "14a89a:20"]}
    page.reload()
    assert get_result_titles(page)[0] == "Mostly coral"
    check_accessible(page)

    page.get_by_alt_text("Mostly coral").click()
    expect(page.get_by_role("region", name="What it holds")).to_contain_text(f"{CORAL} 80%")
    page.get_by_label("Matching pixels").check()
    expect(page.locator("#overlay")).to_be_visible()
    page.context.grant_permissions(["clipboard-read"])
    page.get_by_role("button", name="Copy").click()
    clipboard_text = wait_until(lambda: page.evaluate("navigator.clipboard.readText()"))
    assert clipboard_text == "“Mostly coral” by Ana Lima, CC BY 4.0"
    check_accessible(page)
    page.get_by_role("region", name="Palette").get_by_role("link", name=TEAL).last.click()
    page.wait_for_url("/?c=14a89a")
    assert get_result_titles(page)[0] == "Mostly teal"


def test_search_by_keyboard_can_be_undone(page, library, check_accessible):
    add_titled_photos(library, REEFS)
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    page.get_by_label("vivid red").focus()
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("slider").press("ArrowLeft")
    assert get_query_params(page) == {"c": ["ff6f4a:95"]}
    page.go_back()
    assert get_query_params(page) == {"c": ["ff6f4a"]}

    page.get_by_role("button", name=re.compile(f"Edit .* {CORAL}")).press("Enter")
    expect(page.locator("#harmonies button").first).to_be_visible()
    check_accessible(page)
    page.locator("#harmonies button").first.press("Enter")
    _, complement = get_query_params(page)["c"]
    page.get_by_role("button", name="Export").press("Enter")
    with page.expect_download() as download:
        page.get_by_text("CSS variables").press("Enter")
    assert f"#{complement}" in download.value.path().read_text()


def test_phone_has_every_control(phone, library, check_accessible):
    add_titled_photos(library, REEFS, tags=["reef"], description="Unbroken" * 20)
    phone.goto("/")
    phone.get_by_role("button", name="Colours", exact=True).tap()
    phone.get_by_label("vivid teal").tap()
    check_accessible(phone)
    phone.get_by_role("button", name="Refine").tap()
    phone.get_by_text("Position and copy space").tap()
    phone.get_by_label("Place on the right").tap()
    phone.get_by_role("button", name="Done").tap()
    assert get_query_params(phone) == {"c": ["14a89a:30@right"]}
    assert set(get_result_titles(phone)) == {"Even", "Mostly coral"}
    phone.locator(".tile", has=phone.get_by_alt_text("Even")).get_by_label("More like these colours").tap()
    assert get_result_titles(phone)[0] == "Even"
    phone.get_by_alt_text("Even").tap()
    expect(phone.get_by_role("heading", name="Even")).to_be_visible()
    check_accessible(phone)


def test_image_can_be_dropped_pasted_and_cropped(page, library):
    add_titled_photos(library, REEFS)
    page.goto("/")
    dispatch_file_event(page, "drop", b"Only text")
    expect(page.get_by_text("The file is not a picture")).to_be_visible()
    dispatch_file_event(page, "paste", encode_image(make_stripes("wheat", TEAL)))
    expect(page.locator(".chip-edit")).to_have_count(2)
    expect(page.locator("#crop")).to_be_visible()
    drag_mouse(page, get_center(page.get_by_label("Bottom right corner")), -130)
    page.mouse.up()
    expect(page.locator(".chip-edit")).to_have_count(1)
    assert get_result_titles(page) == ["Sand"]


def test_empty_result_offers_a_relaxation(page, library):
    add_titled_photos(library, REEFS)
    page.goto("/?c=wheat&orientation=portrait")
    page.get_by_role("button", name="Allow any orientation").click()
    assert get_result_titles(page) == ["Sand"]
    page.goto("/?c=wheat&tolerance=vague")
    page.get_by_role("button", name="Remove “tolerance”").click()
    assert get_result_titles(page) == ["Sand"]


def test_empty_library_shows_instructions_then_progress_then_infinite_scroll(page, library):
    page.goto("/")
    expect(page.get_by_text("colorsearch ingest")).to_be_visible()
    photos = [make_stripes("teal", size=(30 + index, 20)) for index in range(70)]
    library.add_photos(*photos)  # Only the colour stage runs; the other stages stay pending.
    expect(page.get_by_text("Indexing: 70 photos to go")).to_be_visible()
    expect(page.get_by_text("No photos yet")).to_be_hidden()
    expect(page.locator("#starter button")).to_have_accessible_name(re.compile("teal #.*, 70 photos"))
    expect(page.locator(".tile")).to_have_count(60)
    page.locator(".tile").last.scroll_into_view_if_needed()
    expect(page.locator(".tile")).to_have_count(70)


def test_markup_in_photo_metadata_is_escaped(page, library):
    markup = '"><img src=x><b>bold</b>'
    library.add_photos(make_stripes("teal"), title=markup, tags=[markup], credit=markup, link="javascript:alert(1)")
    page.goto("/")
    assert get_result_titles(page) == [markup]
    page.locator(".tile-photo").click()
    expect(page.locator("h1")).to_have_text(markup)
    expect(page.locator("b, a[href^=javascript]")).to_have_count(0)
    page.locator(".tags a").click()
    expect(page.locator("#option-chips")).to_have_text(f"Keywords: {markup}")


def test_embedded_json_cannot_close_its_script_element(page, library):
    title = "</script><!--<script>"
    library.add_photos(make_stripes("teal"), title=title)
    page.goto("/?c=teal")
    assert get_result_titles(page) == [title]


def test_misspelt_parameter_is_reported_and_can_be_corrected(page, library, check_accessible):
    add_titled_photos(library, {"Free": make_stripes(TEAL)}, license="CC BY 4.0")
    add_titled_photos(library, {"Reserved": make_stripes(TEAL, CORAL)})
    page.goto("/?c=teal&licence=commercial&utm_source=mail")
    expect(page.get_by_role("alert")).to_contain_text("“licence” was not applied.")
    check_accessible(page)

    page.get_by_role("link", name="Use “license”").click()

    page.wait_for_url("**license=commercial*")
    assert get_result_titles(page) == ["Free"]
    expect(page.get_by_role("alert")).to_have_count(0)
