"""Random operations by an owner and a contributor: no hidden image is served, and no original or edit is lost."""

import io
import itertools
import random
from collections import Counter, defaultdict
from functools import cache
from hashlib import sha256

import numpy as np
from django.conf import settings
from django.contrib.auth.models import User
from PIL import Image

from colorsearch.backups import backup, restore
from colorsearch.imports import lifecycle
from colorsearch.library import bulk_edits, edits
from colorsearch.library.models import Album, BulkEdit, Photo
from tests.helpers.admin import (
    DELETED_PHOTOS_URL,
    PHOTOS_URL,
    erase_library,
    make_group_client,
    make_jpeg,
    make_pattern_image,
    patch_photo,
    post_photo,
    reject_unpublishing,
    run_action,
    upload_files,
)
from tests.helpers.delivery import call_api, create_lightbox, create_link
from tests.helpers.flickr_export import make_record, make_tags
from tests.helpers.imports import run_worker, write_files

STEP_COUNT = 2048
IMAGE_COUNT = 48
SIZES = [(96, 64), (72, 48), (60, 40)]
ALBUM_SEEDS = (1, 2, 3)
BACKUP_SUFFIXES = ("~", ".bak")
FIRST_FLICKR_ID = 5_500_000_000


def compute_signature(image):
    """Return `image` as a (12, 12, 3) array with zero mean and unit norm."""
    cells = np.asarray(image.convert("RGB").resize((12, 12), Image.Resampling.BOX), float)
    return (cells - cells.mean()) / np.linalg.norm(cells - cells.mean())


SIGNATURES = np.array(
    [
        [np.rot90(compute_signature(make_pattern_image(seed)), turns) for turns in range(4)]
        for seed in range(IMAGE_COUNT)
    ]
)


@cache
def identify_seed(content):
    """Return the seed of the image in `content`, identified independently of the product's fingerprint."""
    return int(
        (SIGNATURES * compute_signature(Image.open(io.BytesIO(content)))).sum(axis=(2, 3, 4)).max(axis=1).argmax()
    )


