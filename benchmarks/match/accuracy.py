"""Measure the accuracy of "Same object", and time it against RootSIFT + FAISS + RANSAC (the peer).

python -m benchmarks.match.accuracy DATA [peer] [quality] [crops]

Holiday scenes and crops are the held-out halves. Each query is timed from file to results on one thread, alternating
between the two methods. The peer probes 2 of its 1,024 lists for books, and 8 for holidays, where it is less accurate.
"""

import argparse
import io
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from PIL import Image

from benchmarks.match.baseline import MatchBaseline, extract_rootsift
from benchmarks.match.datasets import load_codes, load_or_compute, parse_options
from benchmarks.products.datasets import HELD_OUT, load_default_embedder
from benchmarks.tables import print_table
from colorsearch.experiments.evaluation.labelled_sets import LabelledQuery, list_images, read_labelled_set
from colorsearch.experiments.evaluation.matching import build_embedding_index, run_query, score_rankings
from colorsearch.search.match.engine.expansion import EmbeddingContext
from colorsearch.search.match.engine.index import build_temporary_index
from extraction.decoding import decode_image
from extraction.local.codebook import load_default_codebook
from extraction.local.features import QUERY_SIDE_PIXELS, extract_query_features

RESULT_LIMIT = 20  # The API's default, and the peer's shortlist.
CROP_FRACTION = 0.15  # Of a photo's width and of its height.
HEADER = ["Queries", "Search", "With a result", "Rank 1", "mAP of results", "mAP of ranking", "Wrong results", "ms"]
RankedIds = tuple[list[int], list[int]]  # The results, and the unverified candidates after them.
Searches = dict[str, Callable[[LabelledQuery], RankedIds]]


def build_searches(options: argparse.Namespace, *directories: str) -> Searches:
    """Index the data `directories`, and return the search with and without the image-text model."""
    codebook, embed = load_default_codebook(options.method), load_default_embedder()
    snapshot = build_temporary_index(
        [rows for directory in directories for rows in load_codes(options, directory)], codebook
    )
    load_vectors = partial(
        load_or_compute,
        options,
        name="vectors",
        compute=lambda path: embed(decode_image(path, QUERY_SIDE_PIXELS).image),
    )
    vectors = build_embedding_index([vector for directory in directories for vector in load_vectors(directory)])

    def run_search(query: LabelledQuery, with_model: bool) -> RankedIds:
        image = decode_image(query.path, QUERY_SIDE_PIXELS).image
        contents = EmbeddingContext(vectors, partial(embed, image)) if with_model else None
        outcome = run_query(
            snapshot, codebook, query, extract_query_features(image, options.method), RESULT_LIMIT, contents
        )
        return [match.photo for match in outcome.matches], outcome.unverified_ids

    return {"ours": partial(run_search, with_model=True), "ours, no model": partial(run_search, with_model=False)}


def build_peer_search(options: argparse.Namespace, directory: str, probe_count: int) -> Searches:
    peer = MatchBaseline(
        load_or_compute(options, directory, "peer", extract_rootsift),
        options.cache / f"{directory.replace('/', '-')}.faiss",
        probe_count,
    )

    def run_search(query: LabelledQuery) -> RankedIds:
        ranking, confirmed = peer.search(query.path, -1 if query.own_id is None else query.own_id)
        return confirmed, ranking[len(confirmed) :]

    return {"peer": run_search}


