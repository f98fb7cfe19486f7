"""The baseline for `benchmarks.match.accuracy`: OpenCV RootSIFT, votes from a FAISS index, and RANSAC on the top 20."""

from pathlib import Path

import cv2
import faiss
import numpy as np
from PIL import Image

MAX_KEYPOINTS = 1000
NEIGHBOR_COUNT = 10
SHORTLIST_SIZE = 20
MIN_INLIERS = 12
READ_FLAGS = {1: cv2.IMREAD_GRAYSCALE, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4}

faiss.cvar.distance_compute_blas_threshold = 20  # By default FAISS does not use BLAS for a batch of this size.


def extract_rootsift(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions and descriptors of a photo reduced to 640 pixels."""
    with Image.open(path) as header:
        reduction = max((divisor for divisor in READ_FLAGS if max(header.size) / divisor >= 640), default=1)
    gray = cv2.imread(str(path), READ_FLAGS[reduction])
    if (factor := 640 / max(gray.shape)) < 1:
        gray = cv2.resize(gray, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    keypoints, histograms = cv2.SIFT.create(MAX_KEYPOINTS).detectAndCompute(gray, None)
    if not keypoints:
        return np.empty((0, 2), np.float32), np.empty((0, 128), np.float32)
    return cv2.KeyPoint.convert(keypoints), np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1))


class MatchBaseline:
    """A FAISS inverted file of uncompressed RootSIFT descriptors."""

    def __init__(self, photos: list[tuple[np.ndarray, np.ndarray]], cache_path: Path, probe_count: int) -> None:
        self.photos = photos
        self.keypoint_counts = np.array([len(points) for points, _ in photos])
        self.photo_ids = np.repeat(np.arange(len(photos)), self.keypoint_counts)
        if not cache_path.exists():
            descriptors = np.concatenate([descriptors for _, descriptors in photos])
            index = faiss.index_factory(128, "IVF1024,Flat")
            index.cp.niter, index.cp.max_points_per_centroid = 10, 64
            index.train(descriptors)
            index.add(descriptors)
            faiss.write_index(index, str(cache_path))
        self.index = faiss.read_index(str(cache_path))
        self.index.nprobe = probe_count

    def search(self, path: Path, excluded_id: int = -1) -> tuple[list[int], list[int]]:
        """Return the ids of all photos with votes, best first, and those of them that RANSAC confirms."""
        points, descriptors = extract_rootsift(path)
        if not len(points):
            return [], []
        distances, rows = self.index.search(descriptors, NEIGHBOR_COUNT + 1)
        photo_ids = self.photo_ids[rows]
        # A neighbour's vote is its distance margin over the last neighbour (Jegou et al. 2011).
        weights = np.where((rows[:, -1:] >= 0) & (photo_ids != excluded_id), distances[:, -1:] - distances, 0)
        for rank in range(1, NEIGHBOR_COUNT):
            weights[(photo_ids[:, :rank] == photo_ids[:, rank, None]).any(axis=1), rank] = 0
        votes = np.bincount(photo_ids.ravel(), weights.ravel())
        votes /= np.sqrt(np.maximum(self.keypoint_counts[: len(votes)], 100))
        ranking = np.argsort(-votes)[: np.count_nonzero(votes)].tolist()
        inliers = {photo: self._count_inliers(points, descriptors, photo) for photo in ranking[:SHORTLIST_SIZE]}
        confirmed = sorted((photo for photo in inliers if inliers[photo] >= MIN_INLIERS), key=lambda p: -inliers[p])
        return confirmed + [photo for photo in ranking if photo not in confirmed], confirmed

    def _count_inliers(self, points: np.ndarray, descriptors: np.ndarray, photo: int) -> int:
        photo_points, photo_descriptors = self.photos[photo]
        if len(photo_points) < MIN_INLIERS:
            return 0
        similarities = descriptors @ photo_descriptors.T  # Several times faster here than faiss.knn or BFMatcher.
        query_rows, rows = np.arange(len(points)), similarities.argmax(axis=1)
        nearest, similarities[query_rows, rows] = similarities[query_rows, rows], 0
        good = np.flatnonzero(1 - nearest < 0.8**2 * (1 - similarities.max(axis=1)))
        good = good[np.unique(rows[good], return_index=True)[1]]
        if len(good) < MIN_INLIERS:
            return 0
        _, mask = cv2.findHomography(points[good], photo_points[rows[good]], cv2.USAC_FAST, 5.0, maxIters=1000)
        return 0 if mask is None else int(mask.sum())
