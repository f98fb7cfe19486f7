"""Two web servers and two workers with separate home directories, sharing only PostgreSQL, Redis and S3."""

import io
import urllib.error
import urllib.request
import zipfile
from contextlib import ExitStack
from types import SimpleNamespace

import boto3
import psycopg
import pytest

from tests.helpers.embedding_model import SMALL_MODEL, make_small_model_files, serve_mock_hub
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.live_server import LiveSite, wait_until

COLORS = ["red", "teal", "gold", "navy", "pink", "olive"]
QUERIES = ["c=red", "c=teal:60&c=white", "c=gold&rank=score", "q=harbours", "limit=3", "about=lazy+dog&c=red"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgresql, redis, s3):
    shared_env = postgresql.create_database() | redis.create_broker() | s3.create_bucket()
    shared_env["COLORSEARCH_SECRET_KEY"] = "a key that only this test uses, on every machine"
    directory, model = tmp_path_factory.mktemp("served"), make_small_model_files()
    with ExitStack() as stack:
        # Each web machine downloads its own model. `worker --single` relies on its parent command to do that.
        hub_envs = [stack.enter_context(serve_mock_hub(model, tmp_path_factory.mktemp("cache"))) for _ in range(2)]
        sites = [
            LiveSite(tmp_path_factory.mktemp("machine"), COLORSEARCH_MODEL=SMALL_MODEL, **shared_env, **hub_env)
            for hub_env in hub_envs * 2
        ]
        for site in sites[2:]:  # Started together, they also race to migrate.
            stack.callback(stack.enter_context(site.start_command("worker", "--single")).terminate)
        for site, directories in zip(sites, ([directory], []), strict=False):
            stack.enter_context(site.run_server(*directories, "--workers", 0))
        token = sites[0].create_token()
        for index, color in enumerate(COLORS):
            sites[index % 2].upload_photo(
                encode_image(make_stripes((color, 0.6), ("white", 0.4))), f"{color}.png", token
            )
        for site in sites[:2]:
            site.wait_for_public_photos(len(COLORS))
            wait_until(lambda site=site: site.get_json("/status?details=true")["model"]["state"] == "ready")
        yield SimpleNamespace(web_sites=sites[:2], token=token, shared_env=shared_env, directory=directory)


def search_top_result(site, query):
    return site.get_json(f"/search/color?{query}")["results"][0]


