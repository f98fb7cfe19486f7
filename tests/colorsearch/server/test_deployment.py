"""The nginx and systemd examples in docs/deployment.md work as written."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import urllib3

from tests.helpers import services
from tests.helpers.live_server import ROOT, LiveSite, find_free_port, wait_until

HOST_NAME = "photos.example.com"


def read_example(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1]


def require_executable(name):
    try:
        return services.find_executable(name)
    except services.NotInstalledError as error:
        services.skip_or_fail_test(error)


@contextmanager
def run_nginx(directory, upstream):
    """Run nginx and yield an HTTPS client for it. Only the addresses and the certificate differ from the example."""
    port, certificate, key = find_free_port(), directory / "fullchain.pem", directory / "privkey.pem"
    openssl_arguments = (
        f"req -x509 -newkey rsa:2048 -nodes -subj /CN={HOST_NAME} -addext subjectAltName=DNS:{HOST_NAME}".split()
    )
    subprocess.run(
        [require_executable("openssl"), *openssl_arguments, "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    server_config = read_example("nginx").replace("listen 443", f"listen 127.0.0.1:{port}")
    server_config = server_config.replace("http://127.0.0.1:8000", upstream).replace(
        f"/etc/letsencrypt/live/{HOST_NAME}", str(directory)
    )
    temp_paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main_config = "daemon off; master_process off; pid nginx.pid; events {}"
    (directory / "nginx.conf").write_text(f"{main_config} http {{ access_log off; {temp_paths}\n{server_config} }}")
    with subprocess.Popen(
        [require_executable("nginx"), "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
    ) as process:
        try:
            yield urllib3.HTTPSConnectionPool("127.0.0.1", port, ca_certs=certificate, server_hostname=HOST_NAME)
        finally:
            process.terminate()


def test_owner_logs_in_and_uploads_a_large_catalog_through_nginx(tmp_path):
    site, cookies = LiveSite(tmp_path / "home", COLORSEARCH_SITE_URL=f"https://{HOST_NAME}"), {}
    site.environment["DJANGO_SUPERUSER_PASSWORD"] = "the password of a test"
    site.run_command("createsuperuser", "--no-input", "--username=owner", "--email=")

    def send_request(method, path, fields=None):
        headers = {
            "Host": HOST_NAME,
            "Origin": f"https://{HOST_NAME}",
            "Cookie": "; ".join(map("=".join, cookies.items())),
        }
        fields = fields and fields | {"csrfmiddlewaretoken": cookies["csrftoken"]}
        response = client.request(method, path, fields=fields, headers=headers, redirect=False, retries=False)
        cookies.update(line.partition(";")[0].split("=", 1) for line in response.headers.getlist("Set-Cookie"))
        return response

    with site.run_server("--workers", 0), run_nginx(tmp_path, site.url) as client:
        wait_until(lambda: socket.create_connection(("127.0.0.1", client.port)).close() is None)
        assert "max-age" in send_request("GET", "/admin/login/").headers["Strict-Transport-Security"]
        login = {"username": "owner", "password": "the password of a test", "next": "/admin/"}
        assert send_request("POST", "/admin/login/", login).headers["Location"] == "/admin/"

        response = send_request(
            "POST", "/admin/products/product/load/", {"pictures": ("catalogue.zip", bytes(70 * 1024**2))}
        )

        assert response.status == 200


@pytest.mark.skipif(sys.platform != "linux", reason="systemd runs only there.")
def test_systemd_unit_is_valid_and_can_be_enabled(tmp_path):
    install_prefix = str(Path(sys.executable).parents[1])
    (unit := tmp_path / "colorsearch.service").write_text(
        read_example("ini").replace("/opt/colorsearch", install_prefix)
    )

    result = subprocess.run([require_executable("systemd-analyze"), "verify", unit], capture_output=True, text=True)

    assert (result.returncode, unit.name in result.stderr) == (0, False), result.stderr
    assert "[Install]\nWantedBy=multi-user.target" in unit.read_text()
