"""The tuned constants of the colour ranking. docs/colors.md describes the model, and how to measure a change.

Units: distances, chroma and lightness are in the CAM16-UCS of `extraction.color.space`. A share is a fraction of the
image. A ratio is a dimensionless factor. The cost function's own constants are in `indexfiles.color.costs`.
"""

from typing import NamedTuple

from indexfiles.color.search import StoppingCriteria


class Tolerance(NamedTuple):
    """The settings for one value of the `tolerance` parameter."""

    sigma: float  # Distance: the standard deviation of a shade's Gaussian coverage.
    radius: float  # Distance within which a pixel counts as the shade.
    name_threshold: float  # 0-1: the name similarity (shade) or name membership (word) from which a pixel counts.
    shading_discount: float  # 0-1: the fraction of a squared distance that is ignored if it is due to lighting.
    off_hue_weight: float  # 0-1: the weight of a pixel of another hue.


class Favor(NamedTuple):
    """The settings for one value of the `favor` parameter."""

    sigma_ratio: float  # Multiplies `Tolerance.sigma`.
    target_ratio: float  # Target coverage / requested share.
    near_miss_penalty: float  # Cost per unit of log(share / coverage), at weight 1.


# Query terms. Tuned on Corel-5k: for ranking by its pixels, for results that people would name alike, and visually.
TOLERANCES = {
    "strict": Tolerance(5.2, 8.0, 0.6, 0.3, 0.0),
    "normal": Tolerance(7.8, 13.0, 0.45, 0.65, 0.3),
    "loose": Tolerance(11.0, 19.0, 0.25, 0.65, 0.7),
}
FAVORS = {"balanced": Favor(1.0, 1.0, 0.0), "accuracy": Favor(0.7, 0.3, 0.5), "abundance": Favor(1.5, 1.0, 0.0)}
# Half-widths of the soft thresholds, which are soft because a cluster's pixels lie on both sides of its mean.
RADIUS_EDGE_RATIO = 0.6  # Multiplies `Tolerance.radius`.
SHADE_NAME_EDGE, WORD_NAME_EDGE = 0.45, 0.3  # In the unit of `Tolerance.name_threshold`.
CONSTRAINED_EDGE_RATIO = 0.5  # Narrows them for a range, region or exclusion, so that a large near miss does not count.
SPILL_RATIO = 0.1  # See `ColorBoundary.spill_ratio`.
WORD_STRICTNESS = 0.97  # 0-1, for a word among several colours. Otherwise stray survey answers replace a missing word.
EXCLUDED_NAME_RATIO = 0.5  # Multiplies an excluded shade's name threshold, so that similar shades are excluded too.
MAX_EXCLUDED_SHARE = 0.007  # A photo with more of an excluded colour is rejected.

# Costs of a term. Tuned with the query terms.
MIN_WEIGHT, MIN_REGION_WEIGHT, MIN_RANGE_WEIGHT = 0.03, 0.2, 0.4  # Shares: a term's weight before normalisation.
RANGE_TARGET_RATIO = 0.6  # Target coverage / midpoint of a range.
# If the requested shares total under 100%, far too much of a colour is also a poor match.
EXCESS_RATIO = 1.4  # The penalty starts at this multiple of the requested share.
EXCESS_PENALTY = 0.7  # Cost per unit of log(share / threshold), at weight 1, times the unrequested share.
NEAR_MISS_PENALTY, RANGE_NEAR_MISS_PENALTY = 0.3, 0.5  # As in `Favor`. The first is times the unrequested share.

# Conditions for a full match. Tuned with the query terms.
# Fraction of the total requested share. A smaller colour is optional, unless it has a range or region.
ACCENT_RATIO = 0.04
# Fractions of the requested share: for a single colour; with a region.
REQUIRED_RATIO, REGION_REQUIRED_RATIO = 0.08, 0.1
DOMINANT_WORD_RATIO = 0.2  # Fraction of a word's explicit share over 50%: a patch of sky is not "mostly blue".
TRACE_SHARE = 0.001  # Lower bound of the required share, unless a quarter of the requested share is less.
# Fraction of the minimum share of a range or region, so that near misses alone do not satisfy it.
REQUIRED_COVERAGE_RATIO = 0.5
MIN_SHARE_RATIO = 0.4  # Share / coverage of a single shade. Below it, the photo mostly has a neighbouring colour.
# Minimum strengths, 0-1. Without them, specks of every colour would outrank large areas of all but one.
TWO_SHADE_STRENGTH, EXTRA_SHADE_STRENGTH = 0.22, 0.15  # The second is added for a third and for a fourth shade.
WORD_STRENGTH = 0.06  # If a colour is a word, whose coverage is seldom near 1.
BASE_STRENGTH = 0.03  # For a single colour, a range or `favor=abundance`.

