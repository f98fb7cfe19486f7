"""The library's image-text model: access to it, its background installation, and the installation status."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from django.core.exceptions import ImproperlyConfigured
from PIL import Image
from pydantic import BaseModel, Field
from tqdm import tqdm

from colorsearch.library import extraction_settings
from colorsearch.library.stages import MODEL_STAGES
from colorsearch.library.transient_errors import OutageError
from colorsearch.tasks.supervisor import build_python_command, run_guarded, start_thread
from extraction.embedding.source import (
    EXIT_PERMANENT_FAILURE,
    InstallState,
    InstallStateName,
    ModelSource,
    resolve_model_source,
)

if TYPE_CHECKING:
    from extraction.embedding.model import EmbeddingModel

RETRY_SECONDS = (30, 120, 600, 1800)  # The last is repeated.
POLL_SECONDS = 0.3
_LABEL = "the image-text model"
_REASONS = {
    "off": f"{_LABEL} is switched off",
    "missing": f"{_LABEL} is not installed yet",
    "downloading": f"{_LABEL} is being downloaded",
    "preparing": f"{_LABEL} is being prepared",
    "failed": f"{_LABEL} could not be installed",
}

logger = logging.getLogger(__name__)
_last_embedding = threading.local()


class ModelStatus(BaseModel):
    state: InstallStateName
    message: str = Field(description="Why photos cannot be found by what they show. Empty when it is ready.")
    done: int = Field(description="Bytes downloaded, while it is being downloaded.")
    total: int


def get_source() -> ModelSource | None:
    """Return the configured model's source, or None if the model is disabled."""
    return _resolve_source(extraction_settings.load_settings().model)


def load_model() -> EmbeddingModel | None:
    """Return the model, or None if it is not installed."""
    return model_source.load_model() if (model_source := get_source()) else None


def get_state() -> InstallState:
    return model_source.read_state() if (model_source := get_source()) else InstallState("off")


def embed_image(image: Image.Image) -> np.ndarray:
    """Return the embedding of `image`. Each thread caches its last result, as the steps of a stage share one image."""
    if getattr(_last_embedding, "image", None) is not image:
        if not (loaded_model := load_model()):
            raise OutageError(describe_state(get_state()))
        _last_embedding.vector, _last_embedding.image = loaded_model.embed_image(image), image
    return _last_embedding.vector


def get_unavailable_stages() -> tuple[str, ...]:
    """Return the stages that cannot run because the model is disabled or its installation failed."""
    return MODEL_STAGES if get_state().name in ("off", "failed") else ()


def describe_state(install_state: InstallState) -> str:
    """Return a clause that describes `install_state`. It is public, so it contains no path or URL."""
    progress = f" ({install_state.done_bytes / install_state.total_bytes:.0%})" if install_state.total_bytes else ""
    return _REASONS.get(install_state.name, "") + progress


def get_status(detailed: bool = False) -> dict:
    """Return a `ModelStatus` as a dict. `detailed` adds the cause of a failure, which is for staff only."""
    current = get_state()
    message = f"Photos cannot be found by what they show: {describe_state(current)}." if current.name != "ready" else ""
    if detailed and current.error:
        message = f"{message[:-1]}, as {current.error}. Everything else works."
    return {"state": current.name, "message": message, "done": current.done_bytes, "total": current.total_bytes}


@contextmanager
def install_in_background() -> Iterator[None]:
    """During a block, install the model if it is missing, and show the progress or the failure in the terminal."""
    if not (model_source := get_source()):
        yield
        return
    with suppress(OSError):
        if model_source.read_state().name == "failed":  # Left by an earlier run, so the installation is retried.
            model_source.state_file.unlink()
    stop_event = threading.Event()
    tasks = [_run_installer] if model_source.is_ready() else [_run_installer, _report_progress]
    threads = [start_thread(task, model_source, stop_event) for task in tasks]
    try:
        yield
    finally:
        stop_event.set()
        for thread in threads:
            thread.join()


def _run_installer(model_source: ModelSource, stop_event: threading.Event) -> None:
    """Install the model whenever it is missing, until `stop_event` is set. Its cache may be cleared at any time."""
    delays, delay = iter(RETRY_SECONDS), 0
    while not stop_event.wait(delay):
        delay = RETRY_SECONDS[0]
        try:
            if model_source.is_ready():
                continue
            exit_code = run_guarded(
                build_python_command("extraction.embedding.installer", model_source.name), stop_event
            )
            if exit_code and not stop_event.is_set() and model_source.read_state().name == "missing":
                message = f"its installer ended with status {exit_code}, perhaps short of memory"
                model_source.write_state(InstallState("failed", error=message))
            if exit_code == EXIT_PERMANENT_FAILURE:
                return
        except OSError as error:
            logger.error("The installer of %s cannot be run: %s", _LABEL, error)
        delay = next(delays, RETRY_SECONDS[-1])


def _report_progress(model_source: ModelSource, stop_event: threading.Event) -> None:
    """Print a progress bar on a terminal, and a line for each state change, which is all that a log file gets."""
    bar, reported, stopped = None, InstallState("missing"), False
    while not stopped and reported.name != "ready":
        stopped, current = stop_event.wait(POLL_SECONDS), model_source.read_state()
        if current.total_bytes and current.name != reported.name:
            gigabytes = current.total_bytes / 1e9
            tqdm.write(f"Downloading {_LABEL}, {model_source.name} ({gigabytes:.1f} GB), once.", sys.stderr)
            bar = tqdm(total=current.total_bytes, desc="Model", unit="B", unit_scale=True, disable=None, leave=False)
        if bar is not None and current.total_bytes:
            bar.update(current.done_bytes - bar.n)
        elif bar is not None:
            bar.close()
        if current.name == "failed" and current != reported:
            tqdm.write(get_status(detailed=True)["message"], sys.stderr)
        elif current.name == "ready":
            tqdm.write(f"{_LABEL.capitalize()} is ready.", sys.stderr)
        if current.total_bytes or current.name in ("failed", "ready"):
            reported = current


@cache
def _resolve_source(name: str) -> ModelSource | None:
    try:
        return None if name.lower() == "off" else resolve_model_source(name)
    except ValueError as error:
        raise ImproperlyConfigured(f"COLORSEARCH_MODEL: {error}.") from error
