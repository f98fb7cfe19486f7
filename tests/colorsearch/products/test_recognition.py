"""Tests of recognition without a library: unprinted products, steep views and small catalogues."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from colorsearch.products.recognition.config import RecognitionConfig
from colorsearch.products.recognition.image_features import ProductImage
from colorsearch.products.recognition.index import build_feature_records, build_temporary_catalog
from colorsearch.products.recognition.recognition import RECOGNITION_THRESHOLD, recognize_product
from extraction.local.codebook import load_default_codebook
from extraction.local.codes import unpack_geometry
from tests.helpers.product_images import draw_package, draw_product, make_catalog_image, simulate_phone_photo


def build_catalog(images, config):
    return build_temporary_catalog([ProductImage(image, config) for image in images], range(len(images)))


def draw_unprinted_product(width, color, degrees=0, backdrop="white"):
    image = Image.new("RGB", (300, 300), backdrop)
    ImageDraw.Draw(image).ellipse((150 - width / 2, 50, 150 + width / 2, 250), color)
    return image.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=backdrop)


def test_unprinted_products_are_distinguished_by_outline_and_color():
    variants = [(width, color) for width in (50, 110, 200) for color in ("#b03030", "#3050a0")]
    catalog = build_catalog([draw_unprinted_product(*variant) for variant in variants], RecognitionConfig())

    views = [
        ProductImage(draw_unprinted_product(*variant, degrees=35, backdrop="#dcd8d0"), RecognitionConfig())
        for variant in variants
    ]

    assert [recognize_product(catalog, view).candidates[0].product for view in views] == list(range(len(variants)))


def test_tilted_keypoints_lie_on_the_product_and_add_votes_to_a_steep_view():
    front = draw_product("Cocoa")
    reference, steep = make_catalog_image(front), simulate_phone_photo(front.resize((180, 150)), zoom=1.2)

    untilted, with_tilts = (
        build_feature_records(ProductImage(reference, RecognitionConfig(tilts=tilts))) for tilts in (False, True)
    )
    positions, _ = unpack_geometry(with_tilts["place"][len(untilted) :])
    assert np.median(positions.real) == pytest.approx(0.5, abs=0.06)
    assert np.median(positions.imag) == pytest.approx(0.5, abs=0.1)

    configs = RecognitionConfig(tilts=False), RecognitionConfig()
    untilted_votes, tilted_votes = (
        recognize_product(build_catalog([reference], config), ProductImage(steep, config)).evidence.votes.references[0]
        for config in configs
    )
    assert tilted_votes > 1.5 * untilted_votes


@pytest.mark.parametrize("method", ["surf", "rootsift"])
def test_single_product_catalog_accepts_any_rotation_and_rejects_other_products(method):
    config = RecognitionConfig(method, load_default_codebook(method))
    catalog, photo = (
        build_catalog([make_catalog_image(draw_product("Soap"))], config),
        simulate_phone_photo(draw_product("Soap")),
    )

    for degrees in (0, 90, 180):
        assert (
            recognize_product(catalog, ProductImage(photo.rotate(degrees), config)).confidence >= RECOGNITION_THRESHOLD
        )
    assert (
        recognize_product(catalog, ProductImage(simulate_phone_photo(draw_package(8, "#3070d0")), config)).confidence
        < RECOGNITION_THRESHOLD
    )
