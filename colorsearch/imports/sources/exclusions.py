"""Rules that exclude trash, snapshots and other programs' data from imports. The browser applies the same rules."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import NamedTuple

TRASH_REASON = "A bin of deleted files."
BACKUP_REASON = "A snapshot or backup, which may hold files that were deleted since."
APP_DATA_REASON = "Another program's own store, with previews and hidden photos. Export the photos from that program."
EDITOR_BACKUP_REASON = "An editor's backup, which may show what was retouched since. Rename it to import it."
LIBRARY_REASON = "This holds a library's own files. To bring back a backup, use `colorsearch restore`."


class ExclusionRule(NamedTuple):
    """A directory exclusion. Its patterns ignore case, and must be equivalent in Python and JavaScript."""

    reason: str
    path: str  # Matches the end of a directory's path, starting after a slash.
    beside: str = ""  # If set, must match the name of a sibling.


_TRASH = (
    "trash|bin|papierkorb|corbeille|papelera|cestino|lixeira|lixo|prullenbak|papperskorg(en)?|papirkurv(en)?|roskakori"
    "|kosz|koš|kôš|kuka|coș de gunoi|çöp kutusu|корзина|кошик|κάδος|ゴミ箱|휴지통|回收站|垃圾桶|sampah|thùng rác|ถังขยะ"
)
RULES = (
    ExclusionRule(
        TRASH_REASON, r"[#@.]recycle(bin)?|\$recycle\.bin|recycler|recycle bin|@?trashbox|network trash folder"
    ),
    ExclusionRule(TRASH_REASON, r"\.d?trash(es|-\d+)?|files_trashbin|recently deleted|lost\+found"),
    # A directory named only "Trash" may be a photo subject.
    ExclusionRule(TRASH_REASON, rf"(takeout/[^/]+|google [^/]+|[^/]+ google)/({_TRASH}|locked folder)"),
    ExclusionRule(TRASH_REASON, "trash", beside=r".+\.cosessiondb"),
    ExclusionRule(
        BACKUP_REASON, r"[#@~.]snapshots?|@recently-snapshot|@sharesnap|@gmt-[^/]+|\.zfs|\.stversions|files_versions"
    ),
    ExclusionRule(BACKUP_REASON, r"backups\.backupdb|[^/]+\.(sparse|backup)bundle"),
    ExclusionRule(
        APP_DATA_REASON,
        r"[^/]+\.((migrated)?(photos?|ap|lr|imovie|music|tv)library|lrdata|lrcat-data|cocatalog|fcpbundle)",
    ),
    ExclusionRule(
        APP_DATA_REASON, r"iphoto library|photo booth library|ipod photo cache|captureone/cache|picasa2|appdata_oc\w+"
    ),
    ExclusionRule(APP_DATA_REASON, r"\[originals\]|@__thumb|@transcode|photoprism/storage"),
    ExclusionRule(APP_DATA_REASON, "previewcache|cachedocuments|backups", beside=r".+\.luminar\w*"),
)
LIBRARY_MARKERS = ({"library.sqlite3", "indexes"}, {"colorsearch-library"}, {"backup.json", "tables"})
APP_DATA_MARKERS = ({"CACHEDIR.TAG"}, {"thumbs", "encoded-video"})  # Any program's cache, and Immich.
SYSTEM_FILE = r"\..*|__macosx|thumbs\.db|desktop\.ini|@eadir|system volume information|icon\r"
EDITOR_BACKUP = re.compile(
    r"(~|\.(bak|bck|bkp?|backup|old|orig|original|prev|save?|swp)[-_.]?\d*"  # photo.jpg~, photo.jpg.bak2
    r"|\.[a-z0-9]{3,4}[-_](bak|backup|old|orig|original|exiftool_tmp)"  # photo.jpg_original
    r"|(~|\.(bak|orig))\.[a-z0-9]{3,4})$",  # photo.bak.jpg
    re.IGNORECASE,
)

_SYSTEM_FILE = re.compile(SYSTEM_FILE, re.IGNORECASE | re.DOTALL)
_PATHS = [re.compile(f"/({rule.path})$", re.IGNORECASE) for rule in RULES]


def get_skip_reason(directory: str, siblings: Collection[str] = (), children: Collection[str] = ()) -> str:
    """Return why `directory` itself is excluded, or "". Its ancestors are not checked."""
    if any(marker.issubset(children) for marker in APP_DATA_MARKERS):
        return APP_DATA_REASON
    suffix = unicodedata.normalize("NFC", "/".join(["", *directory.rsplit("/", 3)[-3:]]))
    for rule, path in zip(RULES, _PATHS, strict=True):
        if path.search(suffix) and (not rule.beside or any(re.fullmatch(rule.beside, name, re.I) for name in siblings)):
            return rule.reason
    return ""


def get_parent_skip_reason(path: str) -> str:
    """Return why an ancestor directory in the relative `path` is excluded by name, or ""."""
    return next(filter(None, (get_skip_reason(path[: slash.start()]) for slash in re.finditer("/", path))), "")


def is_system_file(name: str) -> bool:
    """Return True for hidden and operating system files, which are skipped without a log entry."""
    return bool(_SYSTEM_FILE.fullmatch(name))


def is_editor_backup(name: str) -> bool:
    return bool(EDITOR_BACKUP.search(name))


def is_library(names: Iterable[str]) -> bool:
    """Return True if `names` mark a library's home, storage or backup, which contain private thumbnails."""
    return any(map(set(names).issuperset, LIBRARY_MARKERS))


def serialize_rules() -> dict:
    return {
        "rules": [rule._asdict() for rule in RULES],
        "clutter": SYSTEM_FILE,
        "libraries": [sorted(marker) for marker in LIBRARY_MARKERS],
        "stores": [sorted(marker) for marker in APP_DATA_MARKERS],
    }
