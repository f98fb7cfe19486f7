"""Colour names: the codes that each word covers, and the word for any shade.

benchmarks/color/train_words.py learns the table from the xkcd colour survey, credited in words.LICENSE. A word's
*prototype* is the one sRGB colour that represents it.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from colorsearch.search.color.engine import constants
from extraction.color.codebook import get_codebook, quantize_channel
from extraction.color.disk_cache import cache_on_disk
from extraction.color.space import compute_hue_margin, to_ucs

WORDS_FILE = Path(__file__).with_name("words.npz")
BASIC_WORDS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "grey", "white")
ALIASES = {"navyblue": "navy", "ocher": "ochre", "aubergine": "eggplant", "olivegreen": "olive", "mintgreen": "mint"}
# Names that designers use and that neither the survey nor CSS has. Each stands for one shade, picked by eye.
SHADE_NAMES = {
    "amber": "#f5a800",
    "apricot": "#f8b478",
    "blush": "#f0bcbc",
    "bronze": "#a8742e",
    "camel": "#c09a68",
    "charcoal": "#34383c",
    "cobalt": "#1448b0",
    "copper": "#b8683a",
    "emerald": "#109860",
    "ruby": "#a81030",
    "sapphire": "#143c96",
    "scarlet": "#e01c14",
}

# For naming a shade, in CAM16-UCS. Chosen visually, on charts of the regions and on contact sheets of Corel-5k.
NAME_SIGMA = 3.5  # Penalises distance from a word's prototype. By answers alone, most greens are just "green".
LIGHTNESS_DISCOUNT = 0.55  # Fraction of a squared lightness difference that is ignored: hue matters more.
MAX_GRAY_CHROMA, TINT_PENALTY = 6.0, 3.0  # Chroma beyond the first, times the second, is distance from a grey.
PROTOTYPE_EXPONENT = 6  # A prototype is a mean of colours, weighted by this power of their relative answer share.


@dataclass(frozen=True, eq=False)
class ColorVocabulary:
    """The colour words, and how often the survey's participants used each for each code."""

    words: list[str]  # BASIC_WORDS, then the commonest first.
    answers: np.ndarray  # (words, codes): the fraction of people who answer exactly this word.
    family_shares: np.ndarray  # The same, but "blue" includes "light blue" and all else that ends in it.

    @cached_property
    def typicality(self) -> np.ndarray:
        """(words, codes), up to 1 at the word's best example. Photos are ranked by this."""
        typicality = self.family_shares / self.family_shares.max(1, keepdims=True)
        # Rare answers are spread thinly, as far as the greys, so these words are limited to their prototypes' hues.
        (_, a, b), points = get_codebook().points.T, to_ucs(self.prototypes)
        tinted = np.flatnonzero(np.hypot(points[:, 1], points[:, 2]) > constants.WORD_TINT_CHROMA)
        tinted = tinted[tinted >= len(BASIC_WORDS)]
        margins = compute_hue_margin(
            a, b, points[tinted, 1:2], points[tinted, 2:], np.float32(constants.WORD_HUE_SPREAD)
        )
        typicality[tinted] *= np.clip(0.6 + margins / (2 * constants.WORD_HUE_EDGE), 0, 1)
        return typicality

    @cached_property
    def name_membership(self) -> np.ndarray:
        """(words, codes), up to 1. A code counts towards a word's share where this is high.

        A basic word has 1 wherever it is the likeliest basic word: few call gold "yellow", but fewer call it "orange".
        """
        basic, others = self.family_shares[: len(BASIC_WORDS)], self.typicality[len(BASIC_WORDS) :]
        return np.concatenate(
            [(basic / basic.max(0)) ** constants.BASIC_WORD_EXPONENT, (others + 1e-9) ** constants.OTHER_WORD_EXPONENT]
        )

    @cached_property
    def prototypes(self) -> np.ndarray:
        """(words, 3) uint8: the sRGB colour that represents each word."""
        # The offset avoids raising zeros to a power, which is slow.
        weights = (self.answers / self.answers.max(1, keepdims=True) + 1e-3) ** PROTOTYPE_EXPONENT
        return np.rint(weights @ get_codebook().rgb / weights.sum(1, keepdims=True)).astype(np.uint8)

    def compute_name_similarity(self, codes: np.ndarray) -> np.ndarray:
        """Return the (N, all codes) name similarity (Heer and Stone) of `codes`: the cosine of two codes' answers."""
        units = self.answers / np.linalg.norm(self.answers, axis=0)
        return units[:, codes].T @ units


@cache
def get_vocabulary() -> ColorVocabulary:
    with np.load(WORDS_FILE) as file:
        words, answers, families = file["words"].tolist(), (file["roots"] / np.float32(255)) ** 2, file["families"]
    return ColorVocabulary(words, answers, np.concatenate([families @ answers, answers[len(families) :]]))


def normalize_spelling(text: str) -> str:
    """Return `text` in lower case, without separators and with "grey" for "gray"."""
    return re.sub(r"[\s_'’-]", "", text.lower()).replace("gray", "grey")


@cache
def get_word_indices() -> dict[str, int]:
    """Return each word's index in the vocabulary, keyed by `normalize_spelling`. Includes ALIASES."""
    indices = {normalize_spelling(word): index for index, word in enumerate(get_vocabulary().words)}
    return indices | {alias: indices[word] for alias, word in ALIASES.items()}


def get_color_name(color: str) -> str:
    """Return the word for `color`, which is "#rrggbb"."""
    (red, green, blue), (levels, indices, words) = bytes.fromhex(color[1:]), _get_naming_tables()
    return words[indices[levels[red], levels[green], levels[blue]]]


def add_color_names(swatches: list[dict]) -> list[dict]:
    """Add a "name" for each swatch's "hex" in place, and return `swatches`."""
    for swatch in swatches:
        swatch["name"] = get_color_name(swatch["hex"])
    return swatches


@cache
def _get_naming_tables() -> tuple[list[int], memoryview, list[str]]:
    """Return the naming tables as plain Python objects, for speed: a results page names over a hundred swatches."""
    return quantize_channel(np.arange(256)).tolist(), _get_best_words().data, get_vocabulary().words


@cache_on_disk
def _get_best_words() -> np.ndarray:
    """Return the index of the best word for each cell of the codebook's lookup table."""
    prototypes, points = to_ucs(get_vocabulary().prototypes), get_codebook().points
    distances = (
        get_codebook().compute_squared_distances(prototypes)
        - LIGHTNESS_DISCOUNT * (points[:, :1] - prototypes[:, 0]) ** 2
    )
    chroma, untinted = (
        np.hypot(points[:, 1:2], points[:, 2:]),
        np.hypot(prototypes[:, 1], prototypes[:, 2]) <= constants.WORD_TINT_CHROMA,
    )
    distances += untinted * (TINT_PENALTY * np.maximum(chroma - MAX_GRAY_CHROMA, 0)) ** 2
    best = (np.log(get_vocabulary().answers.T + 1e-9) - distances / (2 * NAME_SIGMA**2)).argmax(1).astype(np.uint8)
    return best[get_codebook().table]