class LibraryStateMachine:
    """Applies user operations to the library, and tracks the expected state in its own model."""

    def __init__(self, seed, directory, owner, visitor):
        self.random, self.directory, self.owner, self.visitor = random.Random(seed), directory, owner, visitor
        self.contributor = make_group_client("Contributor")
        self.unique_words = (f"w{number}" for number in itertools.count())
        self.imported_seeds, self.hidden_seeds = set(), set()  # Image seeds.
        self.seed_by_id, self.hidden_ids, self.unreviewed_ids, self.deleted_ids = {}, set(), set(), set()
        self.public_on_flickr, self.hidden_by_flickr = {}, set()  # By image seed.
        self.edits, self.tag_edits, self.originals = defaultdict(dict), defaultdict(dict), defaultdict(set)
        self.files, self.previewed_ids, self.counts = {}, set(), Counter()
        self.album_directory, self.album_state = directory.with_name("albums") / "first", "published"

    # Operations on the directory. Files change in any step, but only some steps import them.

    def add_file(self):
        if len(self.files) < 12:
            self.write_image(
                f"{self.random.randrange(14)}.jpg",
                seed=self.random.randrange(IMAGE_COUNT),
                size=self.random.choice(SIZES),
            )

    def copy_file(self):
        for name in self.sample_filenames(len(self.files) < 12):
            self.write_image(f"{self.random.randrange(14)}.jpg", **self.files[name])

    def change_file_metadata(self):
        for name in self.sample_filenames():
            self.write_image(
                name,
                **self.files[name] | {"title": next(self.unique_words), "tags": (next(self.unique_words), "common")},
            )

    def retouch_file(self):
        for name in self.sample_filenames():
            self.write_image(name, **self.files[name] | {"brightness": self.random.uniform(0.8, 1.15)})

    def retouch_with_editor_backup(self):
        for name in self.sample_filenames():
            (self.directory / name).replace(self.directory / f"{name}{self.random.choice(BACKUP_SUFFIXES)}")
            self.write_image(name, **self.files[name] | {"brightness": self.random.uniform(0.8, 1.15)})

    def overwrite_with_hidden_frame(self):
        """Save an export or a crop of a hidden image over a file. All files share one capture second."""
        for name in self.sample_filenames(bool(self.hidden_seeds)):
            edit = self.random.choice([{"brightness": 1.15}, {"crop": (4, 3)}])
            self.write_image(name, seed=self.random.choice(sorted(self.hidden_seeds)), **edit)
            self.import_directory()

    def rename_file(self):
        for name in self.sample_filenames():
            self.move_file(name, f"{self.random.randrange(14)}.jpg")

    def swap_files(self):
        if len(names := self.sample_filenames(2)) == 2:
            for old_name, new_name in ((names[0], "spare"), (names[1], names[0]), ("spare", names[1])):
                self.move_file(old_name, new_name)

    def remove_file(self):
        for name in self.sample_filenames():
            (self.directory / name).unlink()
            del self.files[name]

    def import_directory(self):
        self.imported_seeds |= {file["seed"] for file in self.files.values()}
        lifecycle.import_paths([self.directory])
        self.process_and_verify()

    def rename_album_directory(self):
        """Rename the only subdirectory of a second directory, which is imported with `albums`."""
        if self.album_directory.exists():
            self.album_directory = self.album_directory.rename(self.album_directory.with_name(next(self.unique_words)))
        else:
            write_files(self.album_directory, {f"album{seed}.jpg": make_jpeg(seed) for seed in ALBUM_SEEDS})
        self.imported_seeds.update(ALBUM_SEEDS)
        lifecycle.import_paths([self.album_directory.parent], albums=True)
        self.process_and_verify()

    # Operations by the owner.

    def change_album_state(self):
        if albums := Album.objects.all():
            self.album_state = self.random.choices(["published", "hidden", "deleted"], [4, 4, 1])[0]
            albums.delete() if self.album_state == "deleted" else albums.update(
                published=self.album_state == "published"
            )

    def queue_unpublishing(self):
        """Unpublish every photo of a random image through a queued bulk edit."""
        seeds = {self.seed_by_id[photo_id] for photo_id in self.sample_photo_ids()}
        if photo_ids := [photo_id for photo_id, seed in self.seed_by_id.items() if seed in seeds]:
            bulk_edits.enqueue_edit("Unpublish", edits.unpublish_photos, np.array(photo_ids), {})
            self.hidden_seeds |= seeds
            self.hidden_by_flickr -= seeds
            self.hidden_ids.update(photo_ids)
            self.process_and_verify()

    def retry_superseded_edit(self):
        """Publish a photo after its queued unpublishing has failed. The retry must not revert that."""
        for photo_id in self.sample_photo_ids():
            bulk_edits.enqueue_edit("Unpublish", edits.unpublish_photos, np.array([photo_id]), {})
            with reject_unpublishing():
                run_worker()
            run_action(self.owner, "publish", photo_id)
            self.mark_public(photo_id)
            self.owner.post(f"{PHOTOS_URL}bulk-edits/{BulkEdit.objects.get(failed=True).id}", {"retry": ""})
            run_worker()
            assert Photo.objects.get(id=photo_id).published and not BulkEdit.objects.exists()

    def import_flickr_record_unpublished(self):
        public_ids = set(Photo.objects.filter_public().values_list("id", flat=True))
        upload_files(self.owner, self.make_record_file(self.random.randrange(0, IMAGE_COUNT, 6), True), publish=False)
        assert public_ids.issuperset(Photo.objects.filter_public().values_list("id", flat=True))

    def upload_photo(self):
        seed, publish = self.random.randrange(IMAGE_COUNT), self.random.random() < 0.7
        content = make_jpeg(seed, next(self.unique_words), size=self.random.choice(SIZES))
        if not publish and seed not in self.imported_seeds:
            self.hidden_seeds.add(seed)
        self.imported_seeds.add(seed)
        if self.random.random() < 0.5:
            photo_id = post_photo(self.owner, content, f"up{seed}.jpg", published=publish).json()["id"]
            self.hidden_ids |= set() if publish else {photo_id}
        else:
            run = upload_files(self.owner, {f"up{seed}.jpg": content}, publish=publish)
            photo_id = run.parts.get().lines.get().origin.photo_id
        self.deleted_ids.discard(photo_id)
        self.originals[photo_id].add(sha256(content).hexdigest())
        self.process_and_verify()

    def import_csv_title(self):
        for photo_id in self.sample_photo_ids():
            title = next(self.unique_words)
            upload_files(
                self.owner, {"list.csv": f"file,title\n{Photo.objects.get(id=photo_id).filename},{title}".encode()}
            )
            for photo in Photo.objects.filter(title=title):
                self.edits[photo.id]["title"] = title

    def import_flickr_file(self):
        seed = self.random.randrange(0, IMAGE_COUNT, 6)
        if seed not in self.imported_seeds:
            self.hidden_seeds.add(seed)
            self.hidden_by_flickr.add(seed)
        self.imported_seeds.add(seed)
        upload_files(self.owner, {f"x_{FIRST_FLICKR_ID + seed}_o.jpg": make_jpeg(seed)})
        self.deleted_ids &= set(Photo.objects.exclude(deleted_at=None).values_list("id", flat=True))
        self.process_and_verify()

    def import_flickr_record(self):
        seed, public = self.random.randrange(0, IMAGE_COUNT, 6), self.random.random() < 0.6
        self.public_on_flickr[seed] = public
        upload_files(self.owner, self.make_record_file(seed, public))

    def edit_photo(self):
        for photo_id in self.sample_photo_ids():
            field = self.random.choice(["title", "title", "credit", "rotation"])
            value = (
                self.random.choice([0, 90])
                if field == "rotation"
                else self.random.choice(["", next(self.unique_words)])
            )
            assert patch_photo(self.owner, photo_id, **{field: value}).status_code == 200
            self.edits[photo_id][field] = value

    def retag_photo(self):
        for photo_id in self.sample_photo_ids():
            new_tag = next(self.unique_words)
            run_action(self.owner, "tag", photo_id, add=new_tag, remove="common")
            self.tag_edits[photo_id] |= {new_tag: True, "common": False}

    def unpublish_image(self):
        self.hide_image("unpublish")

    def delete_image(self):
        self.deleted_ids |= self.hide_image("delete_selected")

    def publish_photo(self):
        for photo_id in self.sample_photo_ids():
            run_action(self.owner, "publish", photo_id)
            self.mark_public(photo_id)

    def restore_deleted_photos(self):
        for photo_id in self.random.sample(sorted(self.deleted_ids), min(len(self.deleted_ids), 2)):
            run_action(self.owner, "restore", photo_id, page=DELETED_PHOTOS_URL)
            self.deleted_ids.remove(photo_id)
            if Photo.objects.get(id=photo_id).published:
                self.mark_public(photo_id)

    def purge_deleted_photos(self):
        run_action(self.owner, "delete_selected", *self.deleted_ids, page=DELETED_PHOTOS_URL)
        for photo_id, mapping in itertools.product(
            self.deleted_ids, (self.seed_by_id, self.edits, self.tag_edits, self.originals)
        ):
            mapping.pop(photo_id, None)
        self.deleted_ids = set()
        run_worker()

    def back_up_and_restore(self):
        link_id, secret = create_link(self.owner, create_lightbox(self.owner, []))
        backup.write_backup(backup_path := self.directory.with_name("backup.zip"))
        call_api(self.owner, "delete", f"/links/{link_id}")
        erase_library()
        restore.restore_backup(backup_path)
        assert self.visitor.get(f"/shared/{secret}").status_code == 404
        for client, name in ((self.owner, "staff"), (self.contributor, "contributor")):
            client.force_login(User.objects.get(username=name))
        self.previewed_ids = set()

    # Operations by the contributor.

    def contribute_photo(self):
        seed = self.random.randrange(IMAGE_COUNT)
        name = self.random.choice([f"up{seed}.jpg", f"x_{FIRST_FLICKR_ID + seed // 6 * 6}_o.jpg"])
        before = set(self.seed_by_id)
        upload_files(
            self.contributor, {name: make_jpeg(seed, "contributed", size=self.random.choice(SIZES))}, restore=True
        )
        self.process_and_verify()
        self.unreviewed_ids |= self.seed_by_id.keys() - before

    def attempt_forbidden_edit(self):
        before = list(Photo.objects.exclude(id__in=self.unreviewed_ids).order_by("id").values())
        names = [row["filename"] for row in self.random.sample(before, min(len(before), 3))]
        csv_files = {"list.csv": "\n".join(["file,description", *(f"{name},contributed" for name in names)]).encode()}
        upload_files(
            self.contributor,
            self.random.choice([csv_files, self.make_record_file(self.random.randrange(0, IMAGE_COUNT, 6), True)]),
        )
        after = Photo.objects.exclude(id__in=self.unreviewed_ids).order_by("id").values()
        compared_fields = ("id", "title", "description", "tags", "published", "digest", "deleted_at")
        assert [[row[name] for name in compared_fields] for row in after] == [
            [row[name] for name in compared_fields] for row in before
        ]

    # Invariants.

    def check_invariants(self):
        self.hidden_seeds -= set(filter(self.public_on_flickr.get, self.hidden_by_flickr))
        for result in self.visitor.get("/api/v1/search/color?limit=200").json()["results"]:
            photo_id = result["id"]
            assert photo_id not in self.hidden_ids | self.unreviewed_ids | self.deleted_ids
            if self.seed_by_id[photo_id] in self.hidden_seeds:
                assert (
                    Photo.objects.get(id=photo_id).origin.flickr_id
                    and self.seed_by_id[photo_id] in self.public_on_flickr
                )
            self.counts["public"] += 1
            if photo_id not in self.previewed_ids and self.random.random() < 0.02:  # Delayed, so the file may change.
                self.previewed_ids.add(photo_id)
                preview = self.visitor.get(f"/photos/{photo_id}/preview/x")
                assert preview.status_code == 404 or identify_seed(preview.getvalue()) == self.seed_by_id[photo_id]
        if hidden := sorted(self.hidden_ids | self.unreviewed_ids | self.deleted_ids):
            route = self.random.choice(["/photos/{}/preview/x", "/api/v1/photos/{}", "/api/v1/photos/{}/download"])
            assert self.visitor.get(route.format(self.random.choice(hidden))).status_code == 404
        expected_albums = {"published": [[], [True]], "hidden": [[False]], "deleted": [[]]}[self.album_state]
        assert list(Album.objects.values_list("published", flat=True)) in expected_albums
        photos = {row["id"]: row for row in Photo.objects.values("id", "title", "credit", "rotation", "tags")}
        for photo_id, values in self.edits.items():
            assert photos[photo_id] | values == photos[photo_id]
        for photo_id, expected_tags in self.tag_edits.items():
            assert {tag: tag in photos[photo_id]["tags"] for tag in expected_tags} == expected_tags

    def process_and_verify(self):
        """Run the worker, then assert that no photo's image has changed and that every upload is still stored."""
        run_worker()
        for photo_id, rendition in Photo.objects.exclude(rendition="").values_list("id", "rendition"):
            seed = identify_seed(
                (settings.HOME / f"storage/renditions/thumbnail/{photo_id // 1000}/{rendition}").read_bytes()
            )
            assert self.seed_by_id.setdefault(photo_id, seed) == seed
        assert not any(name.endswith(BACKUP_SUFFIXES) for name in Photo.objects.values_list("filename", flat=True))
        stored_digests = {path.name for path in settings.HOME.glob("storage/originals/*/*")}
        assert stored_digests.issuperset(itertools.chain(*self.originals.values()))

    # Helpers.

    def hide_image(self, action):
        """Apply the admin `action` to every photo of a random image, and return their IDs."""
        seeds = {self.seed_by_id[photo_id] for photo_id in self.sample_photo_ids()}
        photo_ids = {photo_id for photo_id, seed in self.seed_by_id.items() if seed in seeds}
        if photo_ids:
            run_action(
                self.owner, "restore", *photo_ids, page=DELETED_PHOTOS_URL
            ) if photo_ids & self.deleted_ids and action == "unpublish" else None
            self.deleted_ids -= photo_ids if action == "unpublish" else set()
            run_action(self.owner, action, *photo_ids)
        self.hidden_seeds |= seeds
        self.hidden_by_flickr -= seeds
        self.hidden_ids |= photo_ids
        return photo_ids

    def mark_public(self, photo_id):
        self.hidden_ids.discard(photo_id)
        self.unreviewed_ids.discard(photo_id)
        self.hidden_seeds.discard(self.seed_by_id[photo_id])
        self.imported_seeds.add(self.seed_by_id[photo_id])

    def sample_filenames(self, count=1):
        return self.random.sample(sorted(self.files), min(count, len(self.files)))

    def sample_photo_ids(self):
        """Return a list with one random non-deleted photo ID, or an empty list if there is none."""
        photo_ids = sorted(self.seed_by_id.keys() - self.deleted_ids)
        return self.random.sample(photo_ids, min(1, len(photo_ids)))

    def write_image(self, name, **image_options):
        self.files[name] = image_options
        (self.directory / name).write_bytes(make_jpeg(**image_options, taken="2024:05:01 10:00:07"))

    def move_file(self, old_name, new_name):
        (self.directory / old_name).replace(self.directory / new_name)
        self.files[new_name] = self.files.pop(old_name)

    def make_record_file(self, seed, public):
        record_fields = {
            "name": next(self.unique_words),
            "tags": make_tags("common"),
            "rotation": self.random.choice([0, 180]),
        }
        flickr_id = str(FIRST_FLICKR_ID + seed)
        return {
            f"photo_{flickr_id}.json": make_record(
                flickr_id, privacy="public" if public else "private", **record_fields
            )
        }


