"""The searches that are timed. Each is defined once and converts to the request of every interface."""

import csv
import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.interfaces.libraries import BenchmarkContext

QUERY_COUNT = 100  # Of each kind. All differ, so that no response cache can affect the times.
IMAGE_COUNT = 12


@dataclass(frozen=True)
class SearchSpec:
    colors: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)  # Keyed by API parameter name.
    mode: str = "color"
    image_path: Path | None = None

    @property
    def parameters(self) -> dict:
        return {"c": self.colors} | {name: [value] if name == "not" else value for name, value in self.options.items()}

    @property
    def api_path(self) -> str:
        return f"/api/v1/search/{self.mode}?{urlencode(self.parameters, doseq=True)}"

    @property
    def page_path(self) -> str:
        mode = {} if self.mode in ("color", "palette") else {"mode": self.mode}
        return f"/?{urlencode(self.parameters | mode, doseq=True)}"

    @property
    def arguments(self) -> list[str]:
        image_options = [f"--image={self.image_path}", f"--mode={self.mode}"] if self.image_path else []
        options = [f"--{name.replace('_', '-')}={value}" for name, value in self.options.items()]
        return ["search", *self.colors, *options, *image_options]


def make_color_searches(
    context: BenchmarkContext, *suffixes: str, count: int = QUERY_COUNT, **options: str
) -> list[SearchSpec]:
    """Return `count` searches with a random colour for each of `suffixes`, such as "" or ":40"."""
    rng = random.Random(context.seed)
    return [SearchSpec([rng.randbytes(3).hex() + suffix for suffix in suffixes], options) for _ in range(count)]


def make_three_color_searches(context: BenchmarkContext, count: int = QUERY_COUNT, **options: str) -> list[SearchSpec]:
    return make_color_searches(context, ":40", ":30", ":20", count=count, **options)


def find_extreme_keywords(context: BenchmarkContext) -> tuple[str, str]:
    """Return the rarest and the most common keyword of the stock photos."""
    counts = _count_keywords(context).most_common()
    return counts[-1][0], counts[0][0]


def _count_keywords(context: BenchmarkContext) -> Counter[str]:
    with (context.data_directory / "stock/keywords.csv").open() as file:
        return Counter(word for row in csv.DictReader(file) for word in row["keywords"].split(";") if word)


def make_all_searches(context: BenchmarkContext) -> dict[str, list[SearchSpec]]:
    def make_image_searches(mode: str, paths: list[Path]) -> list[SearchSpec]:
        return [
            SearchSpec(mode=mode, image_path=path) for path in random.Random(context.seed).choices(paths, k=IMAGE_COUNT)
        ]

    rng, words = (
        random.Random(context.seed),
        [word for word, _ in _count_keywords(context).most_common(IMAGE_COUNT * 3)],
    )
    subjects = [f"{first} and {second}" for first, second in pairwise(rng.sample(words, len(words)))]
    searches = {
        "List the newest": make_color_searches(context),
        "1 colour": make_color_searches(context, ""),
        "3 colours": make_three_color_searches(context),
        "5 colours": make_color_searches(context, *[""] * 5),
        "Range, place and exclusion": make_color_searches(context, ":1-5", ":30@top", **{"not": "red"}),
        "3 colours, backdrop ignored": make_three_color_searches(context, background="ignore"),
        "3 colours, most memorable first": make_three_color_searches(context, order="memorable"),
        "A subject": [SearchSpec([], {"about": subject}) for subject in subjects],
        "A subject and a colour": [SearchSpec([rng.randbytes(3).hex()], {"about": subject}) for subject in subjects],
        "3 colours, keyword and filter": make_three_color_searches(
            context, q=find_extreme_keywords(context)[1], orientation="landscape"
        ),
    }
    for mode, name in {"palette": "Colours of", "look": "Similar look to", "match": "Same object as"}.items():
        searches[f"{name} a 500 px photo"] = make_image_searches(mode, context.list_web_photos())
        searches[f"{name} a camera photo"] = make_image_searches(mode, context.list_camera_photos())
    searches["Product in a small photo"] = make_image_searches(
        "product", sorted((context.data_directory / "products/test").iterdir())
    )
    searches["Product in a camera photo"] = make_image_searches("product", context.list_camera_photos())
    return searches
