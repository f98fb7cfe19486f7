"""Text prompts for the embedding model, built from a query's words and colours."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from colorsearch.search.semantic.engine.constants import PLAUSIBLE_COSINE, VAGUE_COSINES, VAGUE_PENALTIES

if TYPE_CHECKING:
    from extraction.embedding.model import EmbeddingModel

BASIC_COLORS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "grey", "white")
_ARTICLE = re.compile(r"^(an?|the|some) +")


@lru_cache(maxsize=2048)
def embed_text(model: EmbeddingModel, text: str) -> np.ndarray:
    return model.embed_text(text)


def add_colors(text: str, names: Sequence[str]) -> str:
    """Prefix `text` with colour `names`: "red and white car" ranks better than "car, red and white"."""
    missing = [name for name in dict.fromkeys(names) if not re.search(rf"\b{re.escape(name)}\b", text)]
    return f"{' and '.join(missing)} {_ARTICLE.sub('', text)}" if missing else text


def compute_min_cosine(model: EmbeddingModel, text: str) -> float:
    """Return the minimum cosine of a photo that plausibly shows `text`."""
    # A text that names nothing, such as a file number, is close to "a photo", and so fairly close to every photo.
    vagueness = embed_text(model, text) @ embed_text(model, "a photo")
    return PLAUSIBLE_COSINE + float(np.interp(vagueness, VAGUE_COSINES, VAGUE_PENALTIES))


def compute_color_direction(model: EmbeddingModel, names: Sequence[str]) -> np.ndarray:
    """Return the vector from an object of any colour to one in the colours `names`."""
    baseline = np.mean([embed_text(model, add_colors("object", [name])) for name in BASIC_COLORS], axis=0)
    return embed_text(model, add_colors("object", names)) - baseline
