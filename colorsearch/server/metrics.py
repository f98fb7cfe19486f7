"""/metrics for Prometheus."""

import os
from collections.abc import Iterator

from django.conf import settings
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from colorsearch.core.auth import get_request_user, has_staff_permission
from colorsearch.core.responses import build_error_response
from colorsearch.core.timing import METRICS_DIRECTORY_VARIABLE, SEARCH_SECONDS
from colorsearch.indexing import stores
from colorsearch.library import jobs
from colorsearch.library.models import Job
from colorsearch.library.stages import STAGES
from colorsearch.search import filters


class _LibraryCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("colorsearch_photos", "Public photos.", len(filters.get_public_ids()))
        queued, failed = _count_by_stage(jobs.get_runnable()), _count_by_stage(Job.objects.filter(failed=True))
        yield _build_gauge("queued_jobs", "Photos waiting for a stage of indexing.", "stage", queued)
        yield _build_gauge("failed_jobs", "Photos that a stage has given up on.", "stage", failed)
        snapshots = {step.name: stores.get_store(step).get_snapshot() for step in stores.get_indexed_steps()}
        valid = {name: len(snapshot.valid_segments) for name, snapshot in snapshots.items()}
        damaged = {name: len(snapshot.problems) for name, snapshot in snapshots.items()}
        yield _build_gauge("segments", "Segments that are searched.", "index", valid)
        yield _build_gauge("damaged_segments", "Segments that are left out.", "index", damaged)


def _count_by_stage(rows: QuerySet) -> dict[str, int]:
    return dict.fromkeys(STAGES, 0) | dict(rows.values_list("stage").annotate(jobs=Count("*")))


def _build_gauge(name: str, description: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"colorsearch_{name}", description, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


@require_safe
def serve_metrics(request: HttpRequest) -> HttpResponse:
    if settings.EXPOSED and not has_staff_permission(get_request_user(request), "library.view_photo"):
        return build_error_response(401, "On a public site, metrics need a staff login or an API token.")
    registry = CollectorRegistry()
    registry.register(_LibraryCollector())
    registry.register(MultiProcessCollector(None) if METRICS_DIRECTORY_VARIABLE in os.environ else SEARCH_SECONDS)
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
