"""Importing and editing neither duplicate nor merge distinct products, and require permissions."""

import os
import shutil
import unicodedata

import pytest
from django.contrib.auth.models import Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from colorsearch.library.models import Photo
from colorsearch.products.importer import import_path
from colorsearch.products.models import Product, Reference
from tests.helpers.product_images import draw_shelf

SOAP, COCOA = "pictures/Soap/front.png", "pictures/Cocoa/front.png"
ADMIN_URL = "/admin/products/product"


def count_references():
    return {product.name: product.references.count() for product in Product.objects.all()}


def import_rows(product_csv, *rows):
    product_csv.write_text("\n".join(["path,product,code", *rows]), "utf-8")
    return import_path(product_csv)


def create_staff_client(*codenames):
    """Return a client logged in as a staff user with only the permissions `codenames`."""
    user, client = User.objects.create_user("clerk", is_staff=True), Client(SERVER_NAME="localhost")
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    client.force_login(user)
    return client


def build_deletion_form(reference):
    return {
        "name": reference.product.name,
        "references-TOTAL_FORMS": 1,
        "references-INITIAL_FORMS": 1,
        "references-0-photo": reference.pk,
        "references-0-product": reference.product_id,
        "references-0-DELETE": "on",
    }


@pytest.mark.parametrize("second_row", [f"{SOAP},Soap,", f"{COCOA},Soap,7"])
def test_renamed_product_is_identified_by_its_images_or_its_code(library, product_csv, second_row):
    import_rows(product_csv, f"{SOAP},Soap,7")
    product = Product.objects.get()
    product.name = "Hand soap"
    product.save()

    report = import_rows(product_csv, second_row)

    assert list(count_references()) == ["Hand soap"]
    assert report.notes == ["Soap is in the catalogue as Hand soap, and keeps that name."]


def test_different_code_creates_another_product_and_warns_of_a_shared_image(library, product_csv):
    import_rows(product_csv, f"{SOAP},Small,7")

    report = import_rows(product_csv, f"{SOAP},Large,8")

    assert count_references() == {"Small": 1, "Large": 1}
    assert "same picture stands for Small" in report.notes[0]


def test_one_name_with_two_codes_is_not_merged(library, product_csv):
    report = import_rows(product_csv, f"{SOAP},Milk,7", f"{COCOA},milk,8", ",Milk,007")

    assert (count_references(), Product.objects.get().code) == ({"Milk": 1}, "7")
    assert report.rejections == [
        f"list.csv, line 3 ({COCOA}): list.csv, line 2 ({SOAP}) gives this name the code 7. Two codes need two names."
    ]
    assert "was 7, and is now 9" in import_rows(product_csv, ",Milk,9").notes[0]


def test_side_directories_are_merged_and_equal_names_are_qualified_by_brand(library, tmp_path):
    directories = ["Oatly/front", "Oatly/Back", "Valio/front", "Arla/Milk", "Garant/Milk/photos", "Arla/Cream"]
    for seed, directory in enumerate(directories):
        (tmp_path / directory).mkdir(parents=True)
        draw_shelf(seed, (40, 40)).save(tmp_path / directory / "1.jpg")
    (tmp_path / "Arla/Cream/1.aae").write_text("An iPhone's edits.")

    assert not import_path(tmp_path).rejections
    assert count_references() == {"Oatly": 2, "Valio": 1, "Arla Milk": 1, "Garant Milk": 1, "Cream": 1}


@pytest.mark.parametrize("name_bytes", [unicodedata.normalize("NFD", "Müsli").encode(), "Müsli".encode("latin-1")])
def test_file_is_found_in_any_filename_encoding(library, product_csv, name_bytes):
    shutil.copy(product_csv.parent / SOAP, product_csv.parent / os.fsdecode(name_bytes + b".png"))

    assert not import_rows(product_csv, "Müsli.png,Müsli,").rejections
    assert Photo.objects.get().filename == "Müsli.png"


def test_form_and_the_api_warn_of_an_image_that_another_product_has(staff_client, product_csv):
    import_rows(product_csv, f"{SOAP},Soap,")
    form = {"name": "Twin", "references-TOTAL_FORMS": 0, "references-INITIAL_FORMS": 0}
    content = (product_csv.parent / SOAP).read_bytes()

    page = staff_client.post(
        f"{ADMIN_URL}/add/", form | {"pictures": SimpleUploadedFile("a.png", content)}, follow=True
    )
    (duplicate,) = staff_client.get("/api/v1/products?q=TWI").json()["products"]
    response = staff_client.post(
        f"/api/v1/products/{duplicate['id']}/references", {"image": SimpleUploadedFile("a", content)}
    )

    assert ".png: The same picture stands for Soap" in page.text
    assert "stands for Soap" in response.json()["warning"]


def test_reference_image_is_deleted_with_its_photo(staff_client, product_csv):
    import_rows(product_csv, f"{SOAP},Soap,")
    reference = Reference.objects.get()

    response = staff_client.post(f"{ADMIN_URL}/{reference.product_id}/change/", build_deletion_form(reference))

    assert (response.status_code, count_references(), Photo.objects.count()) == (302, {"Soap": 0}, 0)


def test_references_are_neither_deleted_nor_shown_without_permission(library, product_csv, client):
    import_rows(product_csv, f"{SOAP},Soap,")
    Reference.objects.update(shown=False)
    reference, limited_client = Reference.objects.get(), create_staff_client("change_product", "delete_product")

    limited_client.post(f"{ADMIN_URL}/{reference.product_id}/change/", build_deletion_form(reference))

    assert limited_client.post(f"{ADMIN_URL}/{reference.product_id}/delete/", {"post": "yes"}).status_code == 403
    assert count_references() == {"Soap": 1}
    assert reference.url not in limited_client.get(f"{ADMIN_URL}/").text
    assert [user_client.get("/api/v1/products").status_code for user_client in (client, limited_client)] == [401, 403]
