"""Helpers that run imports in this process and read their reports."""

from colorsearch.imports import report
from colorsearch.imports import tasks as imports_tasks
from colorsearch.library.models import Photo
from colorsearch.server import worker


def run_worker():
    """Process urgent work and imports until none is left. Skip the slower indexing stages, which imports do not use."""
    while worker.process_urgent_batch() or imports_tasks.process_parts():
        pass


def write_files(directory, files):
    """Write `files` (relative path -> bytes) under `directory`, and return `directory`."""
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


def count_outcomes(run):
    """Return the non-zero counts in the report of import `run`, by section label."""
    return {section.label: count for section, count in report.count_sections(run) if count}


def get_failures(run):
    """Return the failure reasons of import `run`, by filename."""
    return {location.rpartition("/")[2]: reason for location, reason, _ in report.iter_files(run, report.FAILED)}


def get_public_filenames():
    return set(Photo.objects.filter_public().values_list("filename", flat=True))
