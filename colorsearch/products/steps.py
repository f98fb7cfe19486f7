"""The indexing steps for the reference images of products."""

from colorsearch.indexing.base import Step, StepResult
from colorsearch.library import embedding_model, extraction_settings
from colorsearch.library.models import Photo
from colorsearch.products.recognition import index
from colorsearch.products.recognition.config import RecognitionConfig
from colorsearch.products.recognition.embedding_classifier import build_embedding_record, get_embedding_layout
from colorsearch.products.recognition.image_features import ProductImage
from colorsearch.search.match import local_features
from extraction.decoding import DecodedImage
from extraction.embedding.source import DEFAULT_MODEL, resolve_model_source
from extraction.local.features import QUERY_SIDE_PIXELS
from indexfiles.store import IndexLayout


def get_recognition_config() -> RecognitionConfig:
    return RecognitionConfig(extraction_settings.load_settings().features, local_features.get_codebook())


def extract_features(_photo: Photo, decoded: DecodedImage) -> StepResult:
    return StepResult(index.build_feature_records(ProductImage(decoded.image, get_recognition_config())))


def extract_appearance(_photo: Photo, decoded: DecodedImage) -> StepResult:
    return StepResult(index.build_appearance_record(ProductImage(decoded.image, get_recognition_config())))


def extract_content(_photo: Photo, decoded: DecodedImage) -> StepResult:
    return StepResult(build_embedding_record(embedding_model.embed_image(decoded.image)))


def _get_feature_layout() -> IndexLayout:
    return index.get_feature_layout(get_recognition_config().codebook)


def _get_content_layout() -> IndexLayout:
    source = embedding_model.get_source() or resolve_model_source(DEFAULT_MODEL)
    return get_embedding_layout(source.vector_length, source.space)


STEPS = [
    Step("product-features", "reference", QUERY_SIDE_PIXELS, extract_features, _get_feature_layout),
    Step("product-appearance", "reference", QUERY_SIDE_PIXELS, extract_appearance, lambda: index.APPEARANCE_LAYOUT),
    Step("product-content", "ref content", QUERY_SIDE_PIXELS, extract_content, _get_content_layout),
]
