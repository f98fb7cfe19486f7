"""The rules for publishing photos. A user's decision persists: an import can hide an existing photo, not publish it.

The one exception is a photo that waits for its record from Flickr or Google Takeout, which that record releases.
"""

from collections.abc import Sequence

from colorsearch.library import identity, screening
from colorsearch.library.models import Photo
from colorsearch.library.permissions import PhotoPermissions

Hold = Photo.Hold
UNSCREENED_HOLDS = (Hold.SCREENING, *identity.PENDING_HOLDS)
CLEARED_HOLD = {"hold": "", "hold_reason": ""}  # Written with `published` when a user sets it.


def set_initial_state(photo: Photo, publish: bool, permissions: PhotoPermissions) -> None:
    """Set a new photo's visibility. It is invisible until a worker has decoded it and called `screen_photos`."""
    photo.published = publish and permissions.change
    if not permissions.change:
        photo.hold, photo.hold_reason = Hold.REVIEW, "" if publish else "Its contributor asked not to publish it."
    else:
        photo.hold, photo.hold_reason = Hold.SCREENING if publish else "", ""


def withhold_photo(photo: Photo, hold: Hold, reason: str) -> None:
    """Unpublish `photo` with `hold`. An already hidden photo keeps its reason; one under review only gets `reason`."""
    if photo.hold == Hold.REVIEW:
        photo.hold_reason = reason
    elif photo.published or photo.hold in (Hold.FLICKR, Hold.TAKEOUT):
        photo.published, photo.hold, photo.hold_reason = False, hold, reason


def release_hold(photo: Photo, hold: Hold) -> None:
    """Publish `photo` if its current hold is `hold`."""
    if photo.hold == hold:
        photo.published, photo.hold, photo.hold_reason = True, "", ""


def release_takeout_hold(photo: Photo) -> None:
    """Publish `photo` if it waited for a Takeout sidecar. Call this for a sidecar that does not reject it."""
    if photo.hold == Hold.TAKEOUT:
        photo.published, photo.hold, photo.hold_reason = True, "" if photo.width else Hold.SCREENING, ""


def screen_photos(new_images: Sequence[tuple[Photo, identity.InspectedImage]]) -> None:
    """Withhold each photo whose new pixels show a hidden photo, and release those that waited for this check."""
    for (photo, _), match in zip(new_images, screening.find_hidden_matches(new_images), strict=True):
        if match and match.photo and not match.photo.deleted_at:
            reason = f"It shows the same picture as photo {match.photo_id}, which is unpublished."
            withhold_photo(photo, Hold.HIDDEN, reason)
        elif match:
            withhold_photo(photo, Hold.HIDDEN, "It shows a picture that was deleted.")
        release_hold(photo, Hold.SCREENING)
