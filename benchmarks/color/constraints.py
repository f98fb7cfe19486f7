"""Check colour ranges, regions and exclusions against the pixels of the search results.

python -m benchmarks.color.constraints PHOTO_DIRECTORY

The check reads every pixel, whereas the index has 16 clusters a photo. A pixel matches a colour by the same weights
that the highlight image uses.
"""

import argparse
import colorsys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.tables import print_table
from colorsearch.search.color.engine.index import build_temporary_index
from colorsearch.search.color.engine.plan import plan_query, unpack_weights
from colorsearch.search.color.engine.query import REGION_NAMES, ColorQuery, parse_color
from colorsearch.search.color.engine.search import has_full_match, search_colors
from extraction.color.codebook import get_codebook
from extraction.color.display_palette import build_display_palette
from extraction.color.palette import extract_palette
from extraction.decoding import decode_image
from indexfiles.store import PhotoIdBitmap, Snapshot

PAGE_SIZE = 20
QUERY_COUNT = 30  # Of each kind, for each seed.
ACCENT_PHOTO_COUNT = 300  # Photos tried for each size.
MIN_VISIBLE_FRACTION = 0.01
MIN_REGION_FRACTION = 2 / 3
PERCENT_RANGES = ((1, 5), (2, 10), (5, 15), (10, 30), (20, 40), (40, 70))
COLOR_NAMES = ("red", "orange", "gold", "yellow", "green", "teal", "skyblue", "navy", "purple", "pink", "white", "gray")
REGION_PREDICATES = {
    "top": lambda x, y: y < 0.5,
    "bottom": lambda x, y: y > 0.5,
    "left": lambda x, y: x < 0.5,
    "right": lambda x, y: x > 0.5,
    "center": lambda x, y: np.maximum(abs(x - 0.5), abs(y - 0.5)) < 0.3,
}


@dataclass(frozen=True)
class ConstraintCase:
    kind: str
    query: dict[str, list[str]]
    colors: list[str]  # The last colour is the one that is checked.
    is_satisfied: Callable[[np.ndarray], bool]  # Takes the mask of the pixels that match that colour.


