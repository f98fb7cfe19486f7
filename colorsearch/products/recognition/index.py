"""The three indexes of reference images: local features, one appearance record each, and embeddings."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from colorsearch.products.recognition.config import MIN_PRINTED_FRACTION, TILT_SCALES
from colorsearch.products.recognition.embedding_classifier import (
    EmbeddingClassifier,
    build_embedding_record,
    get_embedding_layout,
)
from colorsearch.products.recognition.image_features import ProductImage
from colorsearch.search.look import engine
from colorsearch.search.match.engine.index import get_match_layout
from extraction.local.codebook import FeatureCodebook
from extraction.local.codes import CODE_DTYPE, encode_features, pack_geometry
from extraction.subject import keypoint_colors
from extraction.subject.boundary import HARMONIC_COUNT
from extraction.subject.colors import HISTOGRAM_LENGTH
from extraction.subject.focus import DETAIL_SIDE_PIXELS, SIDE_PIXELS, Focus
from indexfiles.local.layout import build_local_layout
from indexfiles.store import IndexLayout, PhotoIdBitmap, Snapshot, build_temporary_snapshot

FEATURE_DTYPE = np.dtype([*CODE_DTYPE.descr, ("surroundings", "i1", keypoint_colors.RING_COLORS_SHAPE)])
APPEARANCE_DTYPE = np.dtype(
    [
        ("vector", "i1", HISTOGRAM_LENGTH),  # The colour histogram, under the name that `indexfiles.nearest` searches.
        ("rgb", "u1", (SIDE_PIXELS, SIDE_PIXELS, 3)),
        ("weights", "u1", (SIDE_PIXELS, SIDE_PIXELS)),
        ("sharp", "u1", (DETAIL_SIDE_PIXELS, DETAIL_SIDE_PIXELS, 3)),
        ("outlined", "?"),  # True if the next two fields were computed.
        ("boundary", "<f4", HARMONIC_COUNT),
        ("look", "i1", engine.VECTOR_LENGTH),
    ]
)
# Records are 115 kB, so segments are kept short enough to merge in little memory.
APPEARANCE_LAYOUT = IndexLayout(APPEARANCE_DTYPE, f"product 4 {engine.LOOK_LAYOUT.fingerprint}", max_rows=1024)


@cache
def get_feature_layout(codebook: FeatureCodebook) -> IndexLayout:
    return build_local_layout(FEATURE_DTYPE, f"product 3 {get_match_layout(codebook).fingerprint}")


def build_feature_records(view: ProductImage) -> np.ndarray:
    """Return the FEATURE_DTYPE records of a reference image, including those of its tilted copies."""
    tilted = [_encode_tilted_features(view, *scales) for scales in TILT_SCALES if view.config.tilts]
    return np.concatenate([_encode_features(view), *tilted])


def build_appearance_record(view: ProductImage) -> np.ndarray:
    focus = view.focus
    outlined = focus.has_plain_backdrop or view.uses_outline
    shape = (view.boundary, view.look) if outlined else (0, 0)
    return np.array(
        [(view.colors, focus.rgb, np.rint(focus.weights * 255), focus.detail_rgb, outlined, *shape)], APPEARANCE_DTYPE
    )


def _encode_features(view: ProductImage) -> np.ndarray:
    codes = encode_features(view.features, view.config.codebook)
    records = np.empty(len(codes), FEATURE_DTYPE)
    records[list(CODE_DTYPE.names or ())], records["surroundings"] = codes, view.surroundings
    return records


def _encode_tilted_features(view: ProductImage, x_scale: float, y_scale: float) -> np.ndarray:
    """Encode a rescaled copy of `view`, as in ASIFT (Morel and Yu 2009), with keypoints mapped back to the original."""
    size = math.ceil(view.image.width * x_scale), math.ceil(view.image.height * y_scale)
    tilted = ProductImage(view.image.resize(size), replace(view.config, keypoints=view.config.keypoints // 2))
    features, records = view.features, _encode_features(tilted)
    x_scale, y_scale = tilted.features.width / features.width, tilted.features.height / features.height
    keypoints = tilted.features.keypoints.copy()
    keypoints["x"], keypoints["y"] = (keypoints["x"] + 0.5) / x_scale - 0.5, (keypoints["y"] + 0.5) / y_scale - 0.5
    keypoints["scale"] /= math.sqrt(x_scale * y_scale)
    # The angle is a gradient direction, which scaling rotates the opposite way to a line.
    keypoints["angle"] = np.arctan2(np.sin(keypoints["angle"]) * y_scale, np.cos(keypoints["angle"]) * x_scale)
    records["place"] = pack_geometry(replace(features, keypoints=keypoints))
    return records


@dataclass(frozen=True)
class ProductCatalog:
    """The indexed references, and a mapping of each usable reference ID to its product ID. Reuse it across queries."""

    features: Snapshot
    appearances: Snapshot
    products: Mapping[int, int]
    contents: Snapshot | None = None

    @cached_property
    def indexed_ids(self) -> PhotoIdBitmap:
        """The usable references that are in both the feature index and the appearance index."""
        return (
            PhotoIdBitmap.from_ids(list(self.products))
            & PhotoIdBitmap.from_ids(self.features.get_photo_ids())
            & PhotoIdBitmap.from_ids(list(self._rows))
        )

    def get_product_ids(self, references: np.ndarray) -> np.ndarray:
        return self._product_table[1, self._product_table[0].searchsorted(references)]

    def read_field(self, reference: int, field: str) -> np.ndarray:
        """Return `field` of the appearance record of `reference`."""
        segment, row = self._rows[reference]
        return self.appearances.segments[segment].records[field][row]

    def read_focus(self, reference: int) -> Focus:
        weights = self.read_field(reference, "weights") / np.float32(255)
        return Focus(self.read_field(reference, "rgb"), weights, self.read_field(reference, "sharp"))

    @cached_property
    def is_all_print(self) -> bool:
        """True if all references are catalogue images of printed packs, where embedding is slow and adds nothing."""
        usable = (ref for ref in self._rows if ref in self.products)
        return all(
            self.read_field(ref, "outlined") and self.read_focus(ref).compute_edge_share() >= MIN_PRINTED_FRACTION
            for ref in usable
        )

    @cached_property
    def classifier(self) -> EmbeddingClassifier | None:
        """The embedding classifier; None until every product has an embedding, as one without could never win."""
        if not self.contents or not (rows := _locate_live_rows(self.contents)):
            return None
        usable = [ref for ref in self._rows if ref in self.products]
        references = np.array([ref for ref in usable if ref in rows], np.int64)
        products = self.get_product_ids(references)
        if not usable or set(products.tolist()) != {self.products[ref] for ref in usable}:
            return None
        segments = self.contents.segments
        vectors = [segments[segment].records["vector"][row] for segment, row in map(rows.__getitem__, references)]
        return EmbeddingClassifier(references, products, np.array(vectors))

    @cached_property
    def _product_table(self) -> np.ndarray:
        return np.array(sorted(self.products.items()), np.int64).T.copy()

    @cached_property
    def _rows(self) -> dict[int, tuple[int, int]]:
        return _locate_live_rows(self.appearances)


def _locate_live_rows(snapshot: Snapshot) -> dict[int, tuple[int, int]]:
    """Return the segment index and row of each live reference ID."""
    return {
        int(segment.ids[row]): (segment_index, row)
        for segment_index, segment in enumerate(snapshot.segments)
        for row in np.flatnonzero(~np.isin(segment.ids, segment.deleted_ids)).tolist()
    }


def build_temporary_catalog(views: Iterable[ProductImage], products: Iterable[int]) -> ProductCatalog:
    """Index one or more `views` of `products` outside the library. A reference's ID is its index in `views`."""
    features, appearances, vectors = [], [], []
    for view in views:
        features.append(build_feature_records(view))
        appearances.append(build_appearance_record(view))
        vectors += [build_embedding_record(view.embedding)] if view.embed else []
    local = build_temporary_snapshot(get_feature_layout(view.config.codebook), features)
    contents = (
        build_temporary_snapshot(get_embedding_layout(len(view.embedding), "temporary"), vectors) if vectors else None
    )
    return ProductCatalog(
        local, build_temporary_snapshot(APPEARANCE_LAYOUT, appearances), dict(enumerate(products)), contents
    )
