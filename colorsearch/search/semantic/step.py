"""The indexing step that computes a photo's embedding."""

from functools import cache

from colorsearch.indexing.base import Step, StepResult
from colorsearch.library import embedding_model
from colorsearch.library.models import Photo
from extraction.decoding import DecodedImage
from extraction.embedding.source import DEFAULT_MODEL, ModelSource, resolve_model_source
from indexfiles.store import IndexLayout
from indexfiles.vectors import build_cosine_layout, to_vector_records

SIDE_PIXELS = 512  # The model resizes to 224 x 224 pixels, so the shorter side of most images should reach that.


def extract_embedding(_photo: Photo, decoded: DecodedImage) -> StepResult:
    return StepResult(to_vector_records(embedding_model.embed_image(decoded.image)[None]))


def get_layout() -> IndexLayout:
    return _build_layout(embedding_model.get_source() or resolve_model_source(DEFAULT_MODEL))


@cache
def _build_layout(source: ModelSource) -> IndexLayout:
    return build_cosine_layout(source.vector_length, source.space)


STEP = Step("content", "content", SIDE_PIXELS, extract_embedding, get_layout)
