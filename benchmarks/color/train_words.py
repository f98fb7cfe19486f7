"""Learn the table of colour words: python -m benchmarks.color.train_words SURVEY.npz.

SURVEY.npz has Heer and Stone's counts of the xkcd colour survey: `counts` of each of its `names` for each CIELAB colour
in `lab`. The table has, for each word and each codebook code, the share of respondents who would use the word.
"""

import argparse
import re
from pathlib import Path

import numpy as np
from PIL import ImageColor
from scipy.spatial import cKDTree
from skimage.color import rgb2lab

from colorsearch.search.color.engine.names import BASIC_WORDS, WORDS_FILE
from extraction.color.codebook import get_codebook
from extraction.color.space import to_ucs

NEIGHBOR_COUNT = 32
# Gaussian sigmas in CIELAB units; survey colours are 5 apart. Names change quickly near grey, slowly when vivid.
GRAY_SMOOTHING, VIVID_SMOOTHING = 2.0, 5.0
CSS_MIN_SHARE, CSS_PEAK, CSS_SIGMA = 0.15, 0.85, 5.0
# Offensive, true of only some people, or used for unrelated colours.
EXCLUDED_WORDS = {"puke", "skin", "flesh", "puce"}
SUFFIX_PATTERN = "|".join((*BASIC_WORDS, "teal", "turquoise", "magenta", "violet", "sienna", "rose"))
SPELLINGS = {"robinseggblue": "robin's egg blue", "offwhite": "off-white", "navyblue": "navy"}


def format_name(name: str) -> str:
    """Restore the spaces that the survey removes from `name`: "darkblue" becomes "dark blue"."""
    return SPELLINGS.get(name) or re.sub(f"(?<=.)({SUFFIX_PATTERN})$", r" \1", name)


def include_css_shade(name: str, shares: np.ndarray) -> None:
    """Raise `shares` in place around the CSS colour `name`, unless the survey uses that name for another colour.

    CSS navy is at the edge of the survey's navy, and should match fully. CSS plum is unrelated to the survey's plum.
    """
    if name in ImageColor.colormap:
        rgb = np.array([ImageColor.getrgb(name)], np.uint8)
        if shares[get_codebook().encode_colors(rgb)[0]] >= CSS_MIN_SHARE * shares.max():
            similarity = np.exp(-get_codebook().compute_squared_distances(to_ucs(rgb))[:, 0] / (2 * CSS_SIGMA**2))
            np.maximum(shares, CSS_PEAK * shares.max() * similarity, out=shares)


def learn_word_table(survey: Path) -> dict[str, np.ndarray]:
    with np.load(survey) as data:
        names, counts, lab = data["names"].tolist(), data["counts"].astype(float), data["lab"]
    code_lab = rgb2lab(get_codebook().rgb)
    distances, neighbors = cKDTree(lab).query(code_lab, NEIGHBOR_COUNT)
    smoothing = np.interp(np.hypot(code_lab[:, 1], code_lab[:, 2]), (0, 50), (GRAY_SMOOTHING, VIVID_SMOOTHING))
    weights = np.exp(-0.5 * (distances / smoothing[:, None]) ** 2)
    smoothed_counts = np.einsum("ck,ckn->nc", weights, counts[neighbors])
    others = [
        names[i] for i in np.argsort(-counts.sum(0), kind="stable") if names[i] not in {*BASIC_WORDS, *EXCLUDED_WORDS}
    ]
    words = [*BASIC_WORDS, *others]
    shares = (smoothed_counts / smoothed_counts.sum(0))[[names.index(word) for word in words]]
    for word, row in list(zip(words, shares, strict=True))[len(BASIC_WORDS) :]:
        include_css_shade(format_name(word).replace(" ", ""), row)
    # Rare responses are noise.
    roots = np.where(shares < 0.01 * shares.max(1, keepdims=True), 0, np.sqrt(shares))
    return {
        "words": np.array([format_name(word) for word in words]),
        "families": np.array([[word.endswith(basic) for word in words] for basic in BASIC_WORDS]),
        "roots": np.rint(255 * roots).astype(np.uint8),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("survey", type=Path)
    np.savez_compressed(WORDS_FILE, **learn_word_table(parser.parse_args().survey))  # type: ignore[arg-type]
