"""The indexing step that computes the global descriptors of a photo."""

from colorsearch.indexing.base import Step, StepResult
from colorsearch.library.models import Photo
from colorsearch.search.look import engine
from extraction.decoding import DecodedImage
from extraction.local.features import QUERY_SIDE_PIXELS


def extract_look(_photo: Photo, decoded: DecodedImage) -> StepResult:
    return StepResult(engine.compute_look_record(decoded.image))


STEP = Step("look", "features", QUERY_SIDE_PIXELS, extract_look, lambda: engine.LOOK_LAYOUT)
