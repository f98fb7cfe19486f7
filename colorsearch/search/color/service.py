"""The search by colour terms, and the search by the palette of an image."""

import re
from typing import ClassVar

import numpy as np
from pydantic import Field, ValidationError

from colorsearch.core.errors import QueryError
from colorsearch.search import filters
from colorsearch.search.color.engine.names import add_color_names
from colorsearch.search.color.engine.pagination import INVALID_CURSOR_MESSAGE
from colorsearch.search.color.engine.plan import is_color_excluded
from colorsearch.search.color.engine.query import ColorOptions, ColorQuery, parse_color
from colorsearch.search.color.engine.search import HitPage, SearchHit, has_full_match, search_colors
from colorsearch.search.color.engine.warmup import warm_up_search
from colorsearch.search.color.snapshot import get_color_snapshot
from colorsearch.search.color.step import STEP
from colorsearch.search.column_cache import columns
from colorsearch.search.image_search import ImageQuery, ImageSearchMode, ListingParams
from colorsearch.search.ordering import select_memorable_page
from colorsearch.search.relaxation import QueryRelaxation, find_relaxations
from colorsearch.search.semantic import service as semantic_service
from colorsearch.search.semantic.engine.pagination import RankingPage
from colorsearch.search.serializers import PhotoSchema, Swatch, attach_photo_fields
from extraction.color.display_palette import build_display_palette
from extraction.color.palette import CLUSTER, extract_palette
from indexfiles.color.costs import MIN_FULL_MATCH

MAX_REORDERED_RESULTS = 10_000  # Best matches of `about` that `order=memorable` sorts.
MAX_PROBES = 12  # Relaxations tried with `about`. Each costs a ranking, and usually a text embedding.
ID_LIST_CURSOR = re.compile("listed-[0-9]{1,4}")


class ColorSearch(ListingParams, ColorQuery):
    cursor: str = Field("", max_length=200, description="The `next` of the previous response.")


class PaletteSearch(ListingParams, ColorOptions):
    ranks_by_about: ClassVar[bool] = True


class ColorResult(PhotoSchema):
    score: int = Field(description="From the index scan: the sum of (a+1)·2^b over the colours.")
    match: float = Field(description="From 0 to 1, by the stored palette, and by `about` if that is given.")
    partial: bool = Field(description="It falls short of a colour or `about`. Partial matches follow all full ones.")
    shares: list[Swatch] = Field(description="How much it has of each requested colour. No pixel counts twice.")


class ColorSearchResponse(semantic_service.NoticeMixin):
    results: list[ColorResult]
    next: str | None
    relax: list[QueryRelaxation] = Field(
        description="When nothing matches in full: changes after which something would."
    )


class PaletteResponse(semantic_service.NoticeMixin):
    palette: list[Swatch]
    colors: list[Swatch] = Field(description="The swatches that were searched for.")
    results: list[ColorResult]


def run_color_search(query: ColorSearch) -> dict:
    """Run a colour search and return its `ColorSearchResponse` as a dict."""
    page = _search_memorable(query) if query.order == "memorable" else _search_page(query, query.limit, query.cursor)
    results, cursor = attach_photo_fields(_serialize_hits(page, query)), page.next
    no_full_match = not query.cursor and all(result["partial"] for result in results)
    notice = {} if query.cursor else semantic_service.build_notice(query.about, results, query.get_allowed_ids)
    return {"results": results, "next": cursor, "relax": _find_relaxations(query) if no_full_match else [], **notice}


def search_palette(query: ImageQuery) -> dict:
    """Return an image's palette, and photos with those colours. The image is not stored.

    Swatches that `not` excludes are left out of the search; `colors` has the others.
    """
    options: PaletteSearch = query.options
    stored = query.photo.clusters if query.photo and not query.crop else None
    clusters = np.frombuffer(stored, CLUSTER).copy() if stored else extract_palette(query.decoded.image)
    if options.background == "ignore":
        clusters["share"] = clusters["subject_share"]
    palette = add_color_names(build_display_palette(clusters))
    swatches = [swatch for swatch in palette if not is_color_excluded(parse_color(swatch["hex"]), options)]
    if not swatches:
        return {"palette": palette, "colors": [], "results": []}
    terms = [f"{swatch['hex']}:{swatch['share'] * 100:.1f}" for swatch in swatches]
    colors = ColorQuery(c=terms, **options.model_dump(include=set(ColorOptions.model_fields)))
    if options.about:
        page = semantic_service.search_text(
            options.about, colors, query.allowed, query.limit, palette=clusters
        ).to_hit_page()
    else:
        page = search_colors(get_color_snapshot(), colors, query.allowed, query.limit, source_palette=clusters)
    return {"palette": palette, "colors": swatches, "results": _serialize_hits(page, colors)}


