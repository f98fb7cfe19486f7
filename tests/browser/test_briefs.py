"""Five picture editors' briefs, entered through the search page. Each distractor photo violates one condition."""

from playwright.sync_api import expect

from tests.helpers.browser import (
    add_color,
    add_titled_photos,
    check_option,
    drag_mouse,
    get_center,
    get_query_params,
    get_result_titles,
)
from tests.helpers.images import encode_image, make_scene, make_stripes

LEFT, RIGHT = (0, 0, 0.5, 1), (0.5, 0, 1, 1)


def test_teal_and_coral_in_landscape_with_copy_space_left_for_commercial_use(page, library):
    expected_image = make_scene("teal", ("coral", RIGHT), texture_box=RIGHT)
    images = {
        "Wanted": expected_image,
        "Portrait": make_scene("teal", ("coral", RIGHT), texture_box=RIGHT, size=(160, 240)),
        "Busy on the left": make_scene("teal", ("coral", RIGHT), texture_box=LEFT),
        "No coral": make_scene("teal", texture_box=RIGHT),
    }
    add_titled_photos(library, images, license="CC BY 4.0")
    library.add_photos(expected_image, title="Not for commerce", license="CC BY-NC 4.0")
    page.goto("/")
    add_color(page, "teal")
    add_color(page, "coral")
    check_option(page, "Position and copy space", "Left")
    check_option(page, "Shape, size and licence", "Landscape")
    page.get_by_label("Licence").select_option(label="Commercial use")
    assert (get_result_titles(page), get_result_titles(page, "partial")) == (["Wanted"], ["No coral"])
    expect(page.locator(".full").get_by_label("Room for text: left")).to_be_visible()


def test_mood_board_palette_with_red_excluded(page, library):
    mood_board = make_stripes(("teal", 0.45), ("wheat", 0.4), ("#c82020", 0.15))
    add_titled_photos(
        library, {"With red": mood_board, "Wanted": make_stripes("wheat", "teal"), "Other": make_stripes("purple")}
    )
    page.goto("/")
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Take colours from a picture").click()
    chooser.value.set_files({"name": "board.png", "mimeType": "image/png", "buffer": encode_image(mood_board)})
    expect(page.locator(".chip-edit")).to_have_count(3)
    assert get_result_titles(page) == ["With red"]
    page.get_by_label("Exclude", exact=True).check()
    page.get_by_label("vivid red").click()
    assert get_result_titles(page) == ["Wanted"]
    expect(page.locator(".chip-edit")).to_have_count(2)
    assert "With red" not in get_result_titles(page, "partial")
    assert page.request.get("/api/v1/status").json()["photos"] == 3


def test_mostly_grey_with_a_small_yellow_accent(page, library):
    accent_boxes = {"Wanted": (0.6, 0.6, 0.7, 0.75), "Too yellow": (0.3, 0.3, 0.8, 0.8), "No accent": (0, 0, 0, 0)}
    add_titled_photos(
        library, {title: make_scene("gray", ("gold", box), texture_box=LEFT) for title, box in accent_boxes.items()}
    )
    page.goto("/")
    add_color(page, "grey")
    page.get_by_label("vivid yellow").click()
    page.locator(".chip-edit", has_text="#ffd21f").click()
    page.get_by_role("radio", name="Between").check()
    page.get_by_label("Least share").fill("1")
    page.get_by_label("Greatest share").fill("5")
    page.get_by_role("button", name="Done").click()
    assert get_query_params(page)["c"] == ["grey", "ffd21f:1-5"]
    assert get_result_titles(page) == ["Wanted"]


def test_navy_products_on_white(page, library):
    images = {
        "Wanted": make_scene("white", ("navy", (0.4, 0.3, 0.6, 0.7))),
        "Navy among others": make_stripes(("orange", 0.3), ("navy", 0.4), ("green", 0.3)),
        "Red product": make_scene("white", ("red", (0.4, 0.3, 0.6, 0.7))),
    }
    add_titled_photos(library, images)
    page.goto("/")
    add_color(page, "navy")
    assert get_result_titles(page)[0] == "Navy among others"
    check_option(page, "Matching and order", "Ignore a plain backdrop")
    assert get_result_titles(page) == ["Wanted", "Navy among others"]
    expect(page.locator(".tile-caption").first).to_contain_text("100%")


def test_sky_with_orange_at_the_top(page, library):
    sunset = make_stripes(("#ff9416", 0.35), ("#202040", 0.65), horizontal=True)
    add_titled_photos(library, {"Wanted": sunset, "Orange below": sunset.rotate(180)}, tags=["sky"])
    library.add_photos(sunset, title="Curtain", tags=["stage"])
    page.goto("/")
    page.locator("summary", has_text="Keywords").click()
    page.get_by_label("Keywords").fill("sk")
    page.get_by_role("option", name="sky").click()
    page.get_by_label("vivid orange").scroll_into_view_if_needed()
    drag_mouse(page, get_center(page.get_by_label("vivid orange")), 0, 60)  # Dragging reveals the position grid.
    page.mouse.move(*get_center(page.get_by_label("Place at the top")))
    page.mouse.up()
    assert get_query_params(page) == {"c": ["ff9416:30@top"], "q": ["sky"]}
    assert (get_result_titles(page), get_result_titles(page, "partial")) == (["Wanted"], ["Orange below"])
