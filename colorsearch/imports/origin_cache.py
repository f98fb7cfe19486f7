"""An in-memory cache of the origins and known files that a batch of images may match."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q

from colorsearch.imports.file_inspection import InspectedFile
from colorsearch.imports.flickr import names, record_matcher
from colorsearch.imports.models import KnownFile, Origin
from colorsearch.imports.sources import directories
from colorsearch.library.models import Photo


class OriginCache:
    def __init__(self, images: Sequence[InspectedFile]) -> None:
        self.flickr_ids = record_matcher.resolve_ids({image.entry.name for image in images if image.entry.in_export})
        paths = [path for image in images if image.entry.path for path in image.entry.locations]
        self.origins = Origin.objects.filter(
            Q(digest__in=[image.digest for image in images])
            | Q(picture_digest__in=[image.picture_digest for image in images])
            | Q(flickr_id__in=self.flickr_ids.values())
            | Q(id__in=list(KnownFile.objects.filter(path__in=paths).values_list("origin", flat=True)))
        ).in_bulk()
        self.paths = paths
        self.files: dict[str, KnownFile] = {}  # By path.
        self.by_digest: dict[str | None, list[Origin]] = defaultdict(list)  # By file and pixel digest.
        self.by_flickr_id: dict[str | None, Origin] = {}

    def attach_photos(self, photos: dict[int, Photo]) -> None:
        """Link the origins to their locked `photos`, and load their known files."""
        for origin in self.origins.values():
            origin.photo = photos.get(origin.photo_id or 0)
            self.add_origin(origin)
        locations = [get_location(origin) for origin in self.origins.values()]
        self.files = KnownFile.objects.in_bulk({*self.paths, *locations}, field_name="path")
        for file in self.files.values():
            if file.origin_id in self.origins:
                file.origin = self.origins[file.origin_id]

    def add_origin(self, origin: Origin) -> None:
        for digest in (origin.digest, origin.picture_digest):
            self.by_digest[digest].append(origin)
        self.by_flickr_id[origin.flickr_id] = origin

    def find_duplicates(self, image: InspectedFile) -> list[Origin]:
        """Return the origins with the pixels of `image`: deleted ones last, and otherwise the one at its path first."""
        duplicates = [
            origin
            for origin in self.by_digest[image.digest] + self.by_digest[image.picture_digest]
            if origin.digest == image.digest or origin.picture_digest == image.picture_digest
        ]
        return sorted(duplicates, key=lambda origin: (is_deleted(origin), get_location(origin) != image.entry.location))

    def find_in_export(self, image: InspectedFile) -> Origin | None:
        """Return the origin of a Flickr `image` by its ID or, while that is unresolved, by its name and pixels."""
        duplicates = self.find_duplicates(image)
        if origin := self.by_flickr_id.get(self.flickr_ids.get(image.entry.name, "")):
            # Until a record confirms the ID, different pixels mean different photos.
            if origin in duplicates or origin.flickr_status != Origin.FlickrStatus.WAITING:
                return origin
        elif image.entry.name in self.flickr_ids:
            return None
        same_name = (
            match for match in duplicates if names.get_media_stem(match.location.rpartition("/")[2]) == image.stem
        )
        return next(same_name if names.is_original(image.entry.name) else iter(duplicates), None)

    def find_replaced(self, image: InspectedFile) -> KnownFile | None:
        """Return the known file at the path of `image`, or at that of its raw file."""
        paths = image.entry.locations if image.entry.path else ()
        return next((self.files[path] for path in paths if path in self.files), None)

    def has_copies(self, file: KnownFile) -> bool:
        """Return True if the image of `file` also exists at another path."""
        saved_paths = KnownFile.objects.filter(origin=file.origin_id, gone=False).values_list("path", flat=True)
        cached = (other for other in self.files.values() if other.origin_id == file.origin_id and not other.gone)
        return any(path not in self.files for path in saved_paths) or any(other is not file for other in cached)

    def detect_missing(self, origin: Origin) -> bool:
        """Return True if the source file of `origin` was changed or removed, and mark it as gone if so."""
        if not (file := self.files.get(get_location(origin))):
            return bool(origin.photo and origin.photo.path)
        if not KnownFile.origin.is_cached(file) or file.origin is not origin:
            return True
        file.gone = file.gone or not directories.is_unchanged(file)
        return file.gone


def get_location(origin: Origin) -> str:
    return (origin.photo and origin.photo.path) or origin.location


def is_deleted(origin: Origin) -> bool:
    return origin.photo is None or bool(origin.photo.deleted_at)
