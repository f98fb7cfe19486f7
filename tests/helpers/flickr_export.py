"""Synthetic Flickr exports: a small one with every known edge case, and builders for large ones."""

import io
import json
import zipfile
from dataclasses import dataclass, field

import numpy as np
from PIL import ExifTags, Image

DATA_PART = "72157712345678901_0a1b2c3d4e5f_part{}.zip"
SECRET = "0a1b2c3d4e"
PRIVATE_MARKER = "kept-between-us"  # Occurs in every file and field that must not be stored.
HOLIDAYS_ALBUM_ID, BARNS_ALBUM_ID, HIDDEN_ALBUM_ID = "72157700000000001", "72157700000000002", "72157700000000003"


def make_image_bytes(seed, size=(96, 64), format="JPEG", orientation=None):
    """Return an encoded image of two random colours side by side. Equal seeds give equal bytes."""
    colors = np.random.default_rng(seed).integers(0, 256, (1, 2, 3), dtype=np.uint8)
    exif = Image.Exif()
    if orientation:
        exif[ExifTags.Base.Orientation] = orientation
    buffer = io.BytesIO()
    Image.fromarray(colors).resize(size, Image.Resampling.NEAREST).save(buffer, format, exif=exif)
    return buffer.getvalue()


def make_record(photo_id, without=(), **changes):
    """Return the JSON record of `photo_id`, with the fields in `changes` replaced and the keys in `without` omitted."""
    data = {
        "id": photo_id,
        "name": f"Photo {photo_id}",
        "description": "",
        "count_views": "12",
        "count_tags": "6",
        "date_taken": "2019-06-01 14:30:00",
        "date_imported": "2019-06-01 08:00:00",
        "rotation": 0,
        "photopage": f"https://www.flickr.com/photos/annlee/{photo_id}/",
        "original": f"https://live.staticflickr.com/65535/{photo_id}_{SECRET}_o.jpg",
        "license": "All Rights Reserved",
        "geo": [],
        "groups": [],
        "albums": [],
        "tags": [],
        "people": [],
        "notes": [],
        "privacy": "public",
        "comment_permissions": "any flickr member",
        "safety": "safe",
        "comments": [],
    } | changes
    return json.dumps({key: value for key, value in data.items() if key not in without}, indent="\t").encode()


def make_tags(*words):
    return [{"tag": word, "user": "https://www.flickr.com/photos/annlee/", "date_create": "2019"} for word in words]


def make_albums_json(*albums):
    """Return the content of albums.json. Each of `albums` is (ID, title, photo IDs)."""
    entries = [
        {"id": id, "title": title, "description": "<b>Best</b> &amp; worst", "created": "1559390000", "photos": photos}
        for id, title, photos in albums
    ]
    return json.dumps({"albums": entries}).encode()


