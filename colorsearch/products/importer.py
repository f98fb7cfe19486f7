"""Idempotent bulk import of products and their reference images."""

import re
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.template.defaultfilters import pluralize

from colorsearch.imports.sources.directory_scanner import describe_error
from colorsearch.imports.sources.entries import READ_ERRORS, FileEntry
from colorsearch.products import references
from colorsearch.products.list_parser import ProductItem, ProductListError, open_items
from colorsearch.products.models import Product, compute_key
from colorsearch.products.product_lookup import find_renamed_products, is_misdecoded
from extraction.decoding import UnreadableImageError, check_byte_count
from extraction.subject.barcodes import normalize_code

ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)  # Excel's scientific notation for a barcode.
IN_MEMORY_BYTES = 32 * 1024**2


@dataclass
class ProductReport:
    used_count: int = 0  # Rows or files.
    new_product_count: int = 0
    new_image_count: int = 0
    existing_count: int = 0
    rejections: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_rejection(self, location: str, reason: str) -> None:
        self.rejections.append(f"{location}: {reason}")

    def __str__(self) -> str:
        added = f"Added {self.new_product_count:,} product{pluralize(self.new_product_count)}"
        added += f" and {self.new_image_count:,} reference picture{pluralize(self.new_image_count)}."
        counts = {"Already there": self.existing_count, "Left out": len(self.rejections)}
        return " ".join([added, *(f"{label}: {count:,}." for label, count in counts.items() if count)])


def import_path(path: Path) -> ProductReport:
    """Import a CSV file, a directory or a zip. Raises ProductListError if nothing can be imported."""
    report = ProductReport()
    with open_items(path, report.add_rejection, report.notes.append) as items:
        import_items(items, report)
    return report


def import_items(items: Sequence[ProductItem], report: ProductReport) -> None:
    """Import `items`, and record the outcome in `report`. An invalid item is skipped and changes nothing."""
    if not items and not report.rejections:
        raise ProductListError(
            "There are no products in this. Give a CSV of path,product, or a folder for each product."
        )
    items = [_drop_rounded_code(item, report) for item in items]
    id_by_key, first_with_code = find_renamed_products(items), dict[str, ProductItem]()
    item_by_id = {id_by_key[key]: item for item in items if (key := compute_key(item.product)) in id_by_key}
    for product_id, item in item_by_id.items():
        report.notes.append(_reconcile_name(Product.objects.get(id=product_id), item))
    for item in items:
        key = compute_key(item.product)
        first = first_with_code.get(key, item)
        if item.code and normalize_code(first.code) != normalize_code(item.code):
            report.add_rejection(
                item.location, f"{first.location} gives this name the code {first.code}. Two codes need two names."
            )
            continue
        with ExitStack() as stack:
            try:
                product = Product.objects.filter(Q(id=id_by_key[key]) if key in id_by_key else Q(key=key)).first()
                product = product or Product(name=item.product)
                note = _update_product(product, item)
                image = _copy_image(item.image, stack) if item.image else None
            except ValidationError as error:
                report.add_rejection(
                    item.location, " ".join(f"{name}: {texts[0]}" for name, texts in error.message_dict.items())
                )
            except UnreadableImageError as error:
                report.add_rejection(item.location, str(error))
            else:
                report.used_count += 1
                report.new_product_count += product.pk is None
                report.notes += [note] if note else []
                product.save()
                if item.code:
                    first_with_code.setdefault(key, item)
                if image:
                    _add_reference(item, product, image, report)


def _reconcile_name(product: Product, item: ProductItem) -> str:
    """Rename `product` only if its name is a misdecoding of that in `item`. Return a note for the report."""
    stored_name, listed_name = product.name, item.product
    if item.is_encoding_assumed or not is_misdecoded(stored_name, listed_name):
        return f"{listed_name} is in the catalogue as {stored_name}, and keeps that name."
    product.name = listed_name
    product.save()
    return f"The name {stored_name} was decoded wrongly, and is now {listed_name}."


def _drop_rounded_code(item: ProductItem, report: ProductReport) -> ProductItem:
    if not ROUNDED_NUMBER.fullmatch(item.code):
        return item
    report.notes.append(f"{item.location}: The code {item.code} was rounded by a spreadsheet, and is left out.")
    return replace(item, code="")


def _update_product(product: Product, item: ProductItem) -> str:
    """Apply the non-empty code and link of `item` to `product` without saving. Return a note, which may be empty."""
    note = ""
    if item.code and normalize_code(item.code) != normalize_code(product.code):
        if other := Product.objects.filter(code=item.code).first():
            note = f"{item.location}: {other} has the same code, so a barcode cannot tell the two apart."
        elif product.code:
            note = f"{item.location}: The code of {product} was {product.code}, and is now {item.code}."
        product.code = item.code
    if item.link:
        product.link = item.link if ":" in item.link else f"https://{item.link}"
    product.clean_fields()
    return note


def _copy_image(entry: FileEntry, stack: ExitStack) -> IO[bytes]:
    """Return a validated copy of `entry`. Zip members seek slowly, and a file could change after validation."""
    check_byte_count(entry.size)
    copy = stack.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES))  # noqa: SIM115
    try:
        with entry.open() as source:
            shutil.copyfileobj(source, copy)
    except READ_ERRORS as error:
        raise UnreadableImageError(describe_error(error)) from error
    references.validate_image(copy)
    return copy


def _add_reference(item: ProductItem, product: Product, image: IO[bytes], report: ProductReport) -> None:
    assert item.image
    reference, created = references.add_image(product, image, item.image.name)
    report.new_image_count += created
    report.existing_count += not created
    if created and (warning := references.get_duplicate_warning(reference)):
        report.notes.append(f"{item.location}: {warning}")
