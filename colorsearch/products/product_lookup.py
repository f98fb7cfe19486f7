"""Matching of the product names in a list to the catalogue, including renamed products."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

from colorsearch.imports.sources.entries import READ_ERRORS
from colorsearch.library.storage.originals import compute_digest
from colorsearch.products.list_parser import ProductItem
from colorsearch.products.models import Product, Reference, compute_key
from extraction.decoding import UnreadableImageError, check_byte_count
from extraction.metadata import clean_line
from extraction.metadata.encoding import decode_text
from extraction.subject.barcodes import normalize_code

# The encodings of CSV exports on macOS, DOS and Windows. UTF-8 is misread if the file has an invalid byte.
SPREADSHEET_ENCODINGS = (
    *("utf-8", "mac_roman", "mac_latin2", "mac_cyrillic", "cp437", "cp850", "cp852", "cp866", "cp874"),
    *(f"cp{code_page}" for code_page in (932, 936, 949, 950, *range(1250, 1259))),
)


def find_renamed_products(items: Sequence[ProductItem]) -> dict[str, int]:
    """Map the keys of names in `items` that the catalogue lacks to the IDs of products stored under other names.

    A match is not in `items`, and has the same code, or no conflicting code and at least half of the images.
    """
    listed = defaultdict(list)
    for item in items:
        listed[compute_key(item.product)].append(item)
    catalog = list(Product.objects.values_list("key", "id", "code"))
    unlisted = {product: normalize_code(code) for key, product, code in catalog if key not in listed}
    by_code = {code: product for product, code in unlisted.items() if code}
    renamed = {}
    for key in sorted(listed.keys() - {key for key, _, _ in catalog}) if unlisted else ():
        code = next((normalize_code(item.code) for item in listed[key] if item.code), "")
        candidates = (id for id in _find_by_images(listed[key]) if not (code and unlisted.get(id)))
        product = by_code.get(code) or next((id for id in candidates if id in unlisted), None)
        if product in unlisted:
            renamed[key] = product
            del unlisted[product]
    return renamed


def is_misdecoded(stored_name: str, listed_name: str) -> bool:
    """Return True if a non-Unicode CSV that held `listed_name` could have been decoded to `stored_name`."""
    for encoding, line_ending in itertools.product(SPREADSHEET_ENCODINGS, (b"\n", b"\r")):
        with suppress(UnicodeEncodeError):
            # The byte 0xFF, which is invalid in UTF-8, stands for the rest of the file.
            text = decode_text(b"\xff" + line_ending + listed_name.encode(encoding)).text
            if clean_line(text[1:]) == stored_name:
                return True
    return False


def _find_by_images(items: list[ProductItem]) -> list[int]:
    """Return the IDs of the products that have at least half of the images in `items`, best match first."""
    digests = set()
    for entry in (item.image for item in items if item.image):
        with suppress(*READ_ERRORS, UnreadableImageError):  # The importer reports these.
            check_byte_count(entry.size)
            with entry.open() as file:
                digests.add(compute_digest(file))
    counts = Counter(Reference.objects.filter(photo__digest__in=digests).values_list("product", flat=True))
    return [product for product, count in counts.most_common() if 2 * count >= len(digests)]
