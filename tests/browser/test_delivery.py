"""Downloads, lightboxes and client links, end to end, on desktop and phone viewports."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from colorsearch.delivery.models import Enquiry
from colorsearch.library import edits
from tests.helpers.browser import add_titled_photos, drag_mouse, get_center
from tests.helpers.delivery import create_lightbox, make_camera_jpeg, read_zip
from tests.helpers.images import make_stripes
from tests.helpers.live_server import wait_until

VIEWPORTS = {"wide": {}, "phone": {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}}
MARKUP = "<img src=x onerror=alert(1)>"


def download_file(page, control):
    """Click `control` and return the path of the downloaded file."""
    with page.expect_download() as download:
        control.click()
    return download.value.path()


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def locate_item(page, title):
    return page.locator(".item", has=page.get_by_alt_text(title))


def sign_in(page, url, staff_client):
    page.context.add_cookies([{"name": "sessionid", "value": staff_client.cookies["sessionid"].value, "url": url}])


def copy_to_clipboard(page, button):
    """Click the button named `button` and return the clipboard text."""
    page.context.grant_permissions(["clipboard-read"])
    click_button(page, button)
    return wait_until(lambda: page.evaluate("navigator.clipboard.readText()"))


@pytest.mark.parametrize("screen", VIEWPORTS)
def test_search_results_download_singly_and_as_a_lightbox_zip(open_page, live_url, library, check_accessible, screen):
    images = {
        "Reef": make_camera_jpeg("teal", "gold"),
        MARKUP: make_stripes("teal", "navy"),
        "Lagoon": make_stripes("teal"),
    }
    add_titled_photos(library, images, credit="Ana Ruiz", usage_terms="Editorial use only")
    with open_page(live_url, **VIEWPORTS[screen]) as page:
        page.goto("/?c=teal")
        tiles = {title: page.locator(".tile", has=page.get_by_alt_text(title)) for title in images}
        tiles["Reef"].get_by_label("Download").click()
        dialog = page.get_by_role("dialog", name="Reef")
        expect(dialog).to_contain_text("Editorial use only")
        dialog.get_by_label("1:1").check()
        drag_mouse(page, get_center(dialog.locator(".crop-frame")), dx=-150)
        page.mouse.up()
        check_accessible(page)
        with Image.open(download_file(page, dialog.get_by_role("link", name="Download 1067 × 1067"))) as square:
            # The crop moved to the teal half.
            assert square.size == (1067, 1067) and square.getpixel((780, 500))[0] < 20
        click_button(page, "Close")

        for title in ("Lagoon", "Reef", MARKUP):
            tiles[title].locator("[data-pick]").click()
        page.get_by_role("link", name="Lightbox 3").click()
        expect(page.locator(".item h2")).to_have_text(["Lagoon", "Reef", MARKUP])
        locate_item(page, "Lagoon").get_by_label("Remove").click()
        locate_item(page, MARKUP).get_by_label("Move earlier").click()
        page.get_by_label("Note on Reef").fill("For the cover")
        page.get_by_label("Name of the lightbox").fill("Sea")
        page.keyboard.press("Tab")
        expect(page.get_by_role("link", name="Sea", exact=True)).to_be_visible()
        check_accessible(page)

        files, rows = read_zip(download_file(page, page.get_by_role("link", name="Download all")).read_bytes())
        assert [image.size for image in files.values()] == [(200, 100), (1600, 1067)]
        assert [(row["title"], row["note"]) for row in rows] == [(MARKUP, ""), ("Reef", "For the cover")]
        assert (
            copy_to_clipboard(page, "Copy link") == f"{live_url}/lightbox?ids={rows[0]['id']},{rows[1]['id']}&name=Sea"
        )
        page.emulate_media(media="print")
        printed_text = page.locator("main").inner_text()
        assert (
            all(text in printed_text for text in ("Sea", "Ana Ruiz", "For the cover"))
            and "Download" not in printed_text
        )


@pytest.mark.parametrize("screen", VIEWPORTS)
def test_client_link_works_until_it_is_revoked(open_page, live_url, library, staff_client, check_accessible, screen):
    (photo,) = library.add_photos(make_camera_jpeg(), title="Embargoed")
    edits.update_fields([photo.id], published=False)
    with open_page(live_url, **VIEWPORTS[screen]) as owner, open_page(live_url, **VIEWPORTS[screen]) as customer:
        sign_in(owner, live_url, staff_client)
        owner.goto(f"/lightbox?ids={photo.id}")
        click_button(owner, "Save as my lightbox")
        click_button(owner, "Share with a client")
        owner.get_by_label("Who is it for?").fill(MARKUP)
        owner.get_by_label("Grant full size").check()
        owner.get_by_label("Include unpublished").check()
        check_accessible(owner)
        click_button(owner, "Create link")

        customer.goto(copy_to_clipboard(owner, "Copy client link"))
        check_accessible(customer)
        click_button(customer, "Embargoed")
        with Image.open(
            download_file(customer, customer.get_by_role("link", name="Download 1800 × 1200"))
        ) as downloaded:
            assert downloaded.size == (1800, 1200)
        for image in customer.locator("img").all():
            expect(image).not_to_have_js_property("naturalWidth", 0)
        click_button(customer, "Close")
        click_button(customer, "Enquire")
        for label, text in {"Your name": "Kim", "Your email": "kim@example.org", "Message": "How much?"}.items():
            customer.get_by_label(label).fill(text)
        click_button(customer, "Send")
        expect(customer.locator("#toast")).to_contain_text("Sent")
        assert Enquiry.objects.get().photos == [photo.id]

        owner.reload()
        expect(owner.get_by_role("link", name="1 download")).to_be_visible()
        click_button(owner, "Revoke")
        click_button(owner, "Revoke link")
        expect(owner.locator(".client-links")).to_have_count(0)
        customer.get_by_role("link", name="Download all").click()
        expect(customer.locator("main")).to_contain_text("expired or been withdrawn")
        check_accessible(customer)


def test_legacy_shortlist_becomes_a_lightbox_that_can_be_reordered_and_emptied(page, library):
    red, blue, unpublished, _ = add_titled_photos(
        library, {name: make_stripes(name) for name in ("red", "blue", "lime", "crimson")}
    )
    edits.update_fields([unpublished.id], published=False)
    page.goto("/robots.txt")
    page.evaluate(f"localStorage.setItem('shortlist', '{blue.id},{unpublished.id},{red.id}')")

    page.goto("/about")
    page.get_by_role("link", name="Lightbox 2").click()
    titles = page.locator(".item h2")
    expect(titles).to_have_text(["blue", "red"])
    page.locator(".going-with [data-pick]").click()
    expect(titles).to_have_text(["blue", "red", "crimson"])
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        locate_item(page, "crimson").locator(".frame").drag_to(locate_item(page, "blue").locator(".frame"))
    locate_item(page, "blue").get_by_label("Remove").click()
    with page.expect_navigation():
        click_button(page, "Undo")
    expect(titles).to_have_text(["crimson", "blue", "red"])
    click_button(page, "Remove all photos")
    click_button(page, "Remove all")
    expect(page.locator("main")).to_contain_text("Nothing here yet")
    expect(titles).to_have_count(0)


def test_photo_page_saves_to_the_selected_lightbox_and_keeps_the_query(
    staff_page, staff_client, library, check_accessible
):
    page = staff_page
    (photo,) = library.add_photos(make_stripes("teal", "gold"), title="Reef")
    create_lightbox(staff_client, [], "Spring")

    page.goto(f"/photos/{photo.id}?c=teal&orientation=landscape")
    expect(page.locator("#back")).to_have_attribute("href", "/?c=teal&orientation=landscape")
    expect(page.get_by_role("region", name="Palette")).to_contain_text("Teal")
    check_accessible(page)
    click_button(page, "Choose a lightbox")
    page.get_by_label("Spring").check()
    page.get_by_label("A new lightbox").fill("Autumn")
    click_button(page, "Create and save")
    expect(page.locator("#toast")).to_contain_text("Autumn")

    lightboxes = staff_client.get("/api/v1/lightboxes").json()["lightboxes"]
    assert {lightbox["name"]: lightbox["photos"] for lightbox in lightboxes} == {
        "Spring": [photo.id],
        "Autumn": [photo.id],
    }


@pytest.mark.parametrize("target", ["Spring", "Autumn"])
def test_change_button_moves_a_saved_photo_to_another_lightbox(staff_page, staff_client, library, target):
    page = staff_page
    (photo,) = library.add_photos(make_stripes("teal", "gold"))
    create_lightbox(staff_client, [], "Spring")
    create_lightbox(staff_client, [], "For Acme")

    page.goto(f"/photos/{photo.id}")
    page.locator("[data-pick]").first.click()
    expect(page.locator("#toast")).to_contain_text("Saved to “For Acme”")
    click_button(page, "Change")
    if target == "Spring":
        click_button(page, "Spring")
    else:
        page.get_by_label("A new lightbox").fill(target)
        click_button(page, "Create and move")
    expect(page.locator("#toast")).to_contain_text(f"Moved to “{target}”")

    lightboxes = staff_client.get("/api/v1/lightboxes").json()["lightboxes"]
    assert [lightbox["name"] for lightbox in lightboxes if lightbox["photos"]] == [target]
