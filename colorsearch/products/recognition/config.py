"""The settings and tuned constants of product recognition. See docs/products.md.

"The paper" is Chen and Hennebert's. "The tuning set" is the tuning half of the Grocery Store Dataset's photos.
The fitted weights of the confidence models are in `confidence`.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from extraction.local.codebook import FeatureCodebook, load_default_codebook

# Image features. Chosen empirically.
MIN_PRINTED_FRACTION = 0.3  # Fraction of edge pixels at which a product counts as printed. Packages have 0.4 or more.
BOXED_CROP = 0.3  # Maximum `crop` for an image that the user cropped, as the product fills it.
BOXED_REGION = (0.03, 0.03, 0.97, 0.97)  # Fractions of such an image. GrabCut needs a border of certain background.
TILT_SCALES = ((1, 0.6), (0.6, 1))  # Factors on width and height: the foreshortening at 53 degrees.

# Voting. Chosen empirically.
VOTE_NEIGHBORS = 24  # Per query keypoint.
MIN_VOTE_MARGIN = 0.01  # Squared descriptor distance below the keypoint's mean neighbour.
# Terms of the log-odds that two keypoints are the same point of the same product.
PAIR_BIAS, DISTANCE_WEIGHT, MARGIN_WEIGHT, LOG_SCALE_WEIGHT, FOCUS_WEIGHT = 9.0, -1.0, 6.0, 1.6, 0.5
COLOR_WEIGHTS = np.array([-5, 2, -4.5, -4, -2, -3], np.float32)  # One per measure of surrounding-colour difference.
DEFAULT_COLOR_TERM = -3  # Log-odds used instead if colours are disabled.
MAX_KEYPOINT_SCALE = 0.03  # Fraction of the longer side. Reliability grows with scale only up to this.
NO_MATCH_PROBABILITY = 0.05  # Added to the sum that normalises a keypoint's votes, so that unlikely pairs count little.
RESCORED_REFERENCES = 40  # The references with the most votes get the length-ratio check.
RESCORED_PAIRS = 100  # Best keypoint pairs per reference in that check.

# Evidence. Chosen on the tuning set.
COLOR_CANDIDATES = 100  # References selected by colour histogram, besides those with votes.
EMBEDDING_CANDIDATES = 20  # Products selected by embedding.
ALIGNMENTS_PER_PRODUCT = (3, 3, 2, 1, 1)  # References to align, for the products with the most votes.
MIN_VOTE_FRACTION = 0.2  # Fraction of the top product's votes, for a product to be aligned.
MIN_ALIGNMENT_EVIDENCE = 0.5  # Far below the match search's, because the overlay exposes a wrong alignment.
# Fraction of the best overlay's detail. Inspection is slow, and a reference with less rarely wins.
MIN_DETAIL_FRACTION = 0.7
MAX_INSPECTION_LOG_ODDS = 4.0  # Inspection results are clipped to this magnitude.
UNRELATED_BOUNDARY_DISTANCE = 0.1  # Between boundary descriptors.
# Added to the within-product scatter, so one image per product gives a nearest-mean classifier. Tuned on loose produce.
LDA_SHRINKAGE = 0.1

# Confidence. Chosen empirically.
RECOGNITION_THRESHOLD = 0.5  # Probability from which a product counts as recognised.
MIN_PRINT_LOG_INLIERS = np.log1p(12)  # Log inlier count from which a known brand's print decides the result.
MIN_INSPECTION_LOG_ODDS = -0.5  # A printed product with less is not recognised, whatever its other features.
MAX_SCORE_MARGIN = 8.0  # Log-odds of the best product over the runner-up.
DEFAULT_SCORE_MARGIN = 4.0  # Used if there is no runner-up.
MAX_BARCODE_OFFSET = 0.35  # From the centre, in fractions of the frame. Further out it may be a shelf label.
BARCODE_MISMATCH_FACTOR = 0.3  # Multiplies the confidence of a product that has a different barcode.

# The grade "similar", and the off-centre retry. Chosen on the tuning set.
SIMILAR_CONFIDENCE = 0.15  # Probability.
SIMILAR_COSINE = 0.8  # Between embeddings.
LOCATE_MIN_VOTES = 1.0  # Votes that the best reference needs in the whole frame.
LOCATE_MIN_INLIERS = 8  # Weighted by lying on that reference's product.
OFF_CENTER_MIN_OFFSET = 0.15  # Fraction of the frame. Nearer to the centre, a retry would give the same result.
# An off-centre match may be the shelf behind an unknown product, so it must be large and more confident.
OFF_CENTER_MIN_SPREAD = 0.2  # See `MatchFeatures.spread`.
OFF_CENTER_THRESHOLD = 0.8  # Probability.


@dataclass(frozen=True)
class RecognitionConfig:
    """The settings that evaluation varies. The library uses the defaults."""

    method: str = "surf"
    codebook: FeatureCodebook = field(default_factory=lambda: load_default_codebook("surf"))
    crop: float = 0.55  # The paper's p: the fraction of the width and height that is down-weighted.
    resize: float = 1.0  # The paper's w: a scale factor, applied after images are downscaled to 640 pixels.
    keypoints: int = 600  # Per image.
    tilts: bool = True  # Also index references as if seen from above and from the side.
    colors: bool = True  # Compare the colours around each keypoint, and the colour histogram.
    overlay: bool = True  # Compare detail and colours after alignment.
    boundary: Literal["never", "bare", "always"] = "bare"  # When to compare outlines; "bare": for unprinted products.
