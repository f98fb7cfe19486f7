"""Barcode reading, and the normalisation of codes for comparison with product codes."""

import re
from dataclasses import dataclass

import cv2
import numpy as np
import zxingcpp

DECODE_SIDE_PIXELS = 1600  # A barcode needs to be about 200 pixels wide, so it may span an eighth of the frame.
# Format names, not zxing-cpp objects: it prints a leak report if one of those is alive at exit.
RETAIL_FORMATS = "AllRetail"
ALL_FORMATS = "AllRetail,Code128,Code39,ITF,QRCode,DataMatrix"
# The reader scans rows and columns, which cross a whole barcode only if it is rotated by less than about 20 degrees.
ROTATION_DEGREES = (0, 30, 60)
_GS1_GTIN = re.compile(r"(?:\(01\)|/01/)(\d{8,14})")  # As an element string, or in a Digital Link.


@dataclass(frozen=True)
class Barcode:
    key: str  # The result of `normalize_code`.
    is_gtin: bool  # True if it identifies a product, unlike a batch number or an advertising link.
    center: complex  # x + iy, in fractions of the image's width and height.


def normalize_code(code: str) -> str:
    """Return `code` without case, separators or leading zeros, which UPC-A and spreadsheets drop from an EAN-13."""
    compact = re.sub(r"[\s'’-]", "", code).casefold()
    return compact.lstrip("0") or compact if compact.isdecimal() else compact


def is_gtin(code: str) -> bool:
    """Return True if `code` is an EAN, UPC or ISBN-13 with a correct check digit."""
    key = normalize_code(code)
    if not key.isdecimal() or not 7 <= len(key) <= 14:
        return False
    return sum(int(digit) * (3 if index % 2 else 1) for index, digit in enumerate(reversed(key))) % 10 == 0


def read_barcodes(gray: np.ndarray) -> list[Barcode]:
    """Return the barcodes in the image `gray`, nearest to its centre first. The list may contain duplicates."""
    height, width = gray.shape
    barcodes = []
    for angle in ROTATION_DEGREES:
        rotation = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
        rotated = cv2.warpAffine(gray, rotation, (width, height)) if angle else gray
        formats = zxingcpp.barcode_formats_from_str(RETAIL_FORMATS if angle else ALL_FORMATS)
        for result in zxingcpp.read_barcodes(rotated, formats, try_invert=False):
            first, last = result.position.top_left, result.position.bottom_right
            x, y = cv2.invertAffineTransform(rotation) @ ((first.x + last.x) / 2, (first.y + last.y) / 2, 1)
            text = gtin_match[1] if (gtin_match := _GS1_GTIN.search(result.text)) else result.text
            barcodes.append(Barcode(normalize_code(text), is_gtin(text), complex(x / width, y / height)))
    barcodes.sort(key=lambda barcode: abs(barcode.center - (0.5 + 0.5j)))
    return barcodes
