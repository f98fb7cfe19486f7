"""The match search for clients that extract features themselves, and the method and codebook that they need."""

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from colorsearch.core.responses import build_json_response, build_responses
from colorsearch.core.timing import time_search
from colorsearch.library import extraction_settings
from colorsearch.search.image_search import ListingParams
from colorsearch.search.match import local_features
from colorsearch.search.match import service as match_service
from colorsearch.search.match.engine.compact import MAX_QUERY_BYTES

BINARY_MEDIA_TYPE = "application/octet-stream"
BINARY = {"content": {BINARY_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}

router = Router(tags=["search"])


class ExtractionResponse(BaseModel):
    method: str = Field(description="`surf` or `rootsift`.")
    codebook: str = Field(description="Its fingerprint.")


@router.post(
    "/search/match/compact",
    response=build_responses(match_service.MatchResponse),
    summary="Search by hash codes: match",
    openapi_extra={"requestBody": BINARY | {"required": True}},
)
def search_compact(request: HttpRequest, listing: Query[ListingParams]) -> HttpResponse:
    """Run the match search on a few kB of hash codes and keypoint geometry, as `colorsearch compact-query` sends."""
    content = request.read(MAX_QUERY_BYTES + 1)
    return time_search("compact", lambda: build_json_response(match_service.search_compact(content, listing)))


@router.get(
    "/match/extraction", response=build_responses(ExtractionResponse), summary="How a compact query must be made"
)
def get_extraction(request: HttpRequest) -> dict:
    return {
        "method": extraction_settings.load_settings().features,
        "codebook": local_features.get_codebook().fingerprint,
    }


@router.get("/match/codebook", summary="The codebook, as a NumPy .npz file", openapi_extra={"responses": {200: BINARY}})
def download_codebook(request: HttpRequest) -> HttpResponse:
    return HttpResponse(local_features.get_codebook().to_bytes(), content_type=BINARY_MEDIA_TYPE)
