"""The model installer: downloads a checkpoint, verifies it, and writes its ONNX graphs to the user's cache.

`python -m extraction.embedding.installer NAME` runs it in a separate process, so that its memory is freed on exit.
"""

import hashlib
import logging
import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path
from typing import Any

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    model_info,
    try_to_load_from_cache,
)
from huggingface_hub.utils import tqdm

from extraction.embedding.checkpoint import Checkpoint
from extraction.embedding.model import EmbeddingModel
from extraction.embedding.source import (
    CHECKPOINT_LINK,
    DEFAULT_MODEL,
    EXIT_PERMANENT_FAILURE,
    InstallState,
    ModelSource,
    require_free_space,
    resolve_model_source,
)
from extraction.embedding.towers import write_towers

REVISIONS = {DEFAULT_MODEL: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"}
CHECKSUMS = {
    DEFAULT_MODEL: {
        "config.json": "fe8b5fe6d5734360678fd71c11c21e1ea3364bd8598d34295d9206335973ffd7",
        "tokenizer.model": "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2",
        "model.safetensors": "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    }
}
REQUIRED_FILES = re.compile(r"config\.json|tokenizer\.model|model[\w-]*\.safetensors")
HUB_TIMEOUT_SECONDS = 20
GRAPH_SIZE_RATIO = 0.4  # Disk space needed to write the graphs, relative to the size of the checkpoint.
PROGRESS_INTERVAL_SECONDS = 0.5


class UnusableModelError(Exception):
    """A permanent failure: a retry would download the model again and fail in the same way."""


def install_model(source: ModelSource) -> None:
    """Install the model, or wait for another process to do so. A failure is saved in the state file, then raised."""
    with source.get_lock():
        if source.is_ready():
            return
        try:
            checkpoint_path = Path(source.name) if source.is_local else _download_checkpoint(source)
            source.write_state(InstallState("preparing"))
            _verify_checkpoint(source, checkpoint_path)
            _build_model(source, checkpoint_path)
        except Exception as error:
            source.write_state(InstallState("failed", error=str(error).strip().partition("\n")[0].rstrip(".")))
            raise
        source.state_file.unlink()


def _download_checkpoint(source: ModelSource) -> Path:
    """Download the files that are not yet cached, and return their directory in the hub's cache."""
    name, revision = source.name, REVISIONS.get(source.name)
    token = False if name == DEFAULT_MODEL else None  # The default model is public, so send no credentials.
    # A killed download leaves its partial file, which the hub's client neither resumes nor deletes.
    for partial in Path(constants.HF_HUB_CACHE).glob(f"models--{name.replace('/', '--')}/blobs/*.incomplete"):
        partial.unlink(missing_ok=True)
    cached = [try_to_load_from_cache(name, file, revision=revision) for file in CHECKSUMS.get(name, ())]
    if cached and all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    try:  # Unlike a download, these requests do not retry for 30 seconds when there is no network.
        repository = model_info(name, revision=revision, timeout=HUB_TIMEOUT_SECONDS, token=token)
        files = filter(REQUIRED_FILES.fullmatch, (file.rfilename for file in repository.siblings or ()))
        urls = {file: hf_hub_url(name, file, revision=repository.sha) for file in files}
        sizes = {
            file: get_hf_file_metadata(url, token=token, timeout=HUB_TIMEOUT_SECONDS).size or 0
            for file, url in urls.items()
        }
    except Exception as error:
        raise OSError(f"the model hub cannot be reached, or does not give it out ({_describe_cause(error)})") from error
    sizes |= {file: 0 for file in sizes if try_to_load_from_cache(name, file, revision=repository.sha)}
    done_bytes, total_bytes = 0, sum(sizes.values())
    require_free_space(Path(constants.HF_HUB_CACHE), total_bytes * (1 + GRAPH_SIZE_RATIO))
    constants.HF_HUB_ETAG_TIMEOUT = HUB_TIMEOUT_SECONDS  # It comes from the environment, and overrides `etag_timeout`.
    try:
        for file, size in sizes.items():
            progress = build_progress_class(source, done_bytes, total_bytes)
            path = hf_hub_download(name, file, revision=repository.sha, token=token, tqdm_class=progress)
            done_bytes += size
        return Path(path).parent
    except Exception as error:
        raise OSError(f"its download broke off ({_describe_cause(error)})") from error


def build_progress_class(source: ModelSource, earlier_bytes: int, total_bytes: int) -> type[tqdm]:
    """Return a tqdm class that draws nothing, and saves the progress of one file in the state of `source`.

    `earlier_bytes` is the size of the files before it. The hub's Xet transfer client creates two bars for a file, of
    bytes received and of bytes written, so the progress is their maximum.
    """

    class Progress(tqdm):
        max_bytes, saved_at = 0, 0.0

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            Progress.max_bytes = max(Progress.max_bytes, int(self.n))
            if time.monotonic() >= Progress.saved_at + PROGRESS_INTERVAL_SECONDS:
                Progress.saved_at = time.monotonic()
                source.write_state(
                    InstallState("downloading", min(earlier_bytes + Progress.max_bytes, total_bytes), total_bytes)
                )

    return Progress


def _describe_cause(error: BaseException) -> str:
    """Return the first line of the message of the root cause of `error`."""
    return _describe_cause(error.__cause__) if error.__cause__ else str(error).strip().partition("\n")[0].rstrip(".")


def _verify_checkpoint(source: ModelSource, checkpoint_path: Path) -> None:
    """Verify the checksums and the vector length. A file with a wrong checksum is deleted from the hub's cache."""
    for name, expected in CHECKSUMS.get(source.name, {}).items():
        path = checkpoint_path / name
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != expected:
                path.resolve().unlink()
                path.unlink(missing_ok=True)
                raise UnusableModelError(f"the downloaded {name} did not match its checksum, and was deleted")
    if len(Checkpoint(checkpoint_path)["text_model.head.bias"]) != source.vector_length:
        raise UnusableModelError("its size is not the one in its name")


def _build_model(source: ModelSource, checkpoint_path: Path) -> None:
    """Write the graphs and subject vectors. The symlink comes last, so that a partial directory is never ready."""
    shutil.rmtree(source.directory, ignore_errors=True)
    require_free_space(
        source.directory, GRAPH_SIZE_RATIO * sum(path.stat().st_size for path in checkpoint_path.glob("*.safetensors"))
    )
    source.directory.mkdir()
    try:
        write_towers(checkpoint_path, source.directory)
        EmbeddingModel(source.directory, checkpoint_path).write_subjects()
    except Exception as error:
        shutil.rmtree(source.directory)
        raise UnusableModelError(f"it could not be made ready to run ({error})") from error
    for path in source.directory.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
    (source.directory / CHECKPOINT_LINK).symlink_to(checkpoint_path.absolute())


if __name__ == "__main__":
    logging.disable()  # The hub's client logs each retry. The outcome is saved in the state file.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Lets the client remove a partial file.
    try:
        install_model(resolve_model_source(sys.argv[1]))
    except (Exception, KeyboardInterrupt) as failure:
        sys.exit(EXIT_PERMANENT_FAILURE if isinstance(failure, UnusableModelError) else 1)
