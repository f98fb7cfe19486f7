"""Importing products from CSV lists, directories and zips, on disk and through the admin."""

import json
import shutil

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from colorsearch.products.importer import import_path
from colorsearch.products.list_parser import ProductListError
from colorsearch.products.models import Product, Reference
from colorsearch.products.recognition.index import APPEARANCE_LAYOUT
from indexfiles.store import SegmentStore
from tests.helpers.images import encode_image
from tests.helpers.live_server import LiveSite
from tests.helpers.product_images import PRODUCTS, draw_shelf

LOAD_URL = "/admin/products/product/load/"
EXPECTED_REFERENCES = sorted((name, "front.png") for name in PRODUCTS)


def list_references():
    """Return the sorted (product name, file name) pairs of all references."""
    return sorted(Reference.objects.values_list("product__name", "photo__filename"))


def make_upload(name, seed=1):
    return SimpleUploadedFile(name, encode_image(draw_shelf(seed, (64, 64))))


def zip_directory(directory, target):
    return target.with_name(shutil.make_archive(target, "zip", directory).rpartition("/")[2])


@pytest.mark.parametrize("source", ["list", "folder", "zip of folders", "zip with list"])
def test_every_source_layout_imports_the_same_catalog_idempotently(library, product_csv, tmp_path_factory, source):
    archive, image_directory = tmp_path_factory.mktemp("zips") / "products", product_csv.parent / "pictures"
    (image_directory / "Soap" / ".DS_Store").write_text("clutter")
    sources = {"list": product_csv, "folder": image_directory}
    path = sources.get(source) or zip_directory(
        image_directory if source == "zip of folders" else product_csv.parent, archive
    )

    assert str(import_path(path)) == "Added 4 products and 4 reference pictures."
    assert str(import_path(path)) == "Added 0 products and 0 reference pictures. Already there: 4."
    assert list_references() == EXPECTED_REFERENCES


def test_spreadsheet_csv_dialect_is_accepted(library, product_csv):
    rows = [
        "Our range;;;",
        "Product Name;EAN;Image;URL",
        '"Crème; 30%";0012345;pictures\\Soap\\front.png;example.com/cream',
        ";;;",
        "Cocoa;7,31087E+12;pictures/Cocoa/front.png;",
        "COCOA ;;;https://example.com/cocoa",
    ]
    product_csv.write_bytes("\r\n".join(rows).encode("utf-16"))

    report = import_path(product_csv)

    assert list(Product.objects.values_list("name", "code", "link")) == [
        ("Cocoa", "", "https://example.com/cocoa"),
        ("Crème; 30%", "0012345", "https://example.com/cream"),
    ]
    assert not report.rejections
    assert "line 5" in report.notes[0]
    assert "rounded" in report.notes[0]


@pytest.mark.parametrize(
    ("name", "encoding", "line_ending"),
    [
        ("Café à Zürich", "mac_roman", "\n"),
        ("Crème", "mac_roman", "\n"),
        ("Café", "cp1252", "\r"),
        ("Мыло", "cp1251", "\n"),
    ],
)
def test_utf8_list_corrects_misdecoded_names_and_not_the_reverse(library, product_csv, name, encoding, line_ending):
    rows = f"path,product{line_ending}pictures/Soap/front.png,{name}"
    product_csv.write_bytes(rows.encode(encoding))
    (warning,) = import_path(product_csv).notes
    assert warning.startswith(f"{product_csv.name}: The file is not Unicode")
    assert Product.objects.get().name != name

    for content in (rows.encode(), rows.encode(encoding)):
        product_csv.write_bytes(content)
        import_path(product_csv)
        assert list_references() == [(name, "front.png")]


def test_names_that_differ_in_case_are_one_product_in_any_alphabet(staff_client, product_csv):
    product_csv.write_text("path,product\npictures/Soap/front.png,Äpfel\npictures/Cocoa/front.png,äpfel", "utf-8")
    form = {"name": "a\u0308PFEL", "references-TOTAL_FORMS": 0, "references-INITIAL_FORMS": 0}

    import_path(product_csv)

    assert list_references() == [("Äpfel", "front.png")] * 2
    assert "A product with this name exists" in staff_client.post("/admin/products/product/add/", form).text
    assert staff_client.post(f"/admin/products/product/{Product.objects.get().id}/change/", form).status_code == 302


def test_migration_merges_products_whose_names_normalize_equally(library):
    photos = library.add_photos(draw_shelf(1, (64, 64)), draw_shelf(2, (64, 64)), index=None)
    old_apps = MigrationExecutor(connection).migrate([("products", "0001_initial")]).apps
    try:
        for photo, name, code in zip(photos, ["Äpfel", "a\u0308pfel"], ["", "42"], strict=True):
            product = old_apps.get_model("products", "Product").objects.create(name=name, code=code)
            product.references.create(photo_id=photo.id)
    finally:
        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())

    assert Product.objects.values_list("name", "key", "code").get() == ("Äpfel", "äpfel", "42")
    assert list_references() == [("Äpfel", "0.png"), ("Äpfel", "1.png")]


