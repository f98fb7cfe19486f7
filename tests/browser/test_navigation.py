"""Tabs, links and the Back button preserve the query, and controls are shown only where they apply."""

from playwright.sync_api import expect

from colorsearch.products.models import Product
from tests.helpers.browser import add_titled_photos, get_query_params, get_result_titles, locate_chips, submit_query
from tests.helpers.images import make_stripes


def open_in_new_tab(page, link):
    with page.context.expect_page() as new_page:
        link.click(modifiers=["Control"])
    new_page.value.wait_for_load_state()
    return new_page.value


def test_photo_or_a_mode_in_a_new_tab_keeps_the_search(page, library):
    library.add_photos(make_stripes("teal"), title="Sea")
    page.goto("/?c=teal&orientation=landscape")
    page.get_by_label("Cool", exact=True).check()
    expected_params = get_query_params(page)
    assert get_result_titles(page) == ["Sea"]

    photo_tab = open_in_new_tab(page, page.locator(".tile-photo"))
    photo_tab.locator("#back").click()
    photo_tab.wait_for_url("/?*")
    assert get_query_params(photo_tab) == expected_params
    assert get_query_params(open_in_new_tab(page, page.get_by_role("link", name="Similar look"))) == expected_params | {
        "mode": ["look"]
    }


def test_back_button_restores_the_scroll_position(page, library):
    library.add_photos(*(make_stripes("teal", size=(30 + index, 20)) for index in range(70)))
    page.goto("/")
    page.locator(".tile").last.scroll_into_view_if_needed()
    last_tile = page.locator(".tile").nth(69)
    last_tile.get_by_label("More like these colours").click()
    expect(page.locator(".chip-edit")).to_have_count(1)
    expect(page.locator(".tile").first).to_be_in_viewport()

    page.go_back()
    expect(last_tile).to_be_in_viewport()
    last_tile.locator(".tile-photo").click()
    page.locator("#back").click()
    expect(last_tile).to_be_in_viewport()


def test_first_results_are_embedded_in_the_page(page, library):
    add_titled_photos(library, {"Sea": make_stripes("teal"), "Sand": make_stripes("wheat")})
    request_urls = []
    page.on("request", lambda request: request_urls.append(request.url))
    page.goto("/?c=teal&q=&min_width=10")
    assert get_result_titles(page) == ["Sea"]
    assert not [url for url in request_urls if "/search/color?" in url or "/colors?" in url]

    page.get_by_label("Remove teal").click()
    assert get_result_titles(page) == ["Sand", "Sea"]


def test_placeholder_query_finds_results_without_the_model(page, library):
    add_titled_photos(library, {"Sky": make_stripes(("#2050d0", 0.7), ("white", 0.3))})
    page.goto("/")
    submit_query(page, page.get_by_label("Describe the photo").get_attribute("placeholder").removeprefix("Try: "))
    assert get_result_titles(page) == ["Sky"]


def test_products_and_memorability_show_only_where_they_apply(staff_page, open_page, live_url):
    with open_page(live_url) as visitor:
        visitor.goto("/")
        expect(visitor.locator(".modes a")).to_have_text(["Search", "Similar look", "Same object"])
        expect(visitor.get_by_text("Most memorable first")).to_have_count(0)
    Product.objects.create(name="Soap")
    staff_page.goto("/")
    expect(staff_page.get_by_text("Most memorable first")).to_have_count(1)
    staff_page.get_by_role("link", name="Product").click()
    expect(staff_page.get_by_role("heading", name="Name a product")).to_be_visible()


def test_all_controls_fit_in_a_phone_viewport(phone, library, check_accessible):
    photos = library.add_photos(make_stripes("teal", "coral"), make_stripes("teal", "coral", size=(100, 240)))
    Product.objects.create(name="Soap")
    ids = ",".join(str(photo.id) for photo in photos)
    for query in ("", f"?c=teal&c=coral:30&not=purple&min_width=10&tolerance=loose&ids={ids}"):
        phone.goto(f"/{query}")
        assert len(get_result_titles(phone)) == 2
        expect(phone.locator("#starter button:visible")).to_have_count(0 if query else 2)
        for control in phone.locator("a:visible:not(.skip), button:visible").all():
            box = control.bounding_box()
            assert 0 <= box["x"] <= phone.viewport_size["width"] - box["width"], control.inner_text()
    for name in ("Save to lightbox", "Download"):
        for tile in phone.locator(".tile").all():
            expect(tile.get_by_label(name)).to_be_visible()
            expect(tile.get_by_label(name)).to_have_css("content-visibility", "visible")
    expect(locate_chips(phone).filter(has_text="2 chosen photos")).to_be_visible()
    check_accessible(phone)
    phone.get_by_role("link", name="Open as a lightbox").tap()
    phone.wait_for_url(f"/lightbox?ids={ids}")
