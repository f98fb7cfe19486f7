"""Fixtures that drive Chromium against the test library. A console error or an off-site request fails the test."""

import os
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP_OPTIONS = {"viewport": {"width": 1280, "height": 900}}
PHONE_OPTIONS = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
TIMEOUT_MS = 120_000  # Only ends a hung test. It is long because the first search may compile kernels.


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. Module-scoped, because Playwright keeps an event loop running in this thread."""
    executable_names = ("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright, pytest.MonkeyPatch.context() as patch:
        executable = next(
            filter(None, map(shutil.which, [*executable_names, playwright.chromium.executable_path])), None
        )
        if not executable:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")  # Playwright's event loop never runs Django code.
        expect.set_options(timeout=TIMEOUT_MS)
        with playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS) as chromium:
            yield chromium


@pytest.fixture
def open_page(browser, request):
    """Provide a context manager for any site: `with open_page(url, **context_options) as page`."""
    expected_statuses = getattr(request, "param", ["4"])  # Prefixes of status codes. Parametrize indirectly to change.

    @contextmanager
    def open_in_new_context(url, **options):
        errors = []

        def check_message(message):
            # Chromium also logs every 4xx response, which some tests provoke on purpose.
            if message.type == "error" and not any(f"status of {code}" in message.text for code in expected_statuses):
                errors.append(message.text)

        with browser.new_context(base_url=url, reduced_motion="reduce", **DESKTOP_OPTIONS | options) as context:
            context.set_default_timeout(TIMEOUT_MS)
            context.on("console", check_message)
            context.on("weberror", lambda web_error: errors.append(web_error.error.stack))
            context.on(
                "request", lambda request: url in request.url or errors.append(f"Off-site request: {request.url}")
            )
            yield context.new_page()
        assert not errors

    return open_in_new_context


@pytest.fixture
def page(open_page, live_url, library):
    with open_page(live_url) as page:
        yield page


@pytest.fixture
def phone(open_page, live_url, library):
    """`page` with a phone's viewport and touch input."""
    with open_page(live_url, **PHONE_OPTIONS) as page:
        yield page


@pytest.fixture
def staff_page(page, live_url, staff_client):
    """`page`, signed in as a superuser."""
    cookies = staff_client.cookies.items()
    page.context.add_cookies([{"name": name, "value": cookie.value, "url": live_url} for name, cookie in cookies])
    return page


@pytest.fixture
def check_accessible():
    """Provide a function that asserts that a page has no serious axe violation and no horizontal overflow."""

    def assert_accessible(page):
        page.wait_for_selector("[aria-busy=true]", state="detached")  # Outdated results are dimmed on purpose.
        violations = Axe().run(page).response["violations"]
        serious_violations = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
        assert not [
            (violation["id"], [node["html"] for node in violation["nodes"]]) for violation in serious_violations
        ]
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]

    return assert_accessible
