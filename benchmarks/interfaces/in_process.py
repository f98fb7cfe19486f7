"""Functions that run in a process set up for one library. Call them only through `libraries.call_in_process`."""

import random
from collections import defaultdict
from dataclasses import replace
from itertools import batched
from pathlib import Path
from statistics import median

from django.contrib.auth.models import User
from django.test import Client

from benchmarks.interfaces.timing import time_cpu_ms, time_interleaved, time_median_ms
from benchmarks.interfaces.workload import SearchSpec
from colorsearch.indexing import pipeline
from colorsearch.indexing.base import Step, get_steps
from colorsearch.library.db_utils import SQL_BATCH_SIZE
from colorsearch.library.models import Album, Photo
from colorsearch.library.stages import STAGES
from colorsearch.search import image_search
from colorsearch.search.color import service as color_service

LICENSES = ("CC BY 4.0", "CC BY-NC 4.0", "All rights reserved")
ALBUM_TITLE, ALBUM_PHOTO_COUNT = "Picks", 300


def assign_licenses_and_album() -> None:
    """Assign licences and an album, so that those filters have matches: the source photos have only keywords."""
    ids = list(Photo.objects.filter_public().order_by("id").values_list("id", flat=True))
    random.Random(0).shuffle(ids)
    for start, license_name in enumerate(LICENSES):
        for batch in batched(ids[start :: len(LICENSES)], SQL_BATCH_SIZE):
            Photo.objects.filter(id__in=batch).update(license=license_name)
    Album.objects.create(published=True, title=ALBUM_TITLE).photos.add(*ids[:ALBUM_PHOTO_COUNT])


def create_staff_session() -> str:
    """Log in as a superuser and return the session id."""
    client = Client()
    client.force_login(User.objects.get_or_create(username="benchmark", is_staff=True, is_superuser=True)[0])
    return client.cookies["sessionid"].value


def run_search(search: SearchSpec) -> dict:
    """Run `search` as a library call: parse the query, search, and fetch the photos' fields."""
    query = color_service.ColorSearch(**search.parameters)
    if not search.image_path:
        return color_service.run_color_search(query)
    with search.image_path.open("rb") as upload:
        return image_search.search_by_image(search.mode, query, upload, None, "")


def time_searches(searches: dict[str, list[SearchSpec]]) -> dict[str, float]:
    return {name: time_median_ms(run_search, group) for name, group in searches.items()}


def time_searches_interleaved(searches: dict[str, list[SearchSpec]]) -> dict[str, list[float]]:
    return time_interleaved(run_search, searches)


def time_steps(paths: list[Path]) -> dict[str, float]:
    """Return the median CPU ms of each stage's decoding and of each indexing step, excluding commits."""
    times = defaultdict(list)
    for photo_id, path in enumerate(paths, 1):
        photo = Photo(id=photo_id, path=str(path))
        for stage in (stage for stage, kind in STAGES.items() if kind == Photo.Kind.PHOTO):
            steps = [step for step in get_steps() if step.stage == stage]
            total_ms = time_cpu_ms(
                pipeline.run_steps, photo, [_wrap_with_timer(step, times[step.name]) for step in steps]
            )
            times[f"decoding for the {stage} stage"].append(total_ms - sum(times[step.name][-1] for step in steps))
    return {name: median(samples) for name, samples in times.items()}


def _wrap_with_timer(step: Step, times: list[float]) -> Step:
    return replace(step, extract=lambda *arguments: times.append(time_cpu_ms(step.extract, *arguments)))
