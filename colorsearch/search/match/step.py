"""The indexing step that encodes the local features of a photo."""

from colorsearch.indexing.base import Step, StepResult
from colorsearch.library.models import Photo
from colorsearch.search.match import local_features
from colorsearch.search.match.engine.index import get_match_layout
from extraction.decoding import DecodedImage
from extraction.local.features import PHOTO_SIDE_PIXELS


def extract_codes(_photo: Photo, decoded: DecodedImage) -> StepResult:
    return StepResult(local_features.compute_index_codes(decoded.image))


STEP = Step(
    "match", "features", PHOTO_SIDE_PIXELS, extract_codes, lambda: get_match_layout(local_features.get_codebook())
)
