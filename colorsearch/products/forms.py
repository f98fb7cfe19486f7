"""The admin forms for one product with new reference images, and for bulk loading."""

import io
from contextlib import ExitStack
from functools import partial
from itertools import accumulate
from typing import IO, Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from colorsearch.imports.sources.entries import FileEntry, FileKind, classify_name
from colorsearch.imports.sources.exclusions import LIBRARY_REASON, is_library
from colorsearch.products import references
from colorsearch.products.importer import ProductReport, import_items
from colorsearch.products.list_parser import Parts, ProductListError, open_zip_members, parse_items, split_path
from colorsearch.products.models import Product
from extraction.decoding import UnreadableImageError
from extraction.metadata import clean_line

MAX_IMAGES = 2000  # They are processed within the request.
MANIFEST = TypeAdapter(list[tuple[str, NonNegativeInt]])


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        return list(data or [])


class ProductForm(forms.ModelForm):
    pictures = FilesField(
        label="Add reference pictures",
        required=False,
        help_text="A catalogue picture, and a few phone photos with the product in the middle, from different sides. "
        "Visitors see them unless you untick that afterwards.",
    )

    class Meta:
        model = Product
        fields = ["name", "code", "link"]

    def clean_pictures(self) -> list[UploadedFile]:
        for image in self.cleaned_data["pictures"]:
            try:
                references.validate_image(image)
            except UnreadableImageError as error:
                self.add_error(None, f"{image.name}: {error}")
        return self.cleaned_data["pictures"]


class ProductLoadForm(forms.Form):
    """Django accepts 100 files per request and drops their paths, so load.js sends one file and a `manifest`."""

    sheet = forms.FileField(
        label="List",
        required=False,
        help_text="A CSV with the columns path and product, and optionally code and link.",
    )
    pictures = FilesField(label="Pictures or zips", required=False, help_text="The files that the list names.")
    folder = FilesField(
        required=False,
        widget=FilesInput({"webkitdirectory": True}),
        help_text="Without a list, each picture's product is the name of the folder that it is in.",
    )
    manifest = forms.CharField(required=False, widget=forms.HiddenInput)

    def save(self) -> ProductReport:
        """Import the uploaded products. Raises ProductListError if nothing can be imported."""
        report, sheet = ProductReport(), self.cleaned_data["sheet"]
        with ExitStack() as stack:
            files = self._get_entries()
            if is_library(part for parts in files for part in parts):
                raise ProductListError(LIBRARY_REASON)
            for parts, entry in list(files.items()):
                if entry.kind is FileKind.ZIP:
                    files |= open_zip_members(files.pop(parts), stack)
            if not files and not sheet:
                raise ProductListError("Choose a list with its pictures, a zip, or a folder.")
            sheet_entry = sheet and _build_entry(sheet.name, sheet, 0, sheet.size)
            items = parse_items(files, report.add_rejection, report.notes.append, sheet_entry)
            if len(items) > MAX_IMAGES:
                advice = "For more, use colorsearch ingest --products."
                raise ProductListError(f"The limit is {MAX_IMAGES:,} pictures at once. {advice}")
            import_items(items, report)
        return report

    def _get_entries(self) -> dict[Parts, FileEntry]:
        uploads = self.cleaned_data["pictures"] + self.cleaned_data["folder"]
        if not self.cleaned_data["manifest"]:
            return {(upload.name,): _build_entry(upload.name, upload, 0, upload.size) for upload in uploads}
        try:
            manifest = MANIFEST.validate_json(self.cleaned_data["manifest"])
        except ValidationError:
            manifest = []
        sizes = [size for _, size in manifest]
        if [upload.size for upload in uploads] != [sum(sizes)] or not all(split_path(path) for path, _ in manifest):
            raise ProductListError("The upload is incomplete. Choose the files again.")
        return {
            split_path(path): _build_entry(split_path(path)[-1], uploads[0], start, size)
            for (path, size), start in zip(manifest, accumulate(sizes, initial=0), strict=False)
        }


def _build_entry(name: str, upload: IO[bytes], start: int, size: int) -> FileEntry:
    name = clean_line(name)
    open_slice = partial(_FileSlice, upload, start, size)
    return FileEntry(name, name, classify_name(name), size, False, open_slice)  # type: ignore[arg-type]


class _FileSlice(io.RawIOBase):
    """A read-only view of `size` bytes of `file`, from offset `start`."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self.file, self.start, self.size, self.position = file, start, size, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.size)[whence])
        return self.position

    def read(self, size: int = -1) -> bytes:
        remaining = max(0, self.size - self.position)
        self.file.seek(self.start + self.position)
        content = self.file.read(remaining if size < 0 else min(size, remaining))
        self.position += len(content)
        return content
