"""Compare this project's SURF with OpenCV's SIFT for speed and correct matches.

python -m benchmarks.match.surf DATA
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.match.datasets import parse_options
from benchmarks.tables import print_table
from colorsearch.experiments.evaluation.labelled_sets import list_images
from extraction.local.features import QUERY_KEYPOINT_BUDGET, extract_local_features

TOLERANCE_PIXELS = 3
ROUND_COUNT = 5
PointFeatures = tuple[np.ndarray, np.ndarray]  # Positions and descriptors.
# Two images, and the homography from the first to the second.
ImagePair = tuple[np.ndarray, np.ndarray, np.ndarray]


def extract_surf(gray: np.ndarray) -> PointFeatures:
    features = extract_local_features(gray)
    return np.column_stack([features.keypoints["x"], features.keypoints["y"]]), features.descriptors


def extract_sift(gray: np.ndarray) -> PointFeatures:
    keypoints, descriptors = cv2.SIFT.create(QUERY_KEYPOINT_BUDGET).detectAndCompute(gray, None)
    return cv2.KeyPoint.convert(keypoints), descriptors


def read_grayscale(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def compute_correct_rate(
    extractor: Callable[[np.ndarray], PointFeatures], first: np.ndarray, second: np.ndarray, homography: np.ndarray
) -> float:
    """Return the fraction of the keypoints of `first` visible in `second` whose nearest descriptor is correct."""
    (first_points, first_descriptors), (second_points, second_descriptors) = extractor(first), extractor(second)
    expected = cv2.perspectiveTransform(first_points[None], homography)[0]
    visible = ((expected >= 0) & (expected < second.shape[::-1])).all(axis=1)
    nearest = [match.trainIdx for match in cv2.BFMatcher().match(first_descriptors[visible], second_descriptors)]
    return float(np.mean(np.linalg.norm(second_points[nearest] - expected[visible], axis=1) < TOLERANCE_PIXELS))


def iter_sequence_pairs(directory: Path) -> Iterator[ImagePair]:
    for number in range(2, 7):
        homography = np.loadtxt(directory / f"H1to{number}p")
        yield read_grayscale(directory / "img1.jpg"), read_grayscale(directory / f"img{number}.jpg"), homography


def iter_rotated_pairs(images: list[np.ndarray], degrees: int) -> Iterator[ImagePair]:
    for gray in images:
        height, width = gray.shape
        rotation = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        yield gray, cv2.warpAffine(gray, rotation, (width, height)), np.vstack([rotation, [0, 0, 1]])


def report_speed(images: list[np.ndarray]) -> None:
    seconds, point_counts = np.empty((ROUND_COUNT, len(images), 2)), np.empty((len(images), 2))
    for round_index, image_index, method in np.ndindex(seconds.shape):
        start = time.process_time()
        point_counts[image_index, method] = len((extract_surf, extract_sift)[method](images[image_index])[0])
        seconds[round_index, image_index, method] = time.process_time() - start
    times = np.median(seconds, axis=0).mean(axis=0)
    rows = zip(["SURF", "OpenCV SIFT"], point_counts.mean(axis=0), times, strict=True)
    print_table(
        ["640 × 480, one thread", "Points", "ms", "Times as fast as SIFT"],
        [(name, f"{count:.0f}", f"{mean * 1000:.1f}", f"{times[1] / mean:.1f}") for name, count, mean in rows],
    )


def main() -> None:
    data = parse_options(__doc__).data
    sequences = sorted((data / "affine").iterdir())
    paths = [directory / "img1.jpg" for directory in sequences] + list_images(data / "camera")
    paths += list_images(data / "books/query")[::20]
    landscape = [gray.T if gray.shape[0] > gray.shape[1] else gray for gray in map(read_grayscale, paths)]
    images = [cv2.resize(gray, (640, 480), interpolation=cv2.INTER_AREA) for gray in landscape]
    report_speed(images)

    cases = {f"{directory.name}, pictures 2 to 6": iter_sequence_pairs(directory) for directory in sequences}
    cases |= {
        f"{len(images)} pictures turned by {degrees}°": iter_rotated_pairs(images, degrees) for degrees in (30, 45)
    }
    rows = []
    for name, pairs in cases.items():
        surf_rate, sift_rate = np.mean(
            [[compute_correct_rate(extractor, *pair) for extractor in (extract_surf, extract_sift)] for pair in pairs],
            axis=0,
        )
        rows.append((name, f"{surf_rate:.1%}", f"{sift_rate:.1%}", f"{surf_rate / sift_rate:.0%}"))
    print_table(["Correct matches", "SURF", "SIFT", "SURF as a share of SIFT"], rows)


if __name__ == "__main__":
    main()
