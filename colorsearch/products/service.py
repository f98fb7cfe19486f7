"""The Product search mode: recognition of a catalogue product in a query image."""

from dataclasses import replace
from functools import lru_cache

from pydantic import BaseModel, Field

from colorsearch.indexing import stores
from colorsearch.library import changelog, embedding_model
from colorsearch.products.models import Product, Reference
from colorsearch.products.recognition.barcodes import BarcodeIndex
from colorsearch.products.recognition.image_features import ProductImage
from colorsearch.products.recognition.index import ProductCatalog
from colorsearch.products.recognition.recognition import (
    RECOGNITION_THRESHOLD,
    Grade,
    ProductCandidate,
    recognize_product,
)
from colorsearch.products.recognition.warmup import warm_up_recognition
from colorsearch.products.steps import STEPS, get_recognition_config
from colorsearch.search.image_search import ImageQuery, ImageSearchMode, SearchTab
from extraction.local.features import QUERY_SIDE_PIXELS, to_grayscale
from extraction.subject import barcodes
from indexfiles.store import Snapshot

MAX_RESULTS = 5


class ProductResult(BaseModel):
    id: int
    product: str = Field(description="Its name.")
    code: str
    link: str
    confidence: float = Field(description="The probability that the picture shows this product.")
    reference_url: str | None = Field(description="Its reference picture that is most like the query.")


class ProductResponse(BaseModel):
    products: list[ProductResult] = Field(description="Best first, also when none is recognised.")
    grade: Grade = Field(description="`product`: it is the first. `similar`: it is like these. Or `unknown`.")
    recognized: bool = Field(
        description=f"The grade is `product`: the first has a confidence of {RECOGNITION_THRESHOLD} or more."
    )
    by_barcode: bool = Field(description="A barcode in the picture is the first product's code.")
    message: str = Field(description="Why there are no products, if there are none.")


def identify_product(query: ImageQuery) -> dict:
    """Return up to five of the likeliest products, and whether the first is likely enough to count as recognised."""
    codes, model = _load_barcodes(changelog.get_revision()), embedding_model.load_model()
    # Decoding at barcode resolution is slow, so it is skipped if no product has a code.
    large = (replace(query, side=barcodes.DECODE_SIDE_PIXELS) if codes else query).decoded.image
    image = large.copy()
    image.thumbnail((QUERY_SIDE_PIXELS, QUERY_SIDE_PIXELS), reducing_gap=1)
    embed = model.embed_image if model else None
    product_image = ProductImage(image, get_recognition_config(), boxed=query.crop is not None, embed=embed)
    result = recognize_product(get_catalog(), product_image)
    if codes:
        result = codes.apply_barcodes(result, barcodes.read_barcodes(to_grayscale(large)))
    products = _serialize_candidates(result.candidates[: min(query.limit, MAX_RESULTS)])
    # The best candidate may have been deleted concurrently.
    grade = result.grade if products and products[0]["id"] == result.candidates[0].product else "unknown"
    return {
        "products": products,
        "grade": grade,
        "recognized": grade == "product",
        "by_barcode": result.by_barcode,
        "message": ""
        if products
        else "The catalogue has no indexed product pictures yet. Staff add them in the admin.",
    }


def get_catalog() -> ProductCatalog:
    snapshots = (stores.get_store(step).get_snapshot() for step in STEPS)
    return _build_catalog(*snapshots, _load_references(changelog.get_revision()))


@lru_cache(maxsize=1)
def _build_catalog(
    features: Snapshot, appearances: Snapshot, contents: Snapshot, references: frozenset
) -> ProductCatalog:
    return ProductCatalog(features, appearances, dict(references), contents)


@lru_cache(maxsize=1)
def _load_references(_revision: int) -> frozenset[tuple[int, int]]:
    """Return (photo ID, product ID) pairs. Cached separately, so unrelated changes do not rebuild the catalogue."""
    return frozenset(Reference.objects.values_list("photo", "product"))


@lru_cache(maxsize=1)
def _load_barcodes(_revision: int) -> BarcodeIndex:
    return BarcodeIndex(dict(Product.objects.exclude(code="").values_list("id", "code")))


def _serialize_candidates(candidates: list[ProductCandidate]) -> list[dict]:
    products = Product.objects.in_bulk([candidate.product for candidate in candidates])
    shown = list(Reference.objects.filter(shown=True, product__in=products, photo__width__gt=0))

    def get_reference_url(candidate: ProductCandidate) -> str | None:
        urls = {reference.pk: reference.url for reference in shown if reference.product_id == candidate.product}
        return next((urls[id] for id in [*candidate.references, *urls] if id in urls), None)

    return [
        {
            "id": product.id,
            "product": product.name,
            "code": product.code,
            "link": product.link,
            "confidence": round(candidate.confidence, 4),
            "reference_url": get_reference_url(candidate),
        }
        for candidate in candidates
        if (product := products.get(candidate.product))
    ]


def _warm_up_kernels() -> None:
    warm_up_recognition(get_recognition_config())


TAB = SearchTab(
    "Product",
    "Name a product",
    "Photograph its front, near the middle of the frame, or its barcode.",
    is_available=Product.objects.exists,
)
MODE = ImageSearchMode("product", QUERY_SIDE_PIXELS, identify_product, ProductResponse, _warm_up_kernels, tab=TAB)