def measure_searches(name: str, searches: Searches, queries: Sequence[LabelledQuery]) -> Iterator[list[str]]:
    """Yield a table row for each of `searches`, with its accuracy and mean CPU time on `queries`."""
    rankings: dict[str, list[RankedIds]] = {method: [] for method in searches}
    seconds = dict.fromkeys(searches, 0.0)
    for run_search in searches.values():
        run_search(queries[0])
    for query in queries:
        for method, run_search in searches.items():
            start = time.process_time()
            rankings[method].append(run_search(query))
            seconds[method] += time.process_time() - start
    for method in searches:
        cells = [""] * 4
        if queries[0].relevant_ids:
            scores = score_rankings(queries, rankings[method])
            cells = [
                f"{scores.rank1:.1%}",
                f"{scores.mean_ap:.3f}",
                f"{scores.ranking_ap:.3f}",
                str(scores.wrong_count),
            ]
        result_rate = np.mean([bool(results) for results, _ in rankings[method]])
        mean_ms = f"{seconds[method] / len(queries) * 1000:.1f}"
        yield [f"{name} ({len(queries)})", method, f"{result_rate:.1%}", *cells, mean_ms]


def report_peer(options: argparse.Namespace) -> None:
    books, holidays = _load_queries(options)
    rows = []
    for name, directory, queries, probe_count in (
        ("books", "books/reference", books[HELD_OUT], 2),
        ("holidays", "holidays", holidays, 8),
    ):
        searches = {"ours": build_searches(options, directory)["ours"]} | build_peer_search(
            options, directory, probe_count
        )
        rows += measure_searches(name, searches, queries)
    rows += measure_searches(
        "unrelated: 10 MP files",
        searches,
        [LabelledQuery(p, frozenset()) for p in list_images(options.data / "camera")] * 3,
    )
    print_table(HEADER, rows)


def report_quality(options: argparse.Namespace) -> None:
    books, holidays = _load_queries(options)
    rows = [*measure_searches("holidays", build_searches(options, "holidays"), holidays)]
    searches = build_searches(options, "books/reference", "stock")
    excluded_books = [replace(book, relevant_ids=frozenset(), own_id=min(book.relevant_ids)) for book in books]
    unrelated = [query.path for query in holidays] + list_images(options.data / "products/test")[::6]
    rows += measure_searches("books among stock", searches, books)
    rows += measure_searches("unrelated: a book that is left out", searches, excluded_books)
    rows += measure_searches(
        "unrelated: holidays, products", searches, [LabelledQuery(path, frozenset()) for path in unrelated]
    )
    print_table(HEADER, rows)


def report_crops(options: argparse.Namespace) -> None:
    """Print how often a JPEG crop retrieves its source photo. Crops are at random positions, even if featureless."""
    directories, rng = ("holidays", "books/query", "camera"), np.random.default_rng(1)
    run_search, first_id, rows = build_searches(options, *directories)["ours"], 0, []
    for directory, selection, repeats in zip(
        directories, (slice(1, None, 2), slice(None), slice(None)), (1, 1, 25), strict=True
    ):
        photos = list(enumerate(list_images(options.data / directory), first_id))
        matched = [
            photo_id in run_search(LabelledQuery(_crop_randomly(path, rng), frozenset()))[0]  # type: ignore[arg-type]
            for photo_id, path in photos[selection] * repeats
        ]
        rows.append([directory, str(len(matched)), f"{np.mean(matched):.1%}"])
        first_id += len(photos)
    print_table(["Photos", "Crops", "Found"], rows)


def _crop_randomly(path: Path, rng: np.random.Generator) -> io.BytesIO:
    image, corner, content = Image.open(path), rng.uniform(0, 1 - CROP_FRACTION, 2), io.BytesIO()
    box = np.rint([*corner * image.size, *(corner + CROP_FRACTION) * image.size]).astype(int)
    image.crop(box.tolist()).convert("RGB").save(content, "JPEG", quality=90)
    return content


def _load_queries(options: argparse.Namespace) -> tuple[list[LabelledQuery], list[LabelledQuery]]:
    holidays = read_labelled_set(options.data / "holidays", prefix=4).queries
    return read_labelled_set(options.data / "books").queries, holidays[HELD_OUT]


if __name__ == "__main__":
    faiss.omp_set_num_threads(1)
    sections = {"peer": report_peer, "quality": report_quality, "crops": report_crops}
    parsed_options = parse_options(__doc__, list(sections))
    for section_name in parsed_options.sections or ["peer"]:
        sections[section_name](parsed_options)