def make_zip(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return buffer.getvalue()


@dataclass
class FlickrExport:
    """A Flickr export. `parts` maps zip names to their members; the sets group image filenames by expected outcome."""

    parts: dict = field(default_factory=dict)
    public: set = field(default_factory=set)
    private: set = field(default_factory=set)
    without_record: set = field(default_factory=set)

    def write_zips(self, directory):
        directory.mkdir(parents=True, exist_ok=True)
        for name, members in self.parts.items():
            (directory / name).write_bytes(make_zip(members))
        return [directory / name for name in self.parts]

    def write_unzipped(self, directory):
        for name, content in self._flatten_parts().items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(content)
        return directory

    def make_outer_zip(self):
        """Return the extracted export in one zip, as macOS and Windows write it. The first part remains a zip."""
        first_part, *_ = self.parts
        members = {
            f"Flickr/{first_part}": make_zip(self.parts[first_part]),
            "Flickr/.DS_Store": b"\0",
            "Flickr/Thumbs.db": b"\0",
        }
        for number, (name, content) in enumerate(self._flatten_parts().items()):
            directory, basename = name.split("/")
            if f"{directory}.zip" != first_part:
                members[f"Flickr\\{directory}\\{basename}" if number % 2 else f"Flickr/{name}"] = content
                members[f"__MACOSX/Flickr/{directory}/._{basename}"] = b"\0\5\x16\7"
        return make_zip(members)

    def _flatten_parts(self):
        return {
            f"{part.removesuffix('.zip')}/{name}": content
            for part, members in self.parts.items()
            for name, content in members.items()
        }


def make_edge_case_export():
    """Return an export that also has 1 video, 2 records without a file, 2 unreadable files, and no media part 3."""
    export = FlickrExport({name: {} for name in ("data-download-1.zip", "data-download-2.zip", "data-download-4.zip")})
    media_parts = list(export.parts.values())
    data_parts = [export.parts.setdefault(DATA_PART.format(number), {}) for number in (1, 2)]

    def add_photo(category, file_name, photo_id=None, content=None, **fields):
        photo_count = len(export.public | export.private | export.without_record)
        category.add(file_name)
        media_parts[photo_count % 3][file_name] = content or make_image_bytes(photo_count)
        if photo_id:
            data_parts[photo_count % 2][f"photo_{photo_id}.json"] = make_record(photo_id, **fields)

    _add_file_names(export, add_photo)
    _add_record_variants(export, add_photo)
    _add_privacy(export, add_photo)
    media_parts[0]["waves_41234567891.mov"] = b"\0\0\0\x14ftypqt  "
    media_parts[1]["broken_41234567892_o.jpg"] = b"<html>Gateway timeout</html>"
    data_parts[0] |= {
        "photo_41234567891.json": make_record("41234567891"),
        "photo_41234567893.json": make_record("41234567893", name="Never downloaded"),
        "photo_41234567894.json": make_record(
            "41234567894", original="https://www.flickr.com/images/video_encoding.jpg"
        ),
        "photo_41234567895.json": make_record("41234567895")[:80],
        "account_profile.json": json.dumps({"real_name": "Ann Lee", "email": f"{PRIVATE_MARKER}@example.org"}).encode(),
    }
    data_parts[1]["albums.json"] = make_albums_json(
        (HOLIDAYS_ALBUM_ID, "Holidays 2019/20", ["41234567890", "0", "99999999999", "12345678"]),
        (BARNS_ALBUM_ID, "Barns", []),
        (HIDDEN_ALBUM_ID, "Family only", ["43000000001"]),
    )
    for name in ("contacts", "photos_comments", "received_flickrmail", "sent_flickrmail"):
        data_parts[1][f"{name}_part001.json"] = json.dumps({"id": "41234567890", name: PRIVATE_MARKER}).encode()
    return export


def _add_file_names(export, add_photo):
    add_photo(export.public, f"41000000001_{SECRET}_o.jpg", "41000000001", name=" ")
    add_photo(export.public, "img_0001jpg_12345678_o.jpg", "12345678", name="IMG_0001.jpg")
    add_photo(export.public, "20200102_cam123_123456789_o.jpeg", "123456789", name="20200102_cam123")
    add_photo(
        export.public,
        "cafe\u0301--su\u0308d_4100000004_o.png",
        "4100000004",
        make_image_bytes(104, format="PNG"),
        name="Café - Süd",
    )
    add_photo(export.public, "_41000000005_o.gif", "41000000005", make_image_bytes(105, format="GIF"), name="")
    add_photo(export.public, "no-extension_41000000006_o", "41000000006")
    add_photo(export.public, "twice_41000000007_o (1).jpg", "41000000007")
    # A secret of digits alone that is also another photo's id, and a title that is another photo's id.
    original = "http://farm5.staticflickr.com/4001/41000000008_4100000004_o.jpg"
    add_photo(export.private, "41000000008_4100000004_o.jpg", "41000000008", original=original, privacy="private")
    add_photo(export.private, "12345678_4100000009_o.jpg", "4100000009", name="12345678", privacy="private")
    add_photo(export.private, "red-barn_41234567890_ojpg_41000000010_o.jpg", "41000000010", privacy="private")
    add_photo(export.without_record, "orphan_41000000011_o.jpg")
    add_photo(export.without_record, "123456789_4100000012_o.jpg")


def _add_record_variants(export, add_photo):
    location = {"latitude": "-1234567", "longitude": "51500000", "accuracy": "16"}
    add_photo(
        export.public,
        "red-barn_41234567890_o.jpg",
        "41234567890",
        name="\u200eRed barn!",
        description='A <b>red</b> barn &amp; a &quot;silo&quot;.\nSee <a href="https://example.org/">more</a>\u200e',
        tags=make_tags("Old Barn", "red", "geo:lat=-1.234567"),
        albums=[
            {
                "id": BARNS_ALBUM_ID,
                "title": "Barns",
                "url": f"https://www.flickr.com/photos/annlee/sets/{BARNS_ALBUM_ID}/",
            }
        ],
        license="Attribution-NonCommercial-ShareAlike License",
        geo=[location],
        comments=[{"id": "1", "comment": PRIVATE_MARKER}],
    )
    old_exif = {
        "IFD0:Orientation": {"full": "IFD0:Orientation", "label": "Orientation", "value": "1", "raw_value": "1"}
    }
    add_photo(export.public, "old_42000000001_o.jpg", "42000000001", without=["rotation"], geo=location, exif=old_exif)
    add_photo(
        export.public, "flat_42000000002_o.jpg", "42000000002", without=["geo"], exif={"Make": "Canon"}, license=None
    )
    add_photo(export.public, "undated_42000000003_o.jpg", "42000000003", exif=[], date_taken="0000-00-00 00:00:00")
    add_photo(
        export.public, "free_42000000004_o.jpg", "42000000004", license="CC BY 4.0", name="<script>alert(1)</script>"
    )
    add_photo(
        export.public, "turned-once_42000000005_o.jpg", "42000000005", make_image_bytes(205, orientation=6), rotation=90
    )
    add_photo(export.public, "turned-by-hand_42000000006_o.jpg", "42000000006", rotation=270)
    add_photo(
        export.public, "disagrees_42000000007_o.jpg", "42000000007", make_image_bytes(207, orientation=6), rotation=180
    )
    damaged_exif = make_image_bytes(208, orientation=1).replace(b"Exif\0\0MM\0*", b"Exif\0\0XX\0?")
    add_photo(export.public, "bad-exif_42000000008_o.jpg", "42000000008", damaged_exif, license="Something new")


def _add_privacy(export, add_photo):
    add_photo(export.private, "family_43000000001_o.jpg", "43000000001", privacy="private", tags=make_tags("secretive"))
    add_photo(export.private, "friends_43000000002_o.jpg", "43000000002", privacy="friend & family")
    add_photo(export.private, "moderate_43000000003_o.jpg", "43000000003", safety="moderate")
    add_photo(export.private, "restricted_43000000004_o.jpg", "43000000004", safety="restricted")
    add_photo(export.private, "unsaid_43000000005_o.jpg", "43000000005", without=["privacy", "safety", "name", "tags"])
    add_photo(export.public, "twin_43000000006_o.jpg", "43000000006", make_image_bytes(306), name="Twin")
    add_photo(
        export.private, "twin_43000000007_o.jpg", "43000000007", make_image_bytes(306), name="Twin", privacy="private"
    )
