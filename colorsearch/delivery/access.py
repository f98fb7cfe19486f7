"""Access control: which photos a user may get, at what size, and whether with a watermark."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import Http404, HttpRequest

from colorsearch.core.auth import get_request_user, has_staff_permission
from colorsearch.delivery import licenses
from colorsearch.delivery.models import ClientLink, License, SiteSettings
from colorsearch.library.licenses import OPEN_CODES
from colorsearch.library.models import Photo
from colorsearch.library.storage.renditions import SIDE_PIXELS


class InvalidLinkError(Http404):
    """The client link is expired, revoked or unknown. The response does not reveal which."""

    message = "This link has expired or been withdrawn. Ask whoever sent it for a new one."


class DownloadGrant(NamedTuple):
    full_size: bool
    watermark: str = ""  # The text to draw on any image larger than a thumbnail.

    def has_all_pixels(self, photo: Photo) -> bool:
        """Return True if all pixels of `photo` are granted, as they are by the preview of a small photo."""
        return self.full_size or (not self.watermark and max(photo.width, photo.height) <= SIDE_PIXELS["preview"])


@dataclass
class PhotoAccess:
    """A request's access to photos. With a client `link`, `user` is ignored, so staff see what the client does."""

    user: Any
    link: ClientLink | None = None

    @classmethod
    def from_request(cls, request: HttpRequest, secret: str = "") -> PhotoAccess:
        if not secret:
            return cls(get_request_user(request))
        if not (secret.isprintable() and (link := ClientLink.objects.filter_active().filter(secret=secret).first())):
            raise InvalidLinkError
        return cls(get_request_user(request), link)

    @cached_property
    def site(self) -> SiteSettings:
        return SiteSettings.get_current()

    @cached_property
    def is_staff(self) -> bool:
        return not self.link and any(
            has_staff_permission(self.user, f"library.{action}_photo") for action in ("view", "change")
        )

    def get_photos(self) -> QuerySet:
        if not self.link:
            return Photo.objects.filter_visible(self.user)
        photos = Photo.objects.filter_displayable() if self.link.unpublished else Photo.objects.filter_public()
        return photos.filter(lightbox_items__lightbox=self.link.lightbox_id)

    def get_photo_with_data(self, id: int) -> tuple[Photo, dict]:
        """Return photo `id` and its serialized fields with restrictions. Raises Http404 if it is not visible."""
        photos = self.get_photos().filter(id=id)
        for photo, photo_data in zip(photos, licenses.serialize_with_rights(photos), strict=False):
            return photo, photo_data
        raise Http404

    def filter_ids(self, ids: list[int]) -> list[int]:
        """Return the `ids` that are visible, in order and without duplicates."""
        visible_ids = set(self.get_photos().filter(id__in=ids).values_list("id", flat=True))
        return [id for id in dict.fromkeys(ids) if id in visible_ids]

    def get_grant(self, photo: Photo) -> DownloadGrant:
        if self.is_staff or (self.link and self.link.full_size) or self._is_full_size_public(photo):
            return DownloadGrant(full_size=True)
        return DownloadGrant(full_size=False, watermark=self.site.name if self.site.watermark else "")

    def build_url(self, path: str) -> str:
        """Return `path` with the client link's secret, if any, added to its query string."""
        return f"{path}{'&' if '?' in path else '?'}link={self.link.secret}" if self.link else path

    @cached_property
    def _open_codes(self) -> set[str]:
        return {*OPEN_CODES, *(license.code for license in License.objects.filter(open=True))}

    def _is_full_size_public(self, photo: Photo) -> bool:
        if self.site.full_size == SiteSettings.FullSize.OPEN:
            return photo.published and photo.license_code in self._open_codes
        return photo.published and self.site.full_size == SiteSettings.FullSize.EVERYONE


def get_largest_clean_rendition(request: HttpRequest, photo: Photo) -> str | None:
    """Return the largest size of `photo` that the caller gets without a watermark, or None for full size."""
    grant = PhotoAccess.from_request(request).get_grant(photo)
    if grant.full_size:
        return None
    return "thumbnail" if grant.watermark else "preview"
