"""Parsing licence statements into standard codes and deed URLs."""

import pytest

from colorsearch.library.licenses import build_deed_url, infer_license, parse_code, resolve_url

CC_URL = "https://creativecommons.org/"


@pytest.mark.parametrize(
    ("text", "deed"),
    [
        ("Attribution 4.0 International (CC BY 4.0)", "licenses/by/4.0/"),
        ("CC BY-SA 3.0 DE", "licenses/by-sa/3.0/de/"),
        ("Attribution-NonCommercial-No Derivative Works 3.0 United States", "licenses/by-nc-nd/3.0/us/"),
        ("Attribution-ShareAlike 3.0 Germany (CC BY-SA 3.0 DE)", "licenses/by-sa/3.0/de/"),
        ("CC BY 3.0 NO", "licenses/by/3.0/no/"),
        ("cc-by-3.0-igo", "licenses/by/3.0/igo/"),
        ("http://creativecommons.org/licenses/by/2.1/jp/deed.en", "licenses/by/2.1/jp/"),
        (f"{CC_URL}licenses/by/4.0/deed.de", "licenses/by/4.0/"),
        ("Attribution License", "licenses/by/2.0/"),
        ("© 2020, Ann Lee. Some rights reserved. CC BY-ND 2.5", "licenses/by-nd/2.5/"),
        ("CC BY 4.0 © Ann Lee", "licenses/by/4.0/"),
        ("This work by Ann is licensed under a Creative Commons Attribution 4.0 License.", "licenses/by/4.0/"),
        ("CC0 1.0 Universal (CC0 1.0) Public Domain Dedication", "publicdomain/zero/1.0/"),
        ("Ann Lee / CC BY-SA 4.0", "licenses/by-sa/4.0/"),
        ("CC BY-NC 2.0 - Ann Lee", "licenses/by-nc/2.0/"),
        ("Namensnennung - Keine Bearbeitung 3.0 Deutschland (CC BY-ND 3.0 DE)", "licenses/by-nd/3.0/de/"),
        ("Creative Commons Attribution 4.0 International Public License", "licenses/by/4.0/"),
        ("This work is marked with CC0 1.0", "publicdomain/zero/1.0/"),
        ("Public Domain Work", "publicdomain/mark/1.0/"),
    ],
)
def test_license_text_maps_to_its_deed_url(text, deed):
    assert build_deed_url(parse_code(text), text) == CC_URL + deed


@pytest.mark.parametrize(
    "text",
    [
        "CC BY 4.0 for editorial use",
        "CC BY 4.0 (ask first)",
        "Attribution (CC BY-ND)",
        "© Ann, not CC BY",
        "This is not licensed under CC BY 4.0",
        "© Ann. All rights reserved. CC BY",
        "Attribution 4.0 (CC BY-NC 4.0)",
        "Ann, CC BY 4.0 or CC BY-NC 4.0",
        "© Ann",
        "by Ann",
    ],
)
def test_qualified_or_contradictory_text_has_no_license_code(text):
    assert parse_code(text) == ""


@pytest.mark.parametrize(
    ("rights", "terms", "license_url", "text", "code"),
    [
        ("", "", f"{CC_URL}licenses/by-sa/3.0/de/", "CC BY-SA 3.0 DE", "cc-by-sa"),
        ("Ann Lee", "Creative Commons Attribution 4.0", "", "© Ann Lee, CC BY 4.0", "cc-by"),
        ("© Ann", "", f"{CC_URL}publicdomain/zero/1.0/", "© Ann, CC0", "cc0"),
        ("All rights reserved", "", f"{CC_URL}licenses/by/4.0/", "All rights reserved", "all-rights-reserved"),
        ("© Ann", "Attribution", "https://example.com/terms", "© Ann", ""),
    ],
)
def test_open_license_is_recognized_in_any_metadata_field(rights, terms, license_url, text, code):
    assert (infer_license(rights, terms, license_url), parse_code(text)) == (text, code)


@pytest.mark.parametrize(
    ("text", "embedded_url", "expected_url"),
    [
        ("CC BY", f"{CC_URL}licenses/by/3.0/de/", f"{CC_URL}licenses/by/3.0/de/"),
        ("CC BY-NC 4.0", f"{CC_URL}licenses/by/4.0/", f"{CC_URL}licenses/by-nc/4.0/"),
        ("Rights managed", f"{CC_URL}licenses/by/4.0/", ""),
        ("Rights managed", "https://example.com/terms", "https://example.com/terms"),
    ],
)
def test_license_url_never_points_to_another_licenses_deed(text, embedded_url, expected_url):
    assert resolve_url(parse_code(text), text, embedded_url) == expected_url
