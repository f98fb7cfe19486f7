"""Fixtures for the product tests."""

import io

import pytest

from tests.helpers.images import encode_image
from tests.helpers.product_images import write_catalog


@pytest.fixture
def product_csv(tmp_path):
    """Provide the path of a CSV list of the synthetic products. Their images are in `pictures/` beside it."""
    return write_catalog(tmp_path)


@pytest.fixture
def products(library, product_csv):
    """Provide the synthetic products, imported and indexed, by name."""
    from colorsearch.products.importer import import_path
    from colorsearch.products.models import Product

    import_path(product_csv)
    library.run_pending_tasks()
    return {product.name: product for product in Product.objects.all()}


@pytest.fixture
def recognize(client):
    """Provide a function that posts an image to the product search and returns the decoded JSON."""

    def post_image(image, **fields):
        response = client.post("/api/v1/search/product", {"image": io.BytesIO(encode_image(image)), **fields})
        assert response.status_code == 200, response.content
        return response.json()

    return post_image
