"""The baseline for product recognition: OpenCV RootSIFT, FAISS votes, RANSAC, and a colour check after alignment."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import faiss
import numpy as np
from PIL import Image

MAX_SIDE_PIXELS = 640
CENTER_FRACTION = 0.6  # Of a phone photo's width and height. Catalogue images, on white, are not cropped.
NEIGHBOR_COUNT = 5
SHORTLIST_SIZE = 20

# By default FAISS skips BLAS for one image's descriptors, which is 6x slower.
faiss.cvar.distance_compute_blas_threshold = 20


@dataclass(frozen=True)
class SiftImage:
    rgb: np.ndarray
    points: np.ndarray
    descriptors: np.ndarray
    mask: np.ndarray


def extract_features(path: Path) -> SiftImage:
    image = Image.open(path).convert("RGB")
    image.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
    rgb = np.asarray(image)
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if np.median(gray[:, [0, -1]]) > 245:
        mask = np.ones_like(gray)
    else:
        top, left = (round(side * (1 - CENTER_FRACTION) / 2) for side in gray.shape)
        mask = np.zeros_like(gray)
        mask[top:-top, left:-left] = 1
    keypoints, descriptors = cv2.SIFT.create(1000).detectAndCompute(gray, mask)
    if descriptors is None:
        descriptors = np.empty((0, 128), np.float32)
    roots = np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1e-6))
    return SiftImage(rgb, np.array([point.pt for point in keypoints], np.float32).reshape(-1, 2), roots, mask)


class ProductBaseline:
    def __init__(self, paths: list[Path]) -> None:
        self.references = [extract_features(path) for path in paths]
        self.reference_indices = np.repeat(
            np.arange(len(paths)), [len(reference.points) for reference in self.references]
        )
        self.index = faiss.IndexFlatL2(128)
        self.index.add(np.concatenate([reference.descriptors for reference in self.references]))

    def score_references(self, path: Path) -> np.ndarray:
        """Return the score of every reference image for the query image at `path`."""
        query = extract_features(path)
        distances, rows = self.index.search(query.descriptors, NEIGHBOR_COUNT + 1)
        margins = distances[:, -1:] - distances[:, :-1]
        votes = np.bincount(self.reference_indices[rows[:, :-1]].ravel(), margins.ravel(), len(self.references))
        scores = votes / max(votes.max(), 1e-6)
        for index in np.argsort(-votes)[:SHORTLIST_SIZE]:
            scores[index] += compute_verified_score(query, self.references[index])
        return scores


def compute_verified_score(query: SiftImage, reference: SiftImage) -> float:
    """Return the RANSAC inlier count, weighted by the colour similarity of the aligned images."""
    if min(len(query.points), len(reference.points)) < 4:
        return 0.0
    distances, nearest = faiss.knn(query.descriptors, reference.descriptors, 2)
    distinct = distances[:, 0] < 0.8**2 * distances[:, 1]
    if distinct.sum() < 4:
        return 0.0
    source, target = query.points[distinct], reference.points[nearest[distinct, 0]]
    transform, inliers = cv2.estimateAffine2D(source, target, ransacReprojThreshold=5, maxIters=500)
    if transform is None or not 0.02 < np.linalg.det(transform[:, :2]) < 50:
        return 0.0
    matched = np.unique(target[inliers.ravel() > 0], axis=0)
    region = np.zeros_like(reference.mask)
    cv2.fillConvexPoly(region, cv2.convexHull(matched.astype(np.int32)), (1,))
    aligned = cv2.warpAffine(query.rgb, transform, region.shape[::-1])
    query_colors, reference_colors = (
        compute_chromaticities(cv2.blur(rgb, (5, 5))[region > 0]) for rgb in (aligned, reference.rgb)
    )
    return len(matched) * float(np.exp(-np.abs(query_colors - reference_colors).sum(axis=1).mean() / 0.1))


def compute_chromaticities(pixels: np.ndarray) -> np.ndarray:
    balanced = (pixels + 10.0) / (pixels + 10.0).mean(axis=0)
    return balanced / balanced.sum(axis=1, keepdims=True)
