"""The base steps (size, thumbnail, fingerprint and metadata), and the saving of any step's photo fields."""

from colorsearch.indexing.base import Step, StepResult
from colorsearch.library import identity, metadata_merge, visibility
from colorsearch.library.models import Photo, Removal
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import open_original
from extraction.decoding import DecodedImage
from extraction.traits.image import compute_traits

THUMBNAIL_SIDE_PIXELS = renditions.SIDE_PIXELS["thumbnail"]
SCREENING_FIELDS = (
    "published",
    "hold",
    "hold_reason",
    "embedded",
    "edited",
    "tag_edits",
    *metadata_merge.MERGED_FIELDS,
)


def make_thumbnail(photo: Photo, decoded: DecodedImage) -> StepResult:
    rendition = renditions.save_thumbnail(photo, decoded.image)
    return StepResult(fields={"width": decoded.width, "height": decoded.height, "rendition": rendition})


def extract_signature(photo: Photo, decoded: DecodedImage) -> StepResult:
    with open_original(photo) as original:
        return StepResult(fields={"look": identity.inspect_image(original, decoded.image)})


def select_unscreened(fields: dict[int, dict]) -> dict[int, identity.InspectedImage]:
    """Return, by photo ID, the newly read images that must be compared with the hidden ones."""
    signatures = {id: values["look"] for id, values in fields.items() if "look" in values}
    ids = Photo.objects.filter(id__in=signatures, hold__in=visibility.UNSCREENED_HOLDS).values_list("id", flat=True)
    return {id: signatures[id] for id in ids}


def save_results(photos: list[Photo], fields: dict[int, dict]) -> None:
    """Save `fields` (by photo id) to the locked `photos`, and queue the unused renditions for removal.

    A photo is invisible without a width, so a new one gets it in the same write as the decision to publish it.
    """
    rendition_names = {photo.rendition for photo in photos} | {values.get("rendition") for values in fields.values()}
    signatures = {photo: signature for photo in photos if (signature := fields[photo.id].pop("look", None))}
    for photo, signature in signatures.items():
        metadata_merge.merge_source(photo, "file", signature.metadata)
    identity.save_fingerprints({photo.id: signature.fingerprint for photo, signature in signatures.items()})
    unscreened = [
        (photo, signature) for photo, signature in signatures.items() if photo.hold in visibility.UNSCREENED_HOLDS
    ]
    visibility.screen_photos(unscreened)
    for photo in photos:
        for name, value in fields[photo.id].items():
            setattr(photo, name, value)
    if names := set(SCREENING_FIELDS if signatures else ()).union(*(fields[photo.id] for photo in photos)):
        Photo.objects.bulk_create(photos, update_conflicts=True, unique_fields=["id"], update_fields=names)
    unused = rendition_names - {photo.rendition for photo in photos}
    Removal.objects.bulk_create(Removal(rendition=rendition) for rendition in unused if rendition)


STEPS = [
    Step("traits", "color", THUMBNAIL_SIDE_PIXELS, lambda _, decoded: StepResult(fields=compute_traits(decoded.image))),
    Step("thumbnail", "color", THUMBNAIL_SIDE_PIXELS, make_thumbnail),
    Step("metadata", "color", THUMBNAIL_SIDE_PIXELS, extract_signature),
    Step("reference thumbnail", "reference", THUMBNAIL_SIDE_PIXELS, make_thumbnail),
]
THUMBNAIL_STAGES = [step.stage for step in STEPS if step.extract is make_thumbnail]