def load_pixels(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        image.thumbnail((256, 256), Image.Resampling.NEAREST)
        return np.asarray(image.convert("RGB"))


def compute_color_mask(rgb: np.ndarray, *colors: str) -> np.ndarray:
    """Return the mask of the pixels in `rgb` whose weight for the last of `colors` is at least 0.5."""
    return unpack_weights(plan_query(ColorQuery(c=list(colors))))[-1, get_codebook().encode_colors(rgb), 1] >= 0.5


def hsv_to_hex(hsv: np.ndarray) -> str:
    return bytes(round(255 * channel) for channel in colorsys.hsv_to_rgb(*hsv)).hex()


def is_mostly_in_region(mask: np.ndarray, region: str) -> bool:
    rows, columns = np.nonzero(mask)
    inside = REGION_PREDICATES[region]((columns + 0.5) / mask.shape[1], (rows + 0.5) / mask.shape[0])
    return mask.mean() >= MIN_VISIBLE_FRACTION / 2 and inside.mean() >= MIN_REGION_FRACTION


def generate_cases(paths: list[Path], seed: int) -> Iterator[ConstraintCase]:
    """Yield range, region and exclusion cases. Colours are names, random values and photo pixels in equal parts."""
    rng = np.random.default_rng(seed)

    def sample_photo_color(path: Path) -> str:
        return bytes(rng.choice(load_pixels(path).reshape(-1, 3))).hex()

    def sample_color(index: int) -> str:
        if index % 3 == 0:
            return str(rng.choice(COLOR_NAMES))
        if index % 3 == 1:
            return hsv_to_hex(rng.uniform((0, 0.2, 0.3), 1))
        return sample_photo_color(paths[rng.integers(len(paths))])

    for index in range(QUERY_COUNT):
        color, (min_percent, max_percent) = sample_color(index), PERCENT_RANGES[rng.integers(len(PERCENT_RANGES))]
        extra_colors = [sample_color(2)] * (index % 2)
        query = {"c": [*extra_colors, f"{color}:{min_percent}-{max_percent}"]}
        yield ConstraintCase(
            "Range", query, query["c"], lambda mask, a=min_percent, b=max_percent: a <= 100 * mask.mean() <= b
        )

        color, region = sample_color(index), str(rng.choice(REGION_NAMES))
        query = {"c": [f"{color}:{rng.choice((10, 20, 30))}@{region}"]}
        yield ConstraintCase("Place", query, query["c"], lambda mask, region=region: is_mostly_in_region(mask, region))

        # The hard case: the excluded colour often occurs together with the requested colours.
        path = paths[rng.integers(len(paths))]
        color = sample_photo_color(path) if index % 3 == 2 else sample_color(index)
        query = {"c": [sample_photo_color(path), sample_photo_color(path)], "not": [color]}
        yield ConstraintCase("Exclusion", query, [color], lambda mask: mask.mean() < MIN_VISIBLE_FRACTION)


def measure_constraints(paths: list[Path], snapshot: Snapshot, seeds: list[int]) -> Iterator[list]:
    """Yield a table row per seed: for each kind of constraint, the fraction of full matches that satisfy it."""
    all_ids = PhotoIdBitmap.from_ids(np.arange(len(paths)))
    for seed in seeds:
        outcomes = defaultdict(list)
        for case in generate_cases(paths, seed):
            hits = search_colors(snapshot, ColorQuery.model_validate(case.query), all_ids, PAGE_SIZE).hits
            masks = [compute_color_mask(load_pixels(paths[hit.id]), *case.colors) for hit in hits if not hit.partial]
            outcomes[case.kind] += map(case.is_satisfied, masks)
        yield [seed, *(f"{np.mean(passed):.1%} of {len(passed)}" for passed in outcomes.values())]


def measure_accents(paths: list[Path], seed: int) -> Iterator[list]:
    """Paint a vivid square on photos that lack its colour. Yield how often the index and display palette have it."""
    rng = np.random.default_rng(seed)
    for percent in (1, 2):
        colors, palettes = [], []
        for path in rng.permutation(np.array(paths))[:ACCENT_PHOTO_COUNT]:
            color = hsv_to_hex(rng.uniform((0, 0.8, 0.8), 1))
            if not compute_color_mask(load_pixels(path), color).any():
                image = Image.fromarray(load_pixels(path))
                side = round((image.width * image.height * percent / 100) ** 0.5)
                left, top = (int(rng.integers(length - side)) for length in image.size)
                image.paste(f"#{color}", (left, top, left + side, top + side))
                colors.append(color)
                palettes.append(extract_palette(image))
        matched, listed = [], []
        snapshot = build_temporary_index(np.stack(palettes))
        for photo_id, color in enumerate(colors):
            query = ColorQuery(c=[f"{color}:{percent / 2}-{percent * 2}"])
            matched.append(has_full_match(snapshot, query, PhotoIdBitmap.from_ids([photo_id])))
            swatches = [[parse_color(swatch["hex"]).rgb for swatch in build_display_palette(palettes[photo_id])]]
            listed.append(compute_color_mask(np.array(swatches), color).any())
        yield [f"{percent}%", f"{np.mean(matched):.1%} of {len(matched)}", f"{np.mean(listed):.1%}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="plain sRGB JPEGs")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    photos = sorted(path for path in arguments.folder.rglob("*") if path.suffix.lower() in {".jpg", ".jpeg"})
    library = build_temporary_index(np.stack([extract_palette(decode_image(path, 448).image) for path in photos]))
    print_table(["Seed", "Range", "Place", "Exclusion"], measure_constraints(photos, library, arguments.seeds))
    print_table(["Accent", "Found by its range", "Listed in the palette"], measure_accents(photos, arguments.seeds[0]))
