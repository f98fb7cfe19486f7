"""The staff endpoints to find a product and add a reference image to it."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import File, Form, Router, UploadedFile
from pydantic import BaseModel, Field

from colorsearch.core.api_auth import require_staff
from colorsearch.core.responses import PhotoId, build_json_response, build_responses
from colorsearch.products import references
from colorsearch.products.models import Product, compute_key
from colorsearch.search.image_search import parse_crop
from extraction.metadata import clean_line

MAX_RESULTS = 20
AUTH = require_staff("products.add_reference")

router = Router(tags=["products"])


class ProductSummary(BaseModel):
    id: int
    product: str
    code: str


class ProductListResponse(BaseModel):
    products: list[ProductSummary]


class ReferenceResponse(BaseModel):
    id: int
    reference_url: str
    warning: str = Field(description="Empty unless the picture is also a reference of another product.")


@router.get("/products", response=build_responses(ProductListResponse), auth=AUTH)
def find_products(request: HttpRequest, q: str = "") -> HttpResponse:
    """List the first 20 products whose name or code contains `q`."""
    text = clean_line(q)[:200]
    products = Product.objects.filter(Q(key__contains=compute_key(text)) | Q(code__icontains=text))[:MAX_RESULTS]
    return build_json_response(
        {"products": [{"id": product.id, "product": product.name, "code": product.code} for product in products]}
    )


@router.post(
    "/products/{id}/references", response=build_responses(ReferenceResponse) | {201: ReferenceResponse}, auth=AUTH
)
def add_reference(
    request: HttpRequest, id: PhotoId, image: File[UploadedFile], crop: Form[str] = "", shown: Form[bool] = True
) -> HttpResponse:
    """Add a reference picture, or the part of it within `crop`. Returns 200 if the product has it already.

    Visitors may see the picture unless `shown` is false.
    """
    product = get_object_or_404(Product, id=id)
    file = references.crop_image(image, box) if (box := parse_crop(crop)) else image
    references.validate_image(file)
    reference, created = references.add_image(product, file, image.name or "", shown)
    body = {"id": reference.pk, "reference_url": reference.url, "warning": references.get_duplicate_warning(reference)}
    return build_json_response(body, 201 if created else 200)