def _search_page(query: ColorSearch, limit: int, cursor: str = "") -> HitPage:
    if query.about:
        return semantic_service.search_text(query.about, query, query.get_allowed_ids(), limit, cursor).to_hit_page()
    if query.ids and not query.c:
        return _list_ids_page(query, limit, cursor)
    return search_colors(get_color_snapshot(), query, query.get_allowed_ids(), limit, cursor)


def _list_ids_page(query: ColorSearch, limit: int, cursor: str) -> HitPage:
    """Return a page of `query.ids`, in their order. The cursor is an offset."""
    if cursor and not ID_LIST_CURSOR.fullmatch(cursor):
        raise QueryError("cursor", INVALID_CURSOR_MESSAGE)
    ids = list(dict.fromkeys(map(int, query.ids.split(","))))
    allowed_ids = {hit.id for hit in search_colors(get_color_snapshot(), query, query.get_allowed_ids(), len(ids)).hits}
    hits = [SearchHit(photo_id) for photo_id in ids if photo_id in allowed_ids]
    start = int(cursor.removeprefix("listed-") or 0)
    return HitPage(hits[start : start + limit], f"listed-{start + limit}" if start + limit < len(hits) else None)


def _serialize_hits(page: HitPage, query: ColorQuery) -> list[dict]:
    swatches, hits = [term.color.to_swatch() for term in query.terms], []
    for hit in page.hits:
        shares = [swatch | {"share": share} for swatch, share in zip(swatches, hit.shares, strict=True)]
        hits.append({"id": hit.id, "score": hit.score, "match": hit.match, "partial": hit.partial, "shares": shares})
    return hits


def _search_memorable(query: ColorSearch) -> HitPage:
    if not query.about:
        allowed, scores = query.get_allowed_ids(), columns.get_column("memorability")
        return search_colors(get_color_snapshot(), query, allowed, query.limit, query.cursor, sort_scores=scores)
    ranking = semantic_service.search_text(query.about, query, query.get_allowed_ids(), MAX_REORDERED_RESULTS).photos
    hits = ranking.select_rows(np.flatnonzero(ranking.match > 0))
    rows, cursor = select_memorable_page(hits.ids, hits.match < MIN_FULL_MATCH, hits.match, query.limit, query.cursor)
    return RankingPage(hits.select_rows(rows), cursor).to_hit_page()


def _find_relaxations(query: ColorSearch) -> list[dict]:
    snapshot = get_color_snapshot()
    probe_results: dict[tuple, bool] = {}

    def has_match(parameters: dict) -> bool:
        try:
            relaxed = ColorSearch(**parameters)
        except ValidationError:  # Relaxing a range can make the shares exceed 100%.
            return False
        allowed = relaxed.get_allowed_ids()
        if not relaxed.about:
            return has_full_match(snapshot, relaxed, allowed)
        # Dropping a keyword or filter that excludes no photo gives the same key.
        key = tuple(relaxed.c), tuple(relaxed.without), relaxed.tolerance, allowed.bits.tobytes().rstrip(b"\0")
        # Probes without colours have a separate budget, so that one relaxation can still keep the subject.
        if key not in probe_results and sum(bool(other[0]) == bool(key[0]) for other in probe_results) < MAX_PROBES:
            probe_results[key] = semantic_service.has_full_match(relaxed.about, relaxed, allowed)
        return probe_results.get(key, False)

    return find_relaxations(query.model_dump(by_alias=True), has_match)


def _warm_up_index() -> None:
    public = filters.get_public_ids()
    for segment in get_color_snapshot().segments:
        public.get_row_bitmap(segment)
    warm_up_search(get_color_snapshot())


PALETTE_MODE = ImageSearchMode("palette", STEP.max_side, search_palette, PaletteResponse, _warm_up_index, PaletteSearch)
