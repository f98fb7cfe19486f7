"""A user's permissions on photos. A contributor is a user who may add photos but not change them."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from colorsearch.library.models import Photo


@dataclass(frozen=True)
class PhotoPermissions:
    user_id: int | None = None
    view: bool = False  # View all photos, including hidden ones.
    change: bool = False  # Change and publish any photo.
    delete: bool = False  # Delete and restore photos.
    albums: bool = False  # Create and rename albums.

    @classmethod
    def from_user(cls, user: Any) -> PhotoPermissions:
        if user is None or not user.is_staff:
            return cls()
        view, change, delete = (user.has_perm(f"library.{action}_photo") for action in ("view", "change", "delete"))
        albums = change and user.has_perms(["library.add_album", "library.change_album"])
        return cls(user.id, view or change, change, delete, albums)

    def can_match(self, photo: Photo | None) -> bool:
        """Return True if the user's file may match `photo` (None if purged), which reveals that it exists."""
        if photo is None or photo.deleted_at:
            return self.view
        if photo.hold == Photo.Hold.REVIEW:  # An unreviewed photo does not affect other users' imports.
            return self._is_owner(photo)
        return self.view or self._is_owner(photo) or (photo.published and photo.width > 0 and not photo.missing)

    def can_change(self, photo: Photo) -> bool:
        """Return True if the user may change `photo`. Contributors may change their own until it is reviewed."""
        return self.change or (self._is_owner(photo) and photo.hold == Photo.Hold.REVIEW)

    def get_editable(self) -> QuerySet:
        photos = Photo.objects.exclude_deleted()
        return photos if self.change else photos.filter(hold=Photo.Hold.REVIEW, added_by=self.user_id or 0)

    def _is_owner(self, photo: Photo) -> bool:
        return self.user_id is not None and photo.added_by_id == self.user_id


ALL_PERMISSIONS = PhotoPermissions(view=True, change=True, delete=True, albums=True)  # For commands on the server.
