"""The grades "product", "similar" and "unknown", from packaging, barcodes and the image-text model."""

import io

import numpy as np
import skimage.data
import zxingcpp
from PIL import Image, ImageDraw

from colorsearch.products import references
from colorsearch.products.models import Product
from tests.helpers.embedding_model import real_model  # noqa: F401
from tests.helpers.images import encode_image
from tests.helpers.product_images import add_barcode, draw_package, draw_product, draw_shelf, simulate_phone_photo

SOAP_CODE, OTHER_CODE = "036000291452", "7394376616037"


def get_grade_and_name(response):
    assert response["recognized"] == (response["grade"] == "product")
    return response["grade"], response["products"][0]["product"]


def test_unlisted_flavor_is_graded_similar_to_its_variant(products, recognize):
    patched = draw_product("Cocoa")
    ImageDraw.Draw(patched).ellipse((30, 150, 150, 260), "#c02070", "#103010", 8)

    assert get_grade_and_name(recognize(simulate_phone_photo(draw_product("Cocoa"), 1))) == ("product", "Cocoa")
    assert get_grade_and_name(recognize(simulate_phone_photo(patched, 1))) == ("similar", "Cocoa")
    assert get_grade_and_name(recognize(simulate_phone_photo(draw_package(3, "#d04848"), 2))) == ("similar", "Soap")
    assert recognize(draw_shelf(5))["grade"] == "unknown"


def test_known_product_in_the_background_is_not_recognized(products, recognize):
    photo = simulate_phone_photo(draw_package(9, "#a040c0"))
    photo.paste(draw_product("Soap").resize((66, 110)), (4, 4))

    assert not recognize(photo)["recognized"]


def test_barcode_decides_at_any_angle_and_in_any_notation(products, recognize):
    products["Soap"].code = "3 6000-29145 2"  # A spreadsheet has dropped the zero.
    products["Soap"].save()
    Product.objects.create(name="No picture", code=OTHER_CODE)
    cocoa = simulate_phone_photo(draw_product("Cocoa"))

    for angle in (0, 40, 90):
        response = recognize(add_barcode(cocoa, f"0{SOAP_CODE}", angle=angle))
        assert (get_grade_and_name(response), response["by_barcode"], response["products"][0]["confidence"]) == (
            ("product", "Soap"),
            True,
            1,
        )
    assert response["products"][0]["reference_url"] == products["Soap"].references.get().url
    qr_image = add_barcode(
        draw_shelf(1), f"https://example.com/01/0{OTHER_CODE}", barcode_format=zxingcpp.BarcodeFormat.QRCode
    )
    assert get_grade_and_name(recognize(qr_image.resize((2000, 2000)))) == ("product", "No picture")


def test_conflicting_barcode_lowers_the_grade_only_if_it_is_on_the_package(products, recognize):
    products["Soap"].code = SOAP_CODE
    products["Soap"].save()
    soap = simulate_phone_photo(draw_product("Soap"))

    assert get_grade_and_name(recognize(add_barcode(soap, OTHER_CODE, (0.5, 0.8)))) == ("similar", "Soap")
    assert get_grade_and_name(recognize(add_barcode(soap, OTHER_CODE, (0.1, 0.9)))) == ("product", "Soap")


def test_barcode_shared_by_two_products_is_graded_similar(products, recognize):
    for name in ("Small", "Large"):
        Product.objects.create(name=name, code=OTHER_CODE)

    response = recognize(add_barcode(draw_shelf(1), OTHER_CODE))

    assert (response["grade"], {candidate["product"] for candidate in response["products"][:2]}) == (
        "similar",
        {"Small", "Large"},
    )


def test_model_matches_textures_without_shared_keypoints_or_colors(library, recognize, real_model):  # noqa: F811
    def load_grayscale(name):
        return Image.fromarray(np.asarray(getattr(skimage.data, name)())).convert("L").convert("RGB")

    textures = {name: load_grayscale(name) for name in ("grass", "gravel", "brick")}
    for name, image in textures.items():
        references.add_image(
            Product.objects.create(name=name), io.BytesIO(encode_image(image.crop((0, 0, 250, 250)))), name
        )
    library.run_pending_tasks()

    assert [recognize(image.crop((260, 260, 510, 510)))["products"][0]["product"] for image in textures.values()] == [
        *textures
    ]
