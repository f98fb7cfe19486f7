"""A race: a photo is deleted after an import finds the same bytes in storage, but before it creates the new photo."""

import io

import pytest
from django.core.files.storage import default_storage

from colorsearch.imports import importer
from colorsearch.indexing import cleanup
from colorsearch.library import catalog
from colorsearch.library.models import Photo
from colorsearch.library.permissions import ALL_PERMISSIONS
from colorsearch.library.storage import originals
from colorsearch.products import references
from colorsearch.products.models import Product
from tests.helpers.flickr_export import make_image_bytes, make_zip
from tests.helpers.imports import count_outcomes, get_public_filenames, run_worker, write_files

CONTENT = make_image_bytes(1)


@pytest.fixture(autouse=True, params=["file removed", "removal pending"])
def concurrent_deletion(library, monkeypatch, request):
    (old_photo,) = library.add_photos(CONTENT)
    store_original, ids_to_delete = originals.store_original, [old_photo.id]

    def store_and_delete(stream):
        name = store_original(stream)
        if name == old_photo.file and ids_to_delete:
            catalog.delete_photos([ids_to_delete.pop()])
            if request.param == "file removed":
                cleanup.process_removals()
        return name

    for module in (originals, references):
        monkeypatch.setattr(module, "store_original", store_and_delete)


def read_original(filename):
    run_worker()
    with default_storage.open(Photo.objects.get(filename=filename).file) as file:
        return file.read()


def test_photo_from_a_zip_retains_its_original(ingest, tmp_path):
    run = ingest(write_files(tmp_path, {"p.zip": make_zip({"a.jpg": CONTENT, "b.jpg": make_image_bytes(2)})}) / "p.zip")
    assert (count_outcomes(run), get_public_filenames()) == ({"Imported": 2, "Held back": 1}, {"b.jpg"})
    assert (read_original("a.jpg"), read_original("b.jpg")) == (CONTENT, make_image_bytes(2))


def test_photo_from_the_api_retains_its_original():
    importer.import_image(io.BytesIO(CONTENT), "a.jpg", {}, True, ALL_PERMISSIONS)
    assert read_original("a.jpg") == CONTENT


def test_reference_image_retains_its_original():
    references.add_image(Product.objects.create(name="Tea"), io.BytesIO(CONTENT), "a.jpg")
    assert read_original("a.jpg") == CONTENT
