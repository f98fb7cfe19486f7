"""Client links: access, permissions and download records. test_privacy.py covers expired and revoked links."""

from django.contrib.auth.models import Permission, User
from django.test import Client

from colorsearch.delivery.models import Enquiry
from colorsearch.library import edits
from tests.helpers.delivery import (
    call_api,
    configure_site,
    create_lightbox,
    create_link,
    make_anonymous_client,
    make_camera_jpeg,
    read_image,
    read_zip,
)
from tests.helpers.images import make_stripes


def test_link_grants_only_its_own_photos_at_the_configured_size(library, client, staff_client):
    public, private, outside = library.add_photos(
        make_camera_jpeg("red"), make_camera_jpeg("blue"), make_camera_jpeg("lime")
    )
    edits.update_fields([private.id], published=False)
    lightbox_id = create_lightbox(staff_client, [private, public])

    def get_download_widths(**options):
        link_params = {"link": create_link(staff_client, lightbox_id, **options)[1]}
        assert client.get(f"/api/v1/photos/{outside.id}/download", link_params).status_code == 404
        return [image.width for image in read_zip(client.get("/api/v1/download", link_params).getvalue())[0].values()]

    assert get_download_widths() == [1600]
    assert get_download_widths(full_size=True) == [1800]
    assert get_download_widths(unpublished=True, full_size=True) == [1800, 1800]
    secret = create_link(staff_client, lightbox_id)[1]
    assert client.get(f"/api/v1/photos/{public.id}/download?size=full&link={secret}").status_code == 403
    configure_site(staff_client, full_size="everyone")
    assert get_download_widths(unpublished=True) == [1600, 1800]
    edits.soft_delete_photos([private.id])
    assert get_download_widths(unpublished=True) == [1800]


def test_download_records_survive_deletion_of_the_lightbox(library, client, staff_client):
    photos = library.add_photos(make_stripes("red"), make_stripes("blue"), title="Barn")
    lightbox_id = create_lightbox(staff_client, photos)
    link_id, secret = create_link(staff_client, lightbox_id)
    read_image(client.get(f"/api/v1/photos/{photos[1].id}/download?shape=1:1&link={secret}"))
    client.get(f"/api/v1/download?link={secret}").getvalue()
    assert "3 downloads" in staff_client.get(f"/lightboxes/{lightbox_id}").text

    call_api(staff_client, "delete", f"/lightboxes/{lightbox_id}")

    assert client.get(f"/shared/{secret}").status_code == 404
    assert "Its lightbox was deleted" in staff_client.get(f"/admin/delivery/clientlink/{link_id}/change/").text
    page = staff_client.get(f"/admin/delivery/download/?link__id__exact={link_id}").text
    assert f"barn-{photos[1].id}-100x100.jpg" in page and f"barn-{photos[0].id}-200x100.jpg" in page


def test_link_revoked_in_the_admin_cannot_be_extended(library, client, staff_client):
    link_id, secret = create_link(staff_client, create_lightbox(staff_client, library.add_photos(make_stripes("red"))))
    staff_client.post("/admin/delivery/clientlink/", {"action": "revoke", "_selected_action": link_id})
    form_data = {"client": "Acme", "expires_at_0": "2999-01-01", "expires_at_1": "00:00"}
    assert staff_client.post(f"/admin/delivery/clientlink/{link_id}/change/", form_data).status_code == 302
    assert "expired or been withdrawn" in client.get(f"/shared/{secret}").text


def test_a_former_editor_cannot_get_more_photos_through_their_old_link(library, staff_client):
    first, second = library.add_photos(make_stripes("red"), make_stripes("blue"))
    lightbox_id = create_lightbox(staff_client, [first])
    create_link(staff_client, lightbox_id, full_size=True)

    User.objects.update(is_superuser=False)

    assert call_api(staff_client, "put", f"/lightboxes/{lightbox_id}/photos/{second.id}").status_code == 403


def test_creating_a_link_requires_permission_and_grants_no_more_than_its_creator_has(client, staff_client):
    def try_create_link(http_client, **options):
        return call_api(
            http_client, "post", f"/lightboxes/{create_lightbox(http_client, [])}/links", client="X", **options
        ).status_code

    limited_client, user = make_anonymous_client(), User.objects.create_user("helper", is_staff=True)
    limited_client.force_login(user)
    assert (try_create_link(client), try_create_link(limited_client)) == (401, 403)
    user.user_permissions.set(Permission.objects.filter(codename__in=["add_clientlink", "view_clientlink"]))
    assert [
        try_create_link(limited_client),
        try_create_link(limited_client, full_size=True),
        try_create_link(limited_client, unpublished=True),
    ] == [200, 403, 403]
    assert "Your account may not do this" in limited_client.get("/admin/delivery/clientlink/").text
    assert (
        call_api(
            limited_client, "delete", f"/links/{create_link(staff_client, create_lightbox(staff_client, []))[0]}"
        ).status_code
        == 404
    )
    without_token = Client(SERVER_NAME="localhost", enforce_csrf_checks=True)
    without_token.force_login(user)
    assert try_create_link(without_token) == 403


def test_enquiry_is_shown_escaped_in_the_admin(library, client, staff_client):
    public, private = library.add_photos(make_stripes("red"), make_stripes("blue"))
    edits.update_fields([private.id], published=False)
    secret = create_link(staff_client, create_lightbox(staff_client, [private]), unpublished=True)[1]
    enquiry = {
        "name": "<i>Kim",
        "email": " kim@example.org ",
        "message": "<i>Price?",
        "photos": [private.id, public.id],
    }

    assert call_api(client, "post", "/enquiries", **enquiry | {"email": "kim"}).json()["parameter"] == "email"
    call_api(client, "post", "/enquiries", **enquiry)
    call_api(client, "post", "/enquiries", **enquiry, link=secret)

    direct, through_link = Enquiry.objects.order_by("id")
    assert (direct.photos, through_link.photos, through_link.link.client) == ([public.id], [private.id], "Acme")
    assert "2 unanswered enquiries" in staff_client.get("/admin/").text
    for path in ("", f"{direct.id}/change/"):
        page = staff_client.get(f"/admin/delivery/enquiry/{path}").text
        assert "&lt;i&gt;Price?" in page and "<i>" not in page
    assert f"/lightbox?ids={public.id}&" in page
    staff_client.post("/admin/delivery/enquiry/", {"action": "mark_answered", "_selected_action": direct.id})
    assert "1 unanswered enquiry" in staff_client.get("/admin/").text
