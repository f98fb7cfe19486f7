"""A directory tree with every kind of directory that an import must skip, and helpers for importing it."""

from colorsearch.imports.models import Import, ImportLogEntry
from tests.helpers.flickr_export import make_image_bytes
from tests.helpers.imports import run_worker

IMPORTED_DIRECTORIES = ["2024", "Trash", "subjects/Bin", "snapshots", "Takeout/Google Photos/Coast", "Session/Selects"]
SKIPPED_DIRECTORIES = [
    *("#recycle", "@Recycle", "$RECYCLE.BIN", ".Trash-1000", "2024/#snapshot", "@Recently-Snapshot", ".stversions"),
    *("Photos Library.photoslibrary", "Old.aplibrary", "Lightroom/Catalog Previews.lrdata", "2024/CaptureOne/Cache"),
    *("Takeout/Google Photos/Trash", "Takeout/Google Fotos/Papierkorb", "Takeout/Google Фото/Корзина"),
    *("Session/Trash", "cache"),
]
SKIPPED_FILES = ["2024/kept0.AAE", "2024/kept0.jpg.pp3", "Session/Session.cosessiondb"]
IMPORTED_FILENAMES = {f"kept{number}.jpg" for number in range(len(IMPORTED_DIRECTORIES))}
SKIPPED_PATHS = {*SKIPPED_DIRECTORIES, *SKIPPED_FILES}


def make_archive_files():
    """Return the tree's files as relative path -> bytes."""
    return {
        **{
            f"{directory}/kept{number}.jpg": make_image_bytes(number)
            for number, directory in enumerate(IMPORTED_DIRECTORIES)
        },
        **{
            f"{directory}/inner/private.jpg": make_image_bytes(99)
            for directory in [*SKIPPED_DIRECTORIES, "2024/@eaDir", ".hidden"]
        },
        "Takeout/Google Photos/Coast/kept4.jpg.json": b'{"description": "Cliffs"}',
        **dict.fromkeys([*SKIPPED_FILES, "cache/CACHEDIR.TAG"], b"Not a picture."),
    }


def get_skipped_paths(run, root):
    """Return the paths, relative to `root`, that import `run` skipped with a stated reason."""
    log_entries = ImportLogEntry.objects.filter(part__run=run, outcome=ImportLogEntry.Outcome.SKIPPED).exclude(
        detail=""
    )
    return {location.removeprefix(f"{root}/") for location in log_entries.values_list("location", flat=True)}


def upload_files_serially(client, files):
    """Upload `files` (name -> bytes) in order, run the worker after each one, and return the Import."""
    file_specs = [{"name": name, "size": len(content)} for name, content in files.items()]
    response_data = client.post(
        "/admin/imports/import/parts/", {"files": file_specs}, content_type="application/json"
    ).json()
    for session, content in zip(response_data["uploads"], files.values(), strict=True):
        client.put(f"{session['url']}?offset=0", content)
        run_worker()
    return Import.objects.get(id=response_data["import_id"])