STEP_WEIGHTS = {
    **dict.fromkeys(
        [
            LibraryStateMachine.add_file,
            LibraryStateMachine.change_file_metadata,
            LibraryStateMachine.retouch_file,
            LibraryStateMachine.rename_file,
            LibraryStateMachine.swap_files,
        ],
        100,
    ),
    **dict.fromkeys(
        [LibraryStateMachine.edit_photo, LibraryStateMachine.retag_photo, LibraryStateMachine.publish_photo], 60
    ),
    **dict.fromkeys(
        [LibraryStateMachine.copy_file, LibraryStateMachine.remove_file, LibraryStateMachine.import_directory], 45
    ),
    **dict.fromkeys([LibraryStateMachine.unpublish_image, LibraryStateMachine.upload_photo], 25),
    **dict.fromkeys(
        [
            LibraryStateMachine.delete_image,
            LibraryStateMachine.import_csv_title,
            LibraryStateMachine.import_flickr_file,
            LibraryStateMachine.import_flickr_record,
        ],
        15,
    ),
    **dict.fromkeys(
        [
            LibraryStateMachine.contribute_photo,
            LibraryStateMachine.attempt_forbidden_edit,
            LibraryStateMachine.restore_deleted_photos,
        ],
        12,
    ),
    **dict.fromkeys(
        [LibraryStateMachine.rename_album_directory, LibraryStateMachine.import_flickr_record_unpublished], 10
    ),
    **dict.fromkeys(
        [
            LibraryStateMachine.change_album_state,
            LibraryStateMachine.queue_unpublishing,
            LibraryStateMachine.retry_superseded_edit,
        ],
        6,
    ),
    **dict.fromkeys(
        [LibraryStateMachine.retouch_with_editor_backup, LibraryStateMachine.overwrite_with_hidden_frame], 12
    ),
    LibraryStateMachine.purge_deleted_photos: 5,
    LibraryStateMachine.back_up_and_restore: 1.5,
}


def test_no_hidden_image_is_served_and_no_original_or_edit_is_lost(client, staff_client, tmp_path):
    (tmp_path / "photos").mkdir()
    machine = LibraryStateMachine(0, tmp_path / "photos", staff_client, client)
    for step in (steps := machine.random.choices(list(STEP_WEIGHTS), list(STEP_WEIGHTS.values()), k=STEP_COUNT)):
        step(machine)
        machine.check_invariants()
    machine.process_and_verify()
    assert set(steps) == set(STEP_WEIGHTS)
    assert machine.counts["public"] > 5 * STEP_COUNT  # The checks are not vacuous: many photos were public.
