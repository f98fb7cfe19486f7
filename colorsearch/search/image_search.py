"""Searches that start from an image, in any mode. Shared by the API and the command line."""

import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import IO, Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, Field

from colorsearch.core.errors import QueryError
from colorsearch.library import embedding_model
from colorsearch.library.models import Photo
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import open_original
from colorsearch.search.filters import Filters
from colorsearch.search.ordering import MEMORABLE_DEPTH, sort_by_memorability
from colorsearch.search.semantic import service as semantic_service
from colorsearch.search.serializers import PhotoListResponse, attach_photo_fields
from extraction.decoding import QUERY_MEMORY_BYTES, Box, DecodedImage, UnreadableImageError, decode_image
from indexfiles.store import PhotoIdBitmap, Snapshot
from indexfiles.vectors import read_vectors

MAX_QUERY_PIXELS = 210_000_000  # Phones reach 200 megapixels.


@dataclass(frozen=True)
class ImageQuery:
    """A search that starts from an upload or a library photo."""

    upload: IO[bytes] | None
    photo: Photo | None
    crop: Box | None
    side: int  # Pixels to decode at.
    allowed: PhotoIdBitmap  # Public, and passing the filters.
    limit: int
    options: Any = None  # An instance of the mode's `options`.
    rendition: str | None = None  # The size to decode in place of `photo`'s original.

    @cached_property
    def decoded(self) -> DecodedImage:
        if not self.photo:
            assert self.upload
            return decode_image(
                self.upload, self.side, crop=self.crop, max_pixels=MAX_QUERY_PIXELS, max_memory=QUERY_MEMORY_BYTES
            )
        if not self.rendition:
            # An original that exceeds QUERY_MEMORY_BYTES falls back to the preview.
            with suppress(UnreadableImageError), open_original(self.photo) as original:
                return decode_image(original, self.side, self.photo.rotation, self.crop, max_memory=QUERY_MEMORY_BYTES)
        try:
            content = renditions.read_rendition(self.photo, self.rendition or "preview", QUERY_MEMORY_BYTES)
        except UnreadableImageError:  # The preview is not stored, and rendering it would exceed that limit.
            content = renditions.read_rendition(self.photo, "thumbnail", QUERY_MEMORY_BYTES)
        decoded = decode_image(io.BytesIO(content), self.side, crop=self.crop)
        return replace(decoded, width=self.photo.width, height=self.photo.height)

    def load_embedding(self, index: Snapshot) -> np.ndarray:
        """Return the vector in `index` of an uncropped library photo, or else compute the image's."""
        _, stored = read_vectors(index, [self.photo.id] if self.photo and not self.crop else [])
        return stored[0] if len(stored) else embedding_model.embed_image(self.decoded.image)


@dataclass(frozen=True)
class SearchTab:
    """A mode's tab on the search page. static/js/search/modes/NAME.js renders its responses."""

    label: str
    heading: str  # Shown with `hint` until an image is chosen.
    hint: str
    is_available: Callable[[], bool] = lambda: True


@dataclass(frozen=True)
class ImageSearchMode:
    """POST /search/{name}. Each of the `results` that `run` returns needs only `id`: the photo's fields are added."""

    name: str
    side: int
    run: Callable[[ImageQuery], dict]  # Its docstring describes the endpoint.
    response_schema: type[BaseModel] = PhotoListResponse
    warm_up: Callable[[], object] | None = None  # Loads its kernels when a server starts.
    options: type[BaseModel] | None = None  # A subclass of `ListingParams`, for additional parameters.
    tab: SearchTab | None = None


class ListingParams(Filters):
    ranks_by_about: ClassVar[bool] = False  # If False, the results are reranked by `about` after the search.

    about: semantic_service.AboutText = Field(
        "", max_length=500, description="What the photos should show, or their title, tags, credit or file name."
    )
    limit: int = Field(20, ge=1, le=200, description="How many results: 20 unless given, and up to 200.")
    order: Literal["match", "memorable"] = Field(
        "match",
        description="`memorable` puts the most memorable full matches first: "
        f"of all, or in a search by picture of the best {MEMORABLE_DEPTH}.",
    )


def search_by_image(
    mode: ImageSearchMode,
    params: ListingParams,
    upload: IO[bytes] | None,
    photo: Photo | None,
    crop: str,
    rendition: str | None = None,
) -> dict:
    """Run a search in `mode`. With `rendition`, `photo` is decoded from that rendition and not from its original."""
    make_query = partial(ImageQuery, upload, photo, parse_crop(crop), mode.side, options=params, rendition=rendition)
    return build_listing(params, lambda allowed, limit: mode.run(make_query(allowed, limit)))


def build_listing(params: ListingParams, run_search: Callable[[PhotoIdBitmap, int], dict]) -> dict:
    """Call `run_search` with the allowed photos and a limit, then serialize, order and truncate its results."""
    by_memorability = params.order == "memorable"
    depth = max(params.limit, MEMORABLE_DEPTH) if by_memorability else params.limit
    needs_rerank = params.about and not params.ranks_by_about
    response = run_search(params.get_allowed_ids(), semantic_service.RERANK_COUNT if needs_rerank else depth)
    if "results" in response:
        hits = response["results"]
        results = attach_photo_fields(semantic_service.rerank_hits(params.about, hits) if needs_rerank else hits)
        response |= semantic_service.build_notice(params.about, results, params.get_allowed_ids)
        response["results"] = (sort_by_memorability(results) if by_memorability else results)[: params.limit]
    return response


def parse_crop(text: str) -> Box | None:
    if not text:
        return None
    with suppress(ValueError):
        left, top, right, bottom = map(float, text.split(","))
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    raise QueryError("crop", "Use left,top,right,bottom: fractions from 0 to 1, with left < right and top < bottom.")
