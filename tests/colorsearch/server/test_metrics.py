"""The Prometheus metrics endpoint."""

from django.test import override_settings
from prometheus_client.parser import text_string_to_metric_families

from tests.helpers.images import make_stripes


def scrape_metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_metrics_report_searches_jobs_and_segments(library, client):
    library.add_photos(make_stripes("teal"), make_stripes("red"))
    initial_count = scrape_metrics(client).get(("colorsearch_search_seconds_count", "color"), 0)

    assert client.get("/api/v1/search/color?c=teal")["Server-Timing"].startswith("search;dur=")

    metrics = scrape_metrics(client)
    assert metrics["colorsearch_search_seconds_count", "color"] == initial_count + 1
    assert (metrics["colorsearch_queued_jobs", "color"], metrics["colorsearch_queued_jobs", "features"]) == (0, 2)
    assert metrics["colorsearch_segments", "color"] == 1


def test_public_site_shows_metrics_only_to_staff(client, staff_client):
    with override_settings(EXPOSED=True):
        assert (client.get("/metrics").status_code, staff_client.get("/metrics").status_code) == (401, 200)
