"""Near-duplicates in the admin."""

import re

from django.contrib.auth.models import Permission, User
from PIL import ImageEnhance, ImageOps

from colorsearch.library import catalog, edits
from colorsearch.library.models import Photo
from tests.helpers.images import encode_image
from tests.helpers.textured_images import load_sample_image, make_perspective_view

CHANGELIST_URL = "/admin/duplicates/nearduplicate/"


def list_groups(client):
    """Return the photo IDs of each near-duplicate group in the changelist."""
    checkbox_values = re.findall(r'name="_selected_action" value="([\d,]+)"', client.get(CHANGELIST_URL).text)
    return sorted(list(map(int, ids.split(","))) for ids in checkbox_values)


def run_group_action(client, action, *photos):
    client.post(CHANGELIST_URL, {"action": action, "_selected_action": ",".join(str(photo.id) for photo in photos)})


def test_edited_copies_are_listed_but_details_and_other_photos_are_not(library, staff_client):
    coffee, cat, astronaut = load_sample_image("coffee"), load_sample_image("chelsea"), load_sample_image("astronaut")
    originals = library.add_photos(
        coffee, cat, astronaut, make_perspective_view(coffee)[0], astronaut.crop((100, 0, 350, 250))
    )
    smaller, mirrored, trimmed = library.add_photos(
        encode_image(coffee.resize((240, 160)), "JPEG", quality=50),
        ImageOps.mirror(cat),
        ImageEnhance.Brightness(astronaut.crop((30, 20, 500, 490))).enhance(1.2),
        filename="<b>copy</b>.jpg",
    )
    assert "Photos still to be compared: 8." in staff_client.get(CHANGELIST_URL).text

    library.run_pending_tasks()

    assert list_groups(staff_client) == [
        [originals[0].id, smaller.id],
        [originals[1].id, mirrored.id],
        [originals[2].id, trimmed.id],
    ]
    page = staff_client.get(CHANGELIST_URL).text
    assert "&lt;b&gt;copy" in page
    assert "still to be compared" not in page


def test_groups_follow_deleted_and_replaced_photos(library, staff_client):
    first, second, third, other = library.add_photos(
        *[load_sample_image("chelsea")] * 3, load_sample_image("rocket"), index="all"
    )

    edits.soft_delete_photos([first.id])
    assert list_groups(staff_client) == [[second.id, third.id]]
    edits.purge_photos([first.id])
    library.run_pending_tasks()
    assert list_groups(staff_client) == [[second.id, third.id]]

    Photo.objects.filter(id=second.id).update(file=other.file)
    catalog.reindex_photos([second.id])
    library.run_pending_tasks()
    assert not any(third.id in group for group in list_groups(staff_client))


def test_unpublish_action_keeps_only_the_largest_photo_public_and_removes_the_group(library, staff_client):
    cats = library.add_photos(
        *(load_sample_image("chelsea").resize((width, width * 2 // 3)) for width in (400, 800, 500))
    )
    library.add_photos(load_sample_image("coffee"), published=False)
    (only_public_copy,) = library.add_photos(load_sample_image("coffee"), index="all")
    assert list_groups(staff_client) == [[cat.id for cat in cats]]

    run_group_action(staff_client, "unpublish", *cats)

    assert set(Photo.objects.filter_public()) == {cats[1], only_public_copy}
    assert list_groups(staff_client) == []


def test_dismissing_or_unpublishing_a_group_requires_the_change_permission(library, client, staff_client):
    photos = library.add_photos(*[load_sample_image("chelsea")] * 2, index="all")
    user = User.objects.create_user("viewer", is_staff=True)
    client.force_login(user)
    assert client.get(CHANGELIST_URL).status_code == 403
    user.user_permissions.add(Permission.objects.get(codename="view_photo"))
    run_group_action(client, "unpublish", *photos)
    assert "1 group of" in client.get(CHANGELIST_URL).text

    run_group_action(staff_client, "dismiss", *photos)
    library.run_pending_tasks()

    assert (list_groups(staff_client), Photo.objects.filter_public().count()) == ([], 2)
