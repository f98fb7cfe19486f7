"""Colours for designers: harmonies of a colour, and palettes written as CSS, JSON or Adobe swatch files."""

import cmath
import json
import math
import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from colorsearch.core.errors import QueryError
from colorsearch.search.color.engine.query import parse_shade, parse_term
from extraction.color.codebook import get_codebook
from extraction.color.space import to_ucs

FormatName = Literal["css", "json", "ase"]

HUE_ROTATION_DEGREES = {"Complement": (180,), "Analogous": (-30, 30), "Triad": (120, 240), "Split": (150, 210)}
SHADE_LIGHTNESSES = (12, 25, 38, 51, 63)
GRAY_CHROMA = 3.0  # CAM16-UCS. A colour with less has no hue to rotate.
# Weights of the errors in lightness, chroma and hue when a colour is outside sRGB; chosen visually. No yellow is as
# dark as a blue, so a rotated hue compromises on lightness, and a shade on chroma.
ROTATION_WEIGHTS, SHADE_WEIGHTS = (0.4, 1.0, 4.0), (4.0, 0.7, 4.0)
# sRGB offsets around a code, on a grid that includes the greys.
_NEARBY_OFFSETS = np.indices((9, 9, 9)).reshape(3, -1).T * 4 - 16


@dataclass(frozen=True)
class Swatch:
    hex: str  # "#rrggbb"
    share: float | None = None  # Fraction of the image, from 0 to 1.


def parse_swatch(text: str) -> Swatch:
    """Parse a colour in query syntax, with an optional share. A word that is also a CSS name gets the CSS shade."""
    try:
        term = parse_term(text)
    except ValueError as error:
        raise QueryError("c", str(error)) from None
    rgb = parse_shade(re.split("[:@]", text)[0]) or term.color.rgb
    return Swatch(f"#{bytes(rgb).hex()}", term.share)


def compute_harmonies(color: str) -> dict[str, list[str]]:
    """Return the colours that go with `color` ("#rrggbb"), by harmony name. A grey gets only shades."""
    lightness, a, b = to_ucs(np.frombuffer(bytes.fromhex(color[1:]), np.uint8))
    tint = complex(a, b)
    rotated = {
        name: [
            _find_nearest_srgb(lightness, tint * cmath.rect(1, math.radians(angle)), ROTATION_WEIGHTS)
            for angle in angles
        ]
        for name, angles in HUE_ROTATION_DEGREES.items()
        if abs(tint) > GRAY_CHROMA
    }
    return rotated | {"Shades": [_find_nearest_srgb(shade, tint, SHADE_WEIGHTS) for shade in SHADE_LIGHTNESSES]}


def _find_nearest_srgb(lightness: float, tint: complex, weights: tuple[float, float, float]) -> str:
    """Return the "#rrggbb" nearest to the point with `lightness` and (a', b') = `tint`, by the error `weights`."""

    def find_best_index(points: np.ndarray) -> int:
        rotated = (points[:, 1] + 1j * points[:, 2]) * cmath.rect(1, -cmath.phase(tint))
        errors = np.stack([points[:, 0] - lightness, rotated.real - abs(tint), rotated.imag], 1)
        return int(np.linalg.norm(errors * weights, axis=1).argmin())

    center = get_codebook().rgb[find_best_index(get_codebook().points)] // 4 * 4
    nearby = np.clip(center + _NEARBY_OFFSETS, 0, 255).astype(np.uint8)
    return f"#{bytes(nearby[find_best_index(to_ucs(nearby))]).hex()}"


def _parse_channels(color: str) -> list[float]:
    return [channel / 255 for channel in bytes.fromhex(color.removeprefix("#"))]


def to_css(swatches: Sequence[Swatch]) -> bytes:
    lines = [
        f"  --color-{number}: {swatch.hex};" + ("" if swatch.share is None else f" /* {swatch.share * 100:.3g}% */")
        for number, swatch in enumerate(swatches, 1)
    ]
    return "\n".join([":root {", *lines, "}\n"]).encode()


def to_json(swatches: Sequence[Swatch]) -> bytes:
    palette = [{"hex": swatch.hex, "share": swatch.share and round(swatch.share, 4)} for swatch in swatches]
    return (json.dumps({"palette": palette}, indent=2) + "\n").encode()


def to_ase(swatches: Sequence[Swatch]) -> bytes:
    """Encode `swatches` as Adobe Swatch Exchange 1.0: a header, then one block per colour, all big-endian."""
    return struct.pack(">4sHHI", b"ASEF", 1, 0, len(swatches)) + b"".join(map(_encode_ase_block, swatches))


def _encode_ase_block(swatch: Swatch) -> bytes:
    color_entry, process_color = 1, 2
    name = swatch.hex + "\0"
    body = struct.pack(">H", len(name)) + name.encode("utf-16-be")
    body += struct.pack(">4s3fH", b"RGB ", *_parse_channels(swatch.hex), process_color)
    return struct.pack(">HI", color_entry, len(body)) + body


@dataclass(frozen=True)
class SwatchFormat:
    media_type: str
    write: Callable[[Sequence[Swatch]], bytes]


FORMATS: dict[FormatName, SwatchFormat] = {
    "css": SwatchFormat("text/css", to_css),
    "json": SwatchFormat("application/json", to_json),
    "ase": SwatchFormat("application/octet-stream", to_ase),
}