def test_invalid_rows_are_reported_and_the_rest_are_imported(library, product_csv):
    (product_csv.parent / "cut.png").write_bytes(encode_image(draw_shelf(1))[:900])
    (product_csv.parent / "empty.png").touch()
    valid_path = "pictures/Soap/front.png"
    errors_by_row = {
        "gone.png,A,": "No such file",
        "cut.png,B,": "cut short",
        "empty.png,C,": "empty",
        "pictures,D,": "not an ordinary file",
        f"{valid_path},,": "no product",
        ",E,": "no path",
        f"{valid_path},F,javascript:alert(1)": "valid URL",
        f"{valid_path},{'G' * 201},": "at most 200",
        f"{valid_path},Milk, 3%,fat": "more cells",
    }
    product_csv.write_text("\n".join(["path,product,link", *errors_by_row, f"{valid_path},Soap,"]))

    report = import_path(product_csv)

    assert len(report.rejections) == len(errors_by_row)
    for line, cause in enumerate(errors_by_row.values(), 2):
        assert any(f"list.csv, line {line}" in message and cause in message for message in report.rejections), cause
    assert list_references() == [("Soap", "front.png")]
    assert Product.objects.count() == 1


def test_invalid_product_list_is_rejected_entirely(library, product_csv):
    product_csv.with_name("other.csv").write_text("title,tags\na,b")

    for path, cause in {"other.csv": "path and product", "gone.csv": "No such file", ".": "several CSV"}.items():
        with pytest.raises(ProductListError, match=cause):
            import_path(product_csv.parent / path)


def test_references_survive_deletion_of_their_source_files(library, product_csv, client):
    import_path(product_csv)
    shutil.rmtree(product_csv.parent / "pictures")
    library.run_pending_tasks()

    assert [client.get(reference.url).status_code for reference in Reference.objects.all()] == [200] * 4


def test_admin_imports_a_list_with_its_images_and_escapes_their_text(staff_client):
    rows = "path,product\nC:\\shop\\A.PNG,<b>Tea</b>\nb.png,Rice\n/etc/<i>c.png,Salt"
    files = [make_upload("a.png"), make_upload("b.png", 2)]

    page = staff_client.post(LOAD_URL, {"sheet": SimpleUploadedFile("list.csv", rows.encode()), "pictures": files}).text

    assert list_references() == [("<b>Tea</b>", "a.png"), ("Rice", "b.png")]
    assert "line 4 (/etc/&lt;i&gt;c.png): No such file came with the list." in page
    assert "&lt;b&gt;Tea" in staff_client.get("/admin/products/product/").text


def test_admin_imports_a_zip_inside_a_bundle(staff_client, product_csv, tmp_path_factory):
    archive = zip_directory(product_csv.parent / "pictures", tmp_path_factory.mktemp("zips") / "range").read_bytes()
    parts = {"shop/Tea/a.png": make_upload("a.png").read(), "range.zip": archive}
    manifest = json.dumps([[path, len(content)] for path, content in parts.items()])

    staff_client.post(
        LOAD_URL, {"pictures": SimpleUploadedFile("pictures", b"".join(parts.values())), "manifest": manifest}
    )

    assert list_references() == [*EXPECTED_REFERENCES, ("Tea", "a.png")]


def test_admin_rejects_a_library_storage_directory(staff_client):
    content = make_upload("1.png").read()
    manifest = json.dumps([["storage/renditions/1.png", len(content)], ["storage/colorsearch-library", 0]])

    page = staff_client.post(LOAD_URL, {"pictures": SimpleUploadedFile("pictures", content), "manifest": manifest}).text

    assert "own files" in page
    assert list_references() == []


@pytest.mark.parametrize("manifest", ["{", '[["a/b.png", 1]]', '[["a/b.png", -1]]', "[]"])
def test_bundle_that_does_not_match_its_manifest_is_rejected(staff_client, manifest):
    assert "incomplete" in staff_client.post(LOAD_URL, {"pictures": make_upload("pictures"), "manifest": manifest}).text


def test_one_product_is_added_with_images_and_deleted_with_them(staff_client):
    form = {"name": "Tea", "references-TOTAL_FORMS": 0, "references-INITIAL_FORMS": 0}
    add_url = "/admin/products/product/add/"

    response = staff_client.post(
        add_url, form | {"pictures": [make_upload("a.png"), SimpleUploadedFile("b.png", b"text")]}
    )
    assert "b.png: " in response.text
    assert not Product.objects.exists()

    staff_client.post(add_url, form | {"pictures": [make_upload("a.png"), make_upload("b.png", 2)]})
    assert list_references() == [("Tea", "a.png"), ("Tea", "b.png")]
    assert "A product with this name exists" in staff_client.post(add_url, form | {"name": "TEA"}).text

    product_url = f"/admin/products/product/{Product.objects.get().id}"
    assert staff_client.get(f"{product_url}/change/").text.count("Waiting to be indexed") == 2
    staff_client.post(f"{product_url}/delete/", {"post": "yes"})
    assert list_references() == []


def test_ingest_returns_when_the_products_are_indexed(product_csv, tmp_path_factory):
    site = LiveSite(tmp_path_factory.mktemp("home"))
    product_csv.write_text(f"{product_csv.read_text()}\ngone.png,Tea")

    lines = site.run_command("ingest", "--products", product_csv).stdout.splitlines()

    assert lines[0].startswith("list.csv, line 6 (gone.png): No such file")
    assert lines[1] == "Added 4 products and 4 reference pictures. Left out: 1."
    assert len(
        SegmentStore(site.home / "indexes" / "product-appearance", APPEARANCE_LAYOUT).get_snapshot().get_photo_ids()
    ) == len(PRODUCTS)
