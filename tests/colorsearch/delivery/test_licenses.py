"""Custom licences, and the restrictions shown beside the Download button."""

import io

from colorsearch.delivery.models import License
from extraction.metadata import read_metadata
from tests.helpers.images import make_stripes

LICENSE_ADMIN_URL = "/admin/delivery/license"


def search_by_license(client, license):
    return {result["id"] for result in client.get("/api/v1/search/color", {"license": license}).json()["results"]}


def test_custom_license_applies_to_filter_groups_and_renaming_updates_its_photos(library, client, staff_client):
    (earlier,), (open_photo,) = (
        library.add_photos(make_stripes("red"), license=name) for name in ("HOUSE é", "CC BY 4.0")
    )
    assert search_by_license(client, "commercial") == {open_photo.id}

    staff_client.post(f"{LICENSE_ADMIN_URL}/add/", {"name": "House É", "commercial": "on"})
    (later,) = library.add_photos(make_stripes("blue"), license="house é")
    custom_ids, license_url = {earlier.id, later.id}, f"{LICENSE_ADMIN_URL}/{License.objects.get().id}"
    assert (search_by_license(client, "commercial"), search_by_license(client, "modify")) == (
        {open_photo.id, *custom_ids},
        {open_photo.id},
    )

    staff_client.post(f"{license_url}/change/", {"name": "Standard", "modify": "on"})
    assert (search_by_license(client, "commercial"), search_by_license(client, "modify")) == (
        {open_photo.id},
        {open_photo.id, *custom_ids},
    )
    assert search_by_license(client, "standard") == custom_ids
    assert client.get(f"/api/v1/photos/{earlier.id}").json()["license"] == "Standard"

    staff_client.post(f"{license_url}/delete/", {"post": "yes"})
    assert search_by_license(client, "modify") == {open_photo.id}


def test_all_rights_reserved_can_be_customized_and_reverts_on_deletion(library, client, staff_client):
    (photo,) = library.add_photos(make_stripes("red"), license="All rights reserved")
    (other,) = library.add_photos(make_stripes("blue"), license="© Ana. All rights reserved.")
    staff_client.post(f"{LICENSE_ADMIN_URL}/add/", {"name": "All Rights Reserved", "commercial": "on"})
    assert (search_by_license(client, "commercial"), search_by_license(client, "all-rights-reserved")) == (
        {photo.id},
        {photo.id, other.id},
    )
    staff_client.post(
        f"{LICENSE_ADMIN_URL}/", {"action": "delete_selected", "_selected_action": License.objects.get().id, "post": 1}
    )
    assert (search_by_license(client, "commercial"), search_by_license(client, "all-rights-reserved")) == (
        set(),
        {photo.id, other.id},
    )


def test_duplicate_or_public_license_name_is_rejected(staff_client):
    staff_client.post(f"{LICENSE_ADMIN_URL}/add/", {"name": "House"})
    assert "exists" in staff_client.post(f"{LICENSE_ADMIN_URL}/add/", {"name": "HOUSE"}).text
    assert (
        "public licence"
        in staff_client.post(f"{LICENSE_ADMIN_URL}/add/", {"name": "CC BY-NC 4.0", "commercial": "on"}).text
    )


def test_restrictions_appear_on_the_page_and_in_the_file(library, client, staff_client):
    (custom_photo,) = library.add_photos(
        make_stripes("red"), license="House", instructions="Not for Spain", releases="Model release: none."
    )
    (cc_photo,) = library.add_photos(make_stripes("blue"), license="CC BY-NC 4.0")
    staff_client.post(
        f"{LICENSE_ADMIN_URL}/add/", {"name": "House", "terms": "Editorial use only", "url": "example.org/house"}
    )

    restrictions = [
        client.get(f"/api/v1/photos/{photo.id}/offer").json()["restrictions"] for photo in (custom_photo, cc_photo)
    ]

    assert restrictions == [
        ["Editorial use only", custom_photo.instructions, custom_photo.releases],
        ["Give credit. No commercial use."],
    ]
    assert "Editorial use only" in client.get(f"/photos/{custom_photo.id}").text
    metadata = read_metadata(io.BytesIO(client.get(f"/api/v1/photos/{custom_photo.id}/download").getvalue()))
    assert (metadata.usage_terms, metadata.license_url) == ("Editorial use only", "https://example.org/house")
