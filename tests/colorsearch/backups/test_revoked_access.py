"""A restore must not revive a client link or an API token that was revoked after the backup."""

from click.testing import CliRunner
from django.contrib.auth.models import User

from colorsearch.backups import backup
from colorsearch.cli import main
from colorsearch.library.models import Token
from tests.helpers.admin import erase_library, run_action
from tests.helpers.delivery import call_api, create_lightbox, create_link
from tests.helpers.images import make_stripes


def test_links_and_tokens_are_disabled_until_staff_enable_them(library, client, staff_client, tmp_path):
    (photo,) = library.add_photos(make_stripes("red"), published=False)
    lightbox_id = create_lightbox(staff_client, [photo])
    links = [create_link(staff_client, lightbox_id, unpublished=True) for _ in range(3)]
    (valid_id, _), _, (revoked_id, _) = links
    call_api(staff_client, "delete", f"/links/{revoked_id}")
    token = Token(user=User.objects.get(username="staff"), name="Script")
    headers = {"Authorization": f"Bearer {token.issue_secret()}"}
    backup.write_backup(tmp_path / "backup.zip")
    erase_library()

    def get_statuses():
        link_statuses = [client.get(f"/shared/{secret}").status_code for _, secret in links]
        return link_statuses, client.get(f"/api/v1/photos/{photo.id}", headers=headers).status_code

    output = CliRunner().invoke(main, ["restore", str(tmp_path / "backup.zip")]).output

    assert get_statuses() == ([404, 404, 404], 404)
    assert "Client links disabled, as they may have been revoked after the backup: 2." in output
    assert "Enable selected client links" in output and "Enable selected tokens" in output

    staff_client.force_login(User.objects.get(username="staff"))
    run_action(staff_client, "enable_links", valid_id, revoked_id, page="/admin/delivery/clientlink/")
    run_action(staff_client, "enable_tokens", token, page="/admin/library/token/")

    assert get_statuses() == ([200, 404, 404], 200)
