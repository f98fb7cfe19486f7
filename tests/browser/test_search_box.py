"""The search box parses a free-text query, and the page reports why results may be incomplete."""

from django.test import override_settings
from PIL import Image
from playwright.sync_api import expect
from skimage import data

from colorsearch.library import embedding_model
from colorsearch.server import worker
from extraction.embedding.source import InstallState
from tests.helpers.browser import add_titled_photos, get_query_params, get_result_titles, locate_chips, submit_query
from tests.helpers.embedding_model import real_model  # noqa: F401
from tests.helpers.images import make_stripes
from tests.helpers.stores import get_store_by_name

BLUE, SAND = "#2361d8", "#e8d8a8"


def test_parsed_query_becomes_chips_that_can_be_edited_undone_and_replaced(page, library, check_accessible):
    beach = make_stripes((BLUE, 0.6), (SAND, 0.4), horizontal=True)
    images = {
        "Dog on a beach": beach,
        "Dog on a beach with a ball": make_stripes((BLUE, 0.6), (SAND, 0.3), ("#d01818", 0.1)),
        "Dog on a beach, upright": beach.resize((160, 240)),
        "Boat": make_stripes(BLUE),
    }
    add_titled_photos(library, images)
    page.goto("/")
    submit_query(page, "dog on a beach, mostly blue, no red, landscape")
    expect(locate_chips(page)).to_have_text(["dog on a beach", "Edit blue", "no red", "Landscape"])
    assert get_result_titles(page) == ["Dog on a beach"]
    expect(page.get_by_text("Only titles, tags, credits and file names were searched")).to_be_visible()
    check_accessible(page)

    page.get_by_label("Remove no red").click()
    assert len(get_result_titles(page)) == 2
    expect(page.get_by_label("Describe the photo")).to_have_value("dog on a beach")
    page.go_back()
    page.reload()
    expect(page.get_by_label("Describe the photo")).to_have_value("dog on a beach, mostly blue, no red, landscape")

    locate_chips(page).last.click()
    expect(page.get_by_label("Landscape", exact=True)).to_be_focused()
    page.get_by_label("Cool", exact=True).check()
    submit_query(page, "boat -ball, 16:9")
    assert get_query_params(page) == {"about": ["boat"], "q": ["-ball"], "shape": ["16:9"], "temperature": ["cool"]}
    assert get_result_titles(page) == ["Boat"]


def test_ambiguous_word_can_switch_between_color_and_subject(phone, library):
    add_titled_photos(library, {"Sunset": make_stripes("#ff8c1a"), "An orange": make_stripes("green")})
    phone.goto("/")
    phone.get_by_label("Describe the photo").fill("ora")
    phone.get_by_role("option", name="orange", exact=True).tap()
    expect(locate_chips(phone)).to_have_text(["Edit orange"])
    assert get_result_titles(phone) == ["Sunset"]
    phone.get_by_role("button", name="“orange” as a subject").tap()
    assert (get_query_params(phone), get_result_titles(phone)) == ({"about": ["orange"]}, ["An orange"])
    expect(phone.get_by_role("button", name="“orange” as a colour")).to_be_visible()


def test_similar_look_accepts_typed_colors_and_drops_the_query_photo_palette(page, library):
    fences = {f"{color} fence": make_stripes(*[color, "white"] * 6) for color in ("red", "darkred", "green")}
    red, *_ = add_titled_photos(library, fences, index="all")
    page.goto(f"/?photo={red.id}")
    expect(page.locator(".chip-edit").first).to_be_visible()
    page.get_by_role("link", name="Similar look").click()
    assert get_query_params(page) == {"mode": ["look"], "photo": [str(red.id)]}

    submit_query(page, "like this, in green")
    assert get_result_titles(page) == ["green fence"]
    page.get_by_label("Remove green").click()
    assert len(get_result_titles(page)) == 2


def test_semantic_search_finds_an_untagged_subject_or_reports_no_match(page, library, real_model):  # noqa: F811
    add_titled_photos(library, {"1": Image.fromarray(data.chelsea()), "2": Image.fromarray(data.coffee())}, index="all")
    page.goto("/")
    submit_query(page, "eine Katze")
    assert get_result_titles(page) == ["1"]
    submit_query(page, "a tractor")
    assert get_result_titles(page) == []
    expect(page.locator(".notice").first).to_contain_text("No photo seems to show “a tractor”")


def test_page_shows_model_installation_status(page, library, tmp_path, monkeypatch):
    library.add_photos(make_stripes("teal"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with override_settings(MODEL="tests/siglip2-base-absent"):
        source = embedding_model.get_source()
        with source.get_lock():
            source.write_state(InstallState("downloading", 400, 1000))
            page.goto("/")
            expect(page.locator("#status")).to_contain_text("is being downloaded (40%)")
            source.write_state(InstallState("failed", error="the hub cannot be reached"))
            expect(page.locator("#status")).to_contain_text("could not be installed")


def test_page_shows_a_notice_while_an_index_is_being_repaired(page, library):
    photos = library.add_photos(make_stripes("teal"), make_stripes("teal", "white"), index="all")
    with page.expect_response("**/status?*"):
        page.goto("/")
    get_store_by_name("color").commit(delete=[photo.id for photo in photos])
    with page.expect_response("**/status?*"):
        page.get_by_label("vivid teal").click()
    expect(page.get_by_text("The search index is being repaired")).to_be_visible()

    worker.drain_queue()
    expect(page.locator(".tile")).to_have_count(2)
    expect(page.get_by_text("The search index is being repaired")).to_be_hidden()
