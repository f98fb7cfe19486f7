"""Memorability: the steps that score a photo, first by its regions and then by its embedding, and its heat map."""

from pathlib import Path
from zipfile import BadZipFile

from PIL import Image

from colorsearch.indexing import stores
from colorsearch.indexing.base import Step, StepResult
from colorsearch.library import embedding_model, extraction_settings
from colorsearch.library.models import Photo
from colorsearch.library.storage import renditions
from colorsearch.library.transient_errors import OutageError
from colorsearch.search.semantic.step import STEP as EMBEDDING_STEP
from extraction.decoding import DecodedImage
from extraction.memorability.model import DEFAULT_WEIGHTS_PATH, RegionModel, load_region_model
from extraction.memorability.overlay import render_overlay
from extraction.memorability.patches import DECODE_SIDE_PIXELS
from extraction.memorability.semantic import SemanticModel
from indexfiles.vectors import read_vectors


def get_region_model() -> RegionModel:
    """Load the configured model. An invalid file raises OutageError, which pauses indexing and fails no photo."""
    path = Path(extraction_settings.load_settings().memorability_model or DEFAULT_WEIGHTS_PATH).expanduser()
    try:
        return load_region_model(path)
    except (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile) as error:
        message = f"COLORSEARCH_MEMORABILITY_MODEL: {path} is not a file made by `train-memorability`"
        raise OutageError(message) from error


def score_by_regions(photo: Photo, decoded: DecodedImage) -> StepResult:
    """Score `photo` by its regions, unless it is being reindexed and has an embedding, which predicts better."""
    if semantic := _get_semantic_model():
        for vector in read_vectors(stores.get_store(EMBEDDING_STEP).get_snapshot(), [photo.id])[1]:
            return _to_step_result(semantic.score_vector(vector))
    return _to_step_result(get_region_model().score_image(decoded.image))


def score_by_embedding(_photo: Photo, decoded: DecodedImage) -> StepResult:
    semantic = _get_semantic_model()
    return (
        _to_step_result(semantic.score_vector(embedding_model.embed_image(decoded.image))) if semantic else StepResult()
    )


def render_heat_map(photo: Photo) -> Image.Image:
    """Render the heat map of `photo` at thumbnail size. It is faster to compute than to store."""
    thumbnail = renditions.load_thumbnail(photo)
    return render_overlay(get_region_model().compute_region_map(thumbnail), thumbnail.size)


def _get_semantic_model() -> SemanticModel | None:
    """Return the semantic model, or None unless it was trained on vectors of the library's embedding model."""
    semantic, source = get_region_model().semantic, embedding_model.get_source()
    return semantic if semantic and source and semantic.space == source.space else None


def _to_step_result(score: float) -> StepResult:
    return StepResult(fields={"memorability": round(score, 4)})


STEP = Step("memorability", "features", DECODE_SIDE_PIXELS, score_by_regions)
SEMANTIC_STEP = Step("semantic memorability", "content", EMBEDDING_STEP.max_side, score_by_embedding)
