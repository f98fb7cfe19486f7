"""Palette files and harmonies."""

import numpy as np
import pytest

from extraction.color.space import to_ucs


def export_swatches(client, format):
    return client.get(f"/api/v1/swatches?c=red:40&c=008080&format={format}")


def test_css_and_json_exports_have_the_expected_content(client):
    assert (
        export_swatches(client, "css").content
        == b":root {\n  --color-1: #ff0000; /* 40% */\n  --color-2: #008080;\n}\n"
    )
    assert export_swatches(client, "json").json()["palette"] == [
        {"hex": "#ff0000", "share": 0.4},
        {"hex": "#008080", "share": None},
    ]


def test_ase_export_has_the_expected_bytes(client):
    header = b"ASEF" + bytes.fromhex("0001 0000 00000002")
    red = bytes.fromhex("0001 00000024 0008") + "#ff0000\0".encode("utf-16-be")
    red += b"RGB " + bytes.fromhex("3f800000 00000000 00000000 0002")
    content = export_swatches(client, "ase").content
    assert content.startswith(header + red)
    assert len(content) == len(header) + 2 * len(red)


def test_harmonies_rotate_the_hue_and_preserve_the_lightness(client):
    def get_harmonies(color):
        return {
            harmony["name"]: harmony["colors"]
            for harmony in client.get(f"/api/v1/harmonies?c={color}").json()["harmonies"]
        }

    def to_lightness_and_chroma(color):
        lightness, a, b = to_ucs(np.frombuffer(bytes.fromhex(color[1:]), np.uint8))
        return lightness, complex(a, b)

    lightness, chroma = to_lightness_and_chroma("#b0705c")
    for color, angle in zip(get_harmonies("b0705c")["Triad"], (120, -120), strict=True):
        assert to_lightness_and_chroma(color)[0] == pytest.approx(lightness, abs=2)
        assert np.angle(to_lightness_and_chroma(color)[1] / chroma, deg=True) == pytest.approx(angle, abs=3)
    assert list(get_harmonies("gray")) == ["Shades"]


def test_words_are_listed_and_any_color_is_named(client):
    words = client.get("/api/v1/colors").json()["colors"]
    assert [word["name"] for word in words[:3]] == ["red", "orange", "yellow"]
    sky, shade = client.get("/api/v1/colors?c=Sky-Blue:30@top&c=008080").json()["colors"]
    assert sky in words
    assert (sky["name"], shade) == ("sky blue", {"hex": "#008080", "name": "teal", "word": False})


@pytest.mark.parametrize("path", ["swatches?c=nope", "swatches", "harmonies?c=12", "colors?c=teel"])
def test_invalid_color_names_its_parameter(client, path):
    response = client.get(f"/api/v1/{path}")
    assert (response.status_code, response.json()["parameter"]) == (400, "c")
