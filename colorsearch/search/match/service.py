"""The Same object search."""

import base64
import io
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image
from pydantic import Field

from colorsearch.indexing import stores
from colorsearch.library import embedding_model, extraction_settings, jobs
from colorsearch.library.models import Photo
from colorsearch.search.image_search import ImageQuery, ImageSearchMode, ListingParams, SearchTab, build_listing
from colorsearch.search.match import local_features
from colorsearch.search.match.engine import compact
from colorsearch.search.match.engine.candidates import VerifiedMatch
from colorsearch.search.match.engine.expansion import EmbeddingContext
from colorsearch.search.match.engine.query import MatchQuery, UnusableQueryError
from colorsearch.search.match.engine.search import search_matches
from colorsearch.search.match.engine.warmup import warm_up_match_search
from colorsearch.search.match.step import STEP
from colorsearch.search.semantic.service import NoticeMixin
from colorsearch.search.semantic.step import STEP as EMBEDDING_STEP
from colorsearch.search.serializers import PhotoSchema
from extraction.decoding.readers import SIGNATURE_BYTES, detect_format
from extraction.local.codebook import FeatureCodebook
from extraction.local.features import QUERY_SIDE_PIXELS
from extraction.pixels import resize_to_rgb
from indexfiles.store import PhotoIdBitmap, Snapshot

MAX_POINTS = 40
NO_MATCH_MESSAGE = "No photo shows this object or place."
NO_MATCH_YET_MESSAGE = "No photo that is indexed so far shows this object or place."
BROWSER_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP")


class MatchResult(PhotoSchema):
    inliers: int = Field(description="How many matching points agree on where the query lies in this photo.")
    outline: list[tuple[float, float]] = Field(
        description="The query's corners, clockwise from its top left, in this photo's pixels. They may lie outside it."
    )
    partial: bool = Field(False, description="It is not a plausible match for `about`.")
    mirrored: bool = Field(description="The photo shows the query's mirror image.")
    points: list[tuple[float, float, float, float]] = Field(
        description=f"The best {MAX_POINTS} matching points: x and y in the query, then in the photo, as fractions."
    )


class MatchResponse(NoticeMixin):
    results: list[MatchResult]
    message: str = Field(description="Why there is no result; otherwise empty.")
    incomplete: bool = Field(False, description="Some photos are still waiting to be indexed for this search.")
    query_url: str | None = Field(None, description="The cropped query as a data URL, if browsers cannot show it.")


def search_match(query: ImageQuery) -> dict:
    """Return photos that show the same object or place as an image, best first. The image is not stored."""
    features = local_features.extract_features(query.decoded.image)
    allowed = query.allowed.copy_with(remove=[query.photo.id]) if query.photo else query.allowed
    response = _run_search(partial(MatchQuery.from_features, features), allowed, query.limit, query.load_embedding)
    return response | {"query_url": _build_data_url(query) if response["results"] else None}


def search_compact(content: bytes, params: ListingParams) -> dict:
    """Run the match search for the serialized compact query in `content`."""
    return build_listing(params, partial(_run_search, partial(compact.unpack_compact_query, content)))


def _run_search(
    make_query: Callable[[FeatureCodebook], MatchQuery],
    allowed: PhotoIdBitmap,
    limit: int,
    load_embedding: Callable[[Snapshot], np.ndarray] | None = None,
) -> dict:
    codebook = local_features.get_codebook()
    try:
        query = make_query(codebook)
    except UnusableQueryError as error:
        return {"results": [], "message": str(error), "incomplete": False}
    incomplete = jobs.has_waiting_published_photos(STEP.stage)  # Before the snapshot, so that no photo is missed.
    context = None
    if embedding_model.load_model():
        embeddings = stores.get_store(EMBEDDING_STEP).get_snapshot()
        context = EmbeddingContext(embeddings, partial(load_embedding, embeddings) if load_embedding else None)
    snapshot = stores.get_store(STEP).get_snapshot()
    matches = search_matches(snapshot, codebook, query, allowed, limit, contents=context).matches
    photos = Photo.objects.filter(id__in=[match.photo for match in matches], width__gt=0)
    sizes = {photo_id: (width, height) for photo_id, width, height in photos.values_list("id", "width", "height")}
    results = [_serialize_match(query, match, *sizes[match.photo]) for match in matches if match.photo in sizes]
    message = "" if results else NO_MATCH_YET_MESSAGE if incomplete else NO_MATCH_MESSAGE
    return {"results": results, "message": message, "incomplete": incomplete}


def _build_data_url(query: ImageQuery) -> str | None:
    """Return the cropped upload as a JPEG data URL, or None if there is none or browsers can display its format."""
    if not query.upload:
        return None
    query.upload.seek(0)
    if detect_format(query.upload.read(SIGNATURE_BYTES)) in BROWSER_FORMATS:
        return None
    image, content = query.decoded.image, io.BytesIO()
    Image.fromarray(resize_to_rgb(image, *image.size)).save(content, "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"


def _serialize_match(query: MatchQuery, match: VerifiedMatch, width: int, height: int) -> dict:
    side = max(width, height)
    query_points = _to_xy(match.query_positions[:MAX_POINTS]) / (query.extent.real, query.extent.imag)
    photo_points = _to_xy(match.alignment.photo_points[:MAX_POINTS] * side) / (width, height)
    return {
        "id": match.photo,
        "inliers": match.inlier_count,
        "outline": (_to_xy(match.to_photo(query.corners)) * side).round(1),
        "mirrored": match.mirrored,
        "points": np.hstack([query_points, photo_points]).clip(0, 1).round(4),
    }


def _to_xy(points: np.ndarray) -> np.ndarray:
    """Convert N complex `points` to an (N, 2) array of x and y."""
    return np.column_stack([points.real, points.imag]).astype(float)


def _warm_up_kernels() -> None:
    warm_up_match_search(extraction_settings.load_settings().features, local_features.get_codebook())


TAB = SearchTab(
    "Same object",
    "Find the same object or place",
    "Where a crop comes from, and what else shows this thing. A snapshot is enough.",
)
MODE = ImageSearchMode("match", QUERY_SIDE_PIXELS, search_match, MatchResponse, _warm_up_kernels, tab=TAB)