def list_published_segments(shared_env):
    """Return an S3 client, the bucket name, and the keys of the colour index's files."""
    client = boto3.client(
        "s3",
        shared_env["AWS_DEFAULT_REGION"],
        endpoint_url=shared_env["AWS_ENDPOINT_URL"],
        aws_access_key_id=shared_env["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=shared_env["AWS_SECRET_ACCESS_KEY"],
    )
    bucket = shared_env["COLORSEARCH_STORAGE"].split("/")[2]
    objects = client.list_objects_v2(Bucket=bucket, Prefix="photos/indexes/color/")["Contents"]
    return client, bucket, [entry["Key"] for entry in objects]


def test_both_servers_give_the_same_results(cluster):
    first_site, second_site = cluster.web_sites
    first_site.send_request(
        "PATCH",
        f"/photos/{search_top_result(first_site, 'c=navy')['id']}",
        {"title": "Café by the harbour"},
        cluster.token,
    )

    for query in QUERIES:
        assert first_site.get_json(f"/search/color?{query}") == second_site.get_json(f"/search/color?{query}")
    assert [search_top_result(second_site, f"c={color}")["filename"] for color in COLORS] == [
        f"{color}.png" for color in COLORS
    ]
    # No photo has those words.
    assert len(second_site.get_json("/search/color?about=lazy+dog")["results"]) == len(COLORS)
    assert search_top_result(second_site, "q=harbours+CAFE")["filename"] == "navy.png"
    with urllib.request.urlopen(second_site.url + search_top_result(second_site, "c=red")["preview_url"]) as response:
        assert response.read(2) == b"\xff\xd8"


def test_photo_unpublished_on_one_server_is_gone_from_both_at_once(cluster):
    photo = search_top_result(cluster.web_sites[1], "c=pink")

    cluster.web_sites[0].send_request("PATCH", f"/photos/{photo['id']}", {"published": False}, cluster.token)

    for site in cluster.web_sites:
        assert photo["id"] not in [result["id"] for result in site.get_json("/search/color?c=pink")["results"]]
        with pytest.raises(urllib.error.HTTPError, match="404"):
            urllib.request.urlopen(site.url + photo["thumbnail_url"])
    cluster.web_sites[0].send_request("PATCH", f"/photos/{photo['id']}", {"published": True}, cluster.token)


def test_corrupt_local_segment_is_downloaded_again(cluster):
    site = cluster.web_sites[1]
    expected = site.get_json("/search/color?c=teal")
    for path in (site.home / "indexes/color").glob("*.segment"):
        with path.open("r+b") as segment:
            segment.write(b"damage")

    wait_until(lambda: site.get_json("/search/color?c=teal") == expected)


def test_corrupt_stored_segment_is_detected_and_repaired_from_a_local_copy(cluster):
    site = cluster.web_sites[0]
    site.get_json("/search/color?c=red")
    client, bucket, keys = list_published_segments(cluster.shared_env)
    for key in keys:
        client.put_object(Bucket=bucket, Key=key, Body=b"damage")

    result = site.run_command("verify", check=False)
    site.run_command("reindex", "--repair")

    assert result.returncode == 1
    assert "is damaged in the storage" in result.stdout
    assert "sound" in LiveSite(site.home.with_name("newcomer"), **cluster.shared_env).run_command("verify").stdout


def test_indexing_resumes_after_postgresql_and_redis_connections_are_lost(cluster, redis):
    redis.restart()
    with psycopg.connect(cluster.shared_env["DATABASE_URL"], autocommit=True) as database:
        other_connections = "datname = current_database() AND pid <> pg_backend_pid()"
        database.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {other_connections}")

    wait_until(
        lambda: cluster.web_sites[0].upload_photo(encode_image(make_stripes("purple")), "purple.png", cluster.token)
    )

    cluster.web_sites[1].wait_for_public_photos(len(COLORS) + 1)
    assert search_top_result(cluster.web_sites[1], "c=purple")["filename"] == "purple.png"


def test_indexing_continues_while_redis_is_down(cluster, redis):
    photo_count = cluster.web_sites[0].get_json("/status")["photos"]
    redis.stop()
    try:
        cluster.web_sites[0].upload_photo(encode_image(make_stripes("lime")), "lime.png", cluster.token)
        cluster.web_sites[1].wait_for_public_photos(photo_count + 1)
    finally:
        redis.start()

    assert search_top_result(cluster.web_sites[1], "c=lime")["filename"] == "lime.png"


def test_file_watched_on_one_machine_is_delivered_by_the_other_until_the_link_is_revoked(cluster):
    first_site, second_site = cluster.web_sites
    photo_count = second_site.get_json("/status")["photos"]
    make_stripes("maroon", size=(1700, 100)).save(cluster.directory / "maroon.png")
    second_site.wait_for_public_photos(photo_count + 1)
    photo = search_top_result(second_site, "c=maroon")
    lightbox = first_site.send_request("POST", "/lightboxes", {"name": "Pitch", "photos": [photo["id"]]}, cluster.token)
    link = first_site.send_request(
        "POST", f"/lightboxes/{lightbox['id']}/links", {"client": "A", "full_size": True}, cluster.token
    )
    url = f"{second_site.url}/api/v1/download?size=full&link={link['url'].rpartition('/')[2]}"

    with urllib.request.urlopen(url) as response:
        assert zipfile.ZipFile(io.BytesIO(response.read())).namelist()[0].endswith(f"{photo['id']}-1700x100.jpg")
    assert photo["id"] in [result["id"] for result in second_site.get_json("/search/color?about=lazy+dog")["results"]]

    first_site.send_request("DELETE", f"/links/{link['id']}", {}, cluster.token)
    with pytest.raises(urllib.error.HTTPError, match=r"404|410"):
        urllib.request.urlopen(url)


def test_machine_with_a_different_storage_does_not_start(cluster, tmp_path):
    other_site = LiveSite(tmp_path, DATABASE_URL=cluster.shared_env["DATABASE_URL"])

    assert "the same COLORSEARCH_STORAGE" in other_site.run_command("worker", check=False).stderr
