"""The Product mode and the adding of references, through the API."""

import io

import pytest
from django.contrib.auth.models import User
from django.test import Client
from PIL import Image

from colorsearch.image_modes import IMAGE_MODES
from colorsearch.indexing import verify
from colorsearch.library.models import Photo
from colorsearch.products.models import Product, Reference
from colorsearch.products.service import ProductResponse
from tests.helpers.images import encode_image
from tests.helpers.product_images import (
    PRODUCTS,
    draw_package,
    draw_product,
    draw_shelf,
    make_catalog_image,
    simulate_phone_photo,
)
from tests.helpers.stores import get_store_by_name


def get_recognized_name(response):
    return response["products"][0]["product"] if response["recognized"] else None


def post_reference(client, product_id, image, **fields):
    content = image if isinstance(image, bytes) else encode_image(image)
    return client.post(f"/api/v1/products/{product_id}/references", {"image": io.BytesIO(content), **fields})


def test_each_product_is_recognized_even_among_flavors_that_differ_only_in_color(products, recognize):
    for seed, name in enumerate(PRODUCTS):
        response = recognize(simulate_phone_photo(draw_product(name), seed))

        ProductResponse.model_validate(response)
        confidences = [product["confidence"] for product in response["products"]]
        assert get_recognized_name(response) == name
        assert confidences == sorted(confidences, reverse=True)
        assert sum(confidences) <= 1.001
        assert response["products"][0]["reference_url"] == products[name].references.get().url


def test_unknown_product_is_not_recognized_but_nearest_products_are_listed(products, recognize):
    solid_images = [Image.new("RGB", size, "#d04848") for size in ((300, 200), (1, 1), (640, 1))]
    for image in [
        draw_shelf(5),
        simulate_phone_photo(draw_package(9, "#a040c0")),
        Image.new("RGBA", (50, 50)),
        *solid_images,
    ]:
        response = recognize(image)

        assert not response["recognized"]
        assert response["products"]


def test_central_product_is_preferred_and_a_single_product_is_found_off_center(products, recognize):
    off_center = simulate_phone_photo(draw_product("Soap"), center=(0.14, 0.5), size=(640, 400), zoom=0.8)
    both = off_center.copy()
    both.paste(simulate_phone_photo(draw_product("Cocoa"), size=(260, 400), zoom=0.8), (190, 0))

    assert get_recognized_name(recognize(off_center)) == "Soap"
    assert get_recognized_name(recognize(both)) == "Cocoa"
    assert get_recognized_name(recognize(both, crop="0,0.1,0.3,0.9")) == "Soap"


def test_empty_catalog_returns_a_message(recognize):
    response = recognize(draw_shelf(1))

    assert (response["products"], response["recognized"]) == ([], False)
    assert "no indexed product pictures" in response["message"]


def test_references_are_excluded_from_photo_searches_and_counts(products, library, client):
    image = make_catalog_image(draw_product("Soap"))
    (stock_photo,) = library.add_photos(image, index="all")

    assert client.get("/api/v1/status").json() == {"photos": 1, "pending": 0}
    responses = [client.get("/api/v1/search/color", query).json() for query in ({}, {"c": "white"})]
    for mode in IMAGE_MODES.values():
        if mode.name != "product":
            responses.append(
                client.post(f"/api/v1/search/{mode.name}", {"image": io.BytesIO(encode_image(image))}).json()
            )
    assert all([photo["id"] for photo in response["results"]] == [stock_photo.id] for response in responses)
    assert client.get(f"/api/v1/photos/{products['Soap'].references.get().pk}").status_code == 404
    assert client.get(f"/products/references/{stock_photo.id}").status_code == 404


def test_hidden_reference_is_still_used_for_recognition(products, recognize, client, staff_client):
    reference = products["Soap"].references.get()
    assert Image.open(io.BytesIO(client.get(reference.url).content)).size == (340, 340)

    Reference.objects.update(shown=False)

    response = recognize(simulate_phone_photo(draw_product("Soap")))
    assert (get_recognized_name(response), response["products"][0]["reference_url"]) == ("Soap", None)
    assert [user_client.get(reference.url).status_code for user_client in (client, staff_client)] == [404, 200]


def test_deleted_product_leaves_results_immediately_and_indexes_after_cleanup(products, library, recognize):
    photo = simulate_phone_photo(draw_product("Soap"))
    assert get_recognized_name(recognize(photo)) == "Soap"

    products["Soap"].delete()
    products["Cocoa"].references.get().photo.delete()

    assert {candidate["product"] for candidate in recognize(photo)["products"]} == {"Cherry", "Lime"}
    library.run_pending_tasks()
    assert Photo.objects.count() == 2
    assert [
        len(get_store_by_name(name).get_snapshot().get_photo_ids())
        for name in ("product-features", "product-appearance")
    ] == [2, 2]
    assert not list(verify.check_indexes())


def test_staff_add_a_reference_with_one_request(products, library, recognize, staff_client):
    front, tea = draw_package(7, "#a040c0"), Product.objects.create(name="Tea")
    assert get_recognized_name(recognize(simulate_phone_photo(front, 1))) is None

    assert [post_reference(staff_client, tea.id, simulate_phone_photo(front, 2)).status_code for _ in range(2)] == [
        201,
        200,
    ]
    assert staff_client.get("/api/v1/status").json()["pending"] == 1
    library.run_pending_tasks()

    assert get_recognized_name(recognize(simulate_phone_photo(front, 1))) == "Tea"
    assert tea.references.count() == 1


def test_only_the_cropped_part_becomes_the_reference(library, staff_client):
    post_reference(staff_client, Product.objects.create(name="Tea").id, draw_shelf(1), crop="0.25,0,0.75,1")
    library.run_pending_tasks()

    assert Photo.objects.values_list("width", "height").get() == (200, 400)


@pytest.mark.parametrize(
    ("image", "fields", "parameter"),
    [
        (b"not a picture", {}, "image"),
        (draw_shelf(1, (20, 20)), {}, "image"),
        (draw_shelf(1), {"crop": "1,1,0,0"}, "crop"),
    ],
)
def test_invalid_reference_is_rejected_with_its_parameter(staff_client, image, fields, parameter):
    response = post_reference(staff_client, Product.objects.create(name="Tea").id, image, **fields)

    assert (response.status_code, response.json()["parameter"]) == (400, parameter)
    assert not Photo.objects.exists()


def test_adding_a_reference_requires_permission_and_an_existing_product(client, staff_client):
    tea, limited_client = Product.objects.create(name="Tea"), Client(SERVER_NAME="localhost")
    limited_client.force_login(User.objects.create_user("clerk", is_staff=True))

    assert [
        post_reference(user_client, tea.id, draw_shelf(1)).status_code for user_client in (client, limited_client)
    ] == [401, 403]
    assert post_reference(staff_client, tea.id + 1, draw_shelf(1)).status_code == 404
    assert limited_client.get("/admin/products/product/load/").status_code == 403
    assert not Photo.objects.exists()
