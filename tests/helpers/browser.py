"""Playwright actions and queries for the search page."""

from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect


def add_color(page, text):
    field = page.get_by_label("Hex code or colour name")
    field.fill(text)
    field.press("Enter")
    expect(field).to_have_value("")


def submit_query(page, text):
    page.get_by_label("Describe the photo").fill(text)
    page.keyboard.press("Enter")
    page.wait_for_function("text => history.state?.brief?.text === text", arg=text)


def dispatch_file_event(page, event_type, content):
    """Dispatch a "drop" or "paste" event that carries a file with the bytes `content`."""
    event = {
        "drop": "DragEvent('drop', { dataTransfer })",
        "paste": "ClipboardEvent('paste', { clipboardData })",
    }[event_type]
    page.evaluate(
        f"""bytes => {{
            const dataTransfer = new DataTransfer(), clipboardData = dataTransfer;
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "picture.png"));
            dispatchEvent(new {event});
        }}""",
        list(content),
    )


def check_option(page, section, label):
    """Expand the collapsible `section` and check its option `label`."""
    details = page.locator("details", has_text=section)
    if details.get_attribute("open") is None:
        details.locator("summary").click()
    details.get_by_label(label, exact=True).check()


def drag_mouse(page, start, dx, dy=0):
    """Press the mouse button at `start` and move by (`dx`, `dy`) pixels, without releasing it."""
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + dx, start[1] + dy, steps=4)


def get_center(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def get_query_params(page):
    return parse_qs(urlsplit(page.evaluate("location.href")).query)


def locate_chips(page):
    return page.locator(".chip:visible > :first-child")


def get_result_titles(page, match_type="full"):
    """Wait for the search to finish, and return the titles of the "full" or the "partial" matches."""
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")
    return page.locator(f".{match_type} img").evaluate_all("images => images.map(image => image.alt)")


def add_titled_photos(library, images, **fields):
    """Add one photo for each item of `images`, a dict from title to image, and return the photos."""
    return [library.add_photos(image, title=title, **fields)[0] for title, image in images.items()]
