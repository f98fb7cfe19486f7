"""The identity of an image-text model, its directory in the user's cache, and the state of its installation."""

import hashlib
import json
import re
import shutil
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from safetensors import SafetensorError

from extraction.embedding.checkpoint import Checkpoint, read_tower_config
from extraction.files import write_atomically

if TYPE_CHECKING:
    from extraction.embedding.model import EmbeddingModel

DEFAULT_MODEL = "google/siglip2-base-patch16-224"
INSTALLATION_VERSION = 2  # Increment when the graphs or subjects.txt change, to force a reinstall.
CHECKPOINT_LINK = "source"  # Name of the symlink from an installed model's directory to its checkpoint.
MIN_FREE_BYTES = 500_000_000  # Left free after installing, because the library may be on the same disk.
EXIT_PERMANENT_FAILURE = 3  # The installer's exit status when a retry would not help.
VECTOR_LENGTHS = {"base": 768, "large": 1024, "so400m": 1152, "giant": 1536}
_HUB_NAME = re.compile(rf"[\w.-]+/siglip2-({'|'.join(VECTOR_LENGTHS)})-(?!.*naflex)[\w.-]+")
_KNOWN_SPACES = {"51d664d67559a093": DEFAULT_MODEL}  # By the digest that `resolve_model_source` computes.

InstallStateName = Literal["off", "missing", "downloading", "preparing", "ready", "failed"]


class InstallState(NamedTuple):
    name: InstallStateName
    done_bytes: int = 0
    total_bytes: int = 0
    error: str = ""


@dataclass(frozen=True)
class ModelSource:
    name: str  # A hub name, or the absolute path of a directory.
    space: str  # Only vectors of the same space are comparable. A local copy of the default model shares its space.
    vector_length: int

    @property
    def is_local(self) -> bool:
        return Path(self.name).is_absolute()

    @cached_property
    def directory(self) -> Path:
        key = hashlib.sha256(f"{self.name} {self.space} {INSTALLATION_VERSION}".encode(errors="replace")).hexdigest()[
            :12
        ]
        return user_cache_path("colorsearch") / "models" / f"{Path(self.name).name}-{key}"

    @property
    def state_file(self) -> Path:
        return self.directory.parent / f"{self.directory.name}.state"

    def get_lock(self) -> FileLock:
        """Return the file lock that the installing process holds."""
        return FileLock(self.directory.parent / f"{self.directory.name}.lock")

    def is_ready(self) -> bool:
        """Return True if the model is installed and the checkpoint, which holds the token embeddings, still exists."""
        return (self.directory / CHECKPOINT_LINK / "tokenizer.model").exists()

    def read_state(self) -> InstallState:
        """Return the installation state. Saved progress counts only while an installer holds the lock."""
        if self.is_ready():
            return InstallState("ready")
        try:
            saved_state = InstallState(*json.loads(self.state_file.read_bytes()))
        except OSError, ValueError:
            saved_state = InstallState("downloading")
        if saved_state.name == "failed":
            return saved_state
        try:  # Detect here the errors that would prevent an installer from saving its state.
            with self.get_lock().acquire(blocking=False):
                require_free_space(self.directory, 0)
                return InstallState("ready" if self.is_ready() else "missing")
        except Timeout:
            return saved_state
        except OSError as error:
            return InstallState("failed", error=str(error))

    def write_state(self, state: InstallState) -> None:
        write_atomically(self.state_file, json.dumps(state).encode())

    def load_model(self) -> EmbeddingModel | None:
        """Return the model, cached per process, or None if it is not installed."""
        return _load_cached_model(self.directory) if self.is_ready() else None


def resolve_model_source(name: str) -> ModelSource:
    """Return the source for `name`, a checkpoint directory or a hub name. Raise ValueError if it is neither."""
    directory = Path(name).expanduser()
    if directory.is_dir():
        try:
            read_tower_config(directory, "vision")
            (directory / "tokenizer.model").stat()
            bias = Checkpoint(directory)["text_model.head.bias"]
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            required_files = "config.json, tokenizer.model and model.safetensors"
            raise ValueError(f"{name} does not hold the {required_files} of a SigLIP 2 model ({error})") from error
        digest = hashlib.sha256(bias.tobytes()).hexdigest()[:16]  # Any training changes the bias, and it is small.
        return ModelSource(str(directory.resolve()), _KNOWN_SPACES.get(digest, digest), len(bias))
    if name_match := _HUB_NAME.fullmatch(name):
        return ModelSource(name, name, VECTOR_LENGTHS[name_match[1]])
    raise ValueError(
        f"{name!r} is neither a folder nor the hub name of a fixed-resolution SigLIP 2, such as {DEFAULT_MODEL}"
    )


def require_free_space(directory: Path, byte_count: float) -> None:
    """Raise OSError unless the file system of `directory` has `byte_count` + MIN_FREE_BYTES free."""
    existing = next(path for path in (directory, *directory.parents) if path.exists())
    free, required = shutil.disk_usage(existing).free, byte_count + MIN_FREE_BYTES
    if free < required:
        raise OSError(f"it needs {required / 1e9:.1f} GB free in {existing}, which has {free / 1e9:.1f} GB")


@cache
def _load_cached_model(directory: Path) -> EmbeddingModel:
    from extraction.embedding.model import EmbeddingModel

    return EmbeddingModel(directory, directory / CHECKPOINT_LINK)