# Similarity to a shade. Tuned on Corel-5k, against the name similarity of the xkcd survey.
SHADOW_CHROMA_RATIO = 0.55  # Relative loss of chroma / relative loss of lightness, in shadow.
# Chroma over which the shading discount rises from 0: a darker grey is another colour.
SHADING_CHROMA_RANGE = (
    5.0,
    20.0,
)
HUE_CHROMA_RANGE = 6.0, 9.0  # Chroma over which a shade's hue starts to matter.
HUE_SPREAD, HUE_EDGE = 0.3, 2.5  # Tangent of the hue wedge's half angle; half-width of its edge, as a distance.
PALE_LIGHTNESS_RANGE = 45.0, 55.0  # Lightness over which PALE_PENALTY takes effect.
PALE_PENALTY = 0.3  # Subtracted from `Tolerance.off_hue_weight`.
SAME_NAME_DISTANCE = 10.0  # Name similarity is at least 1 - (distance / this)**2.
SHADE_BREADTH = 60.0  # Approximate sum of a shade's coverage over all codes.

# Regions of words. Chosen visually, on charts of the regions and on contact sheets of Corel-5k.
BASIC_WORD_EXPONENT, OTHER_WORD_EXPONENT = 1.7, 0.75  # Put both kinds' boundaries at the same name membership.
WORD_TINT_CHROMA = 9.0  # A word whose prototype has more chroma is limited to the prototype's hue.
WORD_HUE_SPREAD, WORD_HUE_EDGE = 0.45, 2.5  # As HUE_SPREAD and HUE_EDGE.

# Anchors, at fine, middle and coarse accuracy. Tuned on Corel-5k for `rank=score`.
# These and the regions of words determine the index's content: increment `index.VERSION` after a change.
ANCHOR_SPACINGS = (12.0, 16.0, 24.0)  # Distance: the side of the lattice's cube.
ANCHOR_SIGMAS = (7.8, 9.0, 11.0)  # Distance: the standard deviation of an anchor's Gaussian coverage.
SHADE_KEY_COUNTS = (20, 12, 8)  # Keys in a photo's Bloom filter.
BASIC_WORD_KEY_COUNT, OTHER_WORD_KEY_COUNT = 7, 8

# Approximate search, for 24 hits. Tuned on a million synthetic palettes, for a mean quality above 0.98
# (benchmarks/color/search.py). The arguments are min_rows, extra_rows_per_cost, min_gain, threshold_doubling_rows.
DEFAULT_CRITERIA = StoppingCriteria(128.0, 576.0, 0.09, 8192.0)
# Rows are sorted by the shades of whole images, so a group's rows differ more for a word or an ignored backdrop.
EXTENDED_CRITERIA = StoppingCriteria(768.0, 1536.0, 0.03, 4096.0)
HARD_QUERY_CRITERIA = StoppingCriteria(2048.0, 4096.0, 0.018, 1536.0)  # See `ColorQuery.is_hard_to_estimate`.
# Enough rows to find the query image, if it is indexed.
IMAGE_CRITERIA = StoppingCriteria(24_576.0, *DEFAULT_CRITERIA[1:])

# Chosen empirically.
MAX_EXACT_PHOTOS = 16_384  # With more allowed photos, the search is approximate.
ROUND_DEPTHS = (24, 120, 600, 3000)  # Hits in each approximate round of pagination.
PROBE_BUDGET_FACTOR = 0.5  # Fraction of the row budget for `has_full_match`. Its hits are a subset of the search's.
MAX_EASY_COLORS, MIN_EASY_TOTAL_SHARE = 5, 0.7  # A query with more colours or a lower total share is hard to estimate.
MAX_DEFAULT_REGION_SHARE = 0.35  # A colour that filled the frame could not be mostly on one side of it.
