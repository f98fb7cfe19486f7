"""Inference with an installed model. Its weights are memory-mapped, so all processes share one copy."""

import re
import threading
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image
from sentencepiece import SentencePieceProcessor

from extraction.embedding.checkpoint import TEXT_TOKEN_COUNT, TOKEN_EMBEDDING, Checkpoint, read_tower_config
from extraction.pixels import resize_to_rgb

SUBJECTS_PATH = Path(__file__).with_name("subjects.txt")  # Common photo subjects, separated by commas.
SUBJECT_LOGIT_SCALE = 100  # Approximately the logit scale that the model learned.


class EmbeddingModel:
    """Embeds images and texts as float32 unit vectors. It is thread-safe, and loads each tower on first use."""

    def __init__(self, directory: Path, checkpoint_path: Path) -> None:
        self._directory, self._checkpoint_path = directory, checkpoint_path
        self._config = read_tower_config(self._checkpoint_path, "vision")
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}
        self._session_lock = threading.Lock()

    def embed_image(self, image: Image.Image) -> np.ndarray:
        side, patch_size = self._config.image_size, self._config.patch_size
        # The model was trained with Pillow's bilinear filter. Large images are first reduced by a faster method.
        opaque = Image.fromarray(resize_to_rgb(image, min(image.width, 3 * side), min(image.height, 3 * side)))
        grid = side // patch_size
        pixels = np.asarray(opaque.resize((side, side), Image.Resampling.BILINEAR))[
            : grid * patch_size, : grid * patch_size
        ]
        patches = (
            pixels.reshape(grid, patch_size, grid, patch_size, 3).transpose(0, 2, 4, 1, 3).reshape(grid * grid, -1)
        )
        return self._run_tower("vision", patches * np.float32(2 / 255) - 1)

    def embed_text(self, text: str) -> np.ndarray:
        """Embed the first 63 tokens of `text`, which is about 50 English words."""
        tokenizer = self._tokenizer
        tokens = [*tokenizer.encode(text.lower().encode(errors="replace"))[: TEXT_TOKEN_COUNT - 1], tokenizer.eos_id()]
        rows = self._weights.read_rows(TOKEN_EMBEDDING, [*tokens, tokenizer.pad_id()])
        return self._run_tower("text", rows.take(np.arange(TEXT_TOKEN_COUNT), axis=0, mode="clip"))

    def infer_subject_vector(self, image_vector: np.ndarray) -> np.ndarray:
        """Return a text-space vector for `image_vector`: the softmax-weighted mean of the common subjects' vectors."""
        weights = np.exp(SUBJECT_LOGIT_SCALE * (self._subject_vectors @ image_vector - 0.5))
        return weights / weights.sum() @ self._subject_vectors

    def compute_max_subject_cosine(self, image_vectors: np.ndarray) -> np.ndarray:
        """Return, for each of the (N, D) `image_vectors`, its maximum cosine to a common subject."""
        return (image_vectors @ self._subject_vectors.T).max(axis=1)

    def write_subjects(self) -> None:
        """Embed the common subjects and save their vectors. The installer does this, because it takes seconds."""
        names = re.split(", |\n", SUBJECTS_PATH.read_text().strip())
        np.save(self._directory / "subjects.npy", [self.embed_text(name) for name in names])

    @cached_property
    def _subject_vectors(self) -> np.ndarray:
        return np.load(self._directory / "subjects.npy", mmap_mode="r")

    @cached_property
    def _tokenizer(self) -> SentencePieceProcessor:
        return SentencePieceProcessor(model_file=str(self._checkpoint_path / "tokenizer.model"))

    @cached_property
    def _weights(self) -> Checkpoint:
        return Checkpoint(self._checkpoint_path)

    def _run_tower(self, tower: str, rows: np.ndarray) -> np.ndarray:
        with self._session_lock:
            if tower not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = 1  # There is a process for each core already.
                path = self._directory / f"{tower}.onnx"
                self._sessions[tower] = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        vector = self._sessions[tower].run(None, {"input": rows[None]})[0].ravel()
        return vector / np.linalg.norm(vector)
