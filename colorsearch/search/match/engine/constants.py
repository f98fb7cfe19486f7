"""The tuned constants of the match ranking, in pipeline order. See docs/matching.md.

*Evidence* is `Correspondences.evidence`: roughly the summed weights, each 0 to 1, of geometrically consistent feature
pairs. Descriptor distances are squared distances between unit vectors. Each section names the source of its values.
"""

# Neighbour lookup. Chosen empirically, unless stated.
NEIGHBOR_COUNT = 16  # Per query feature.
ROWS_PER_FEATURE = 4000  # Index rows to scan. Words grow with the library, so fewer are probed and time grows slowly.
MIN_PROBES, MAX_PROBES = 4, 24  # Words per query feature.
# By regression, a squared distance is about 0.028 * (Hamming distance + 46 * squared distance to the word) - 0.7.
BITS_PER_WORD_DISTANCE = 46
MAX_NEIGHBOR_COST = 50  # Bits: the sum in brackets above.

# Voting. Chosen empirically.
UNRELATED_DISTANCE = 0.75  # Descriptor distance assumed for the neighbours that a feature did not find.
VOTE_OFFSET = 0.05  # Descriptor distance added to each margin, so that each of many identical copies gets a vote.
RESCORED_PHOTOS = 400  # The photos with the most votes get the length-ratio check.
RESCORED_PAIRS = 100  # Best feature pairs per photo in that check.
RAW_VOTE_WEIGHT = 0.2  # Relative to the length-ratio score.

# Length-ratio check. Chosen empirically.
RATIO_TOLERANCE = 0.4  # Fraction of the length of the segment between two points.
FULL_SUPPORT_DISTANCE = 16  # Keypoint scales. Nearer points share pixels, like the letters of a word, so count less.

# Candidate thresholds. Tuned on INRIA Holidays and crops of it, with book covers and stock photos as distractors.
# Unrelated photos seldom reach an evidence of 2, but different pages of print reach 5. Print also gives many photos
# similar votes, so the threshold falls with a photo's lead: its score divided by that of a lower-ranked photo.
LEAD_RANK_OFFSET = 9  # Ranks between those two photos.
LEAD_RATIOS, MIN_EVIDENCE_BY_LEAD = (2, 6, 10), (5.2, 4.1, 2.8)  # Interpolated.
DEFAULT_MIN_EVIDENCE = 4.0  # If there is no photo to measure a lead against.
MIRRORED_FEATURE_COUNT = 500  # A mirrored photo is a copy rather than another view, so fewer features find it.
MIRRORED_MIN_EVIDENCE = 8.0  # For the same reason, its threshold is higher.
# Interpolated factor on the threshold. A small crop has few features, and so fewer chance matches.
QUERY_FEATURE_COUNTS, EVIDENCE_FACTORS = (60, 400), (0.6, 1)
MAX_CONSECUTIVE_FAILURES = 3  # Failed candidates after which verification stops.
EXTRA_FAILURES_PER_MATCH = 0.5  # A frequently photographed subject has a long tail of poor views.

# Verification. Tuned on INRIA Holidays, book covers and the Oxford affine sequences.
MAX_DISTANCE_RATIO = 0.95  # Descriptor distance of the nearest feature over that of the second nearest.
VERIFIED_PAIRS = 150  # Best feature pairs that get the length-ratio check.
MIN_SUPPORT_FRACTION = 0.25  # Fraction of the best-supported pair's support.
MIN_INLIERS = 7
MIN_HOMOGRAPHY_INLIERS = 16  # Fewer do not reliably determine a homography's eight parameters.
MAX_FIT_ERROR = 0.02  # Fraction of the longer side of the smaller view.
LOOSE_FIT_ERROR = 0.05  # The same, for scenes with depth, which no single transform fits closely.

# Plain crops. Tuned with verification, unless stated.
CROP_CANDIDATES = 2  # Photos tried. Chosen empirically.
MAX_CROP_FEATURES = 200  # Tuned on crops of 10-megapixel photos.
CROP_HYPOTHESIS_PAIRS = 16  # Best feature pairs from which zooms and shifts are derived.
MIN_CROP_INLIERS = 4
MIN_CROP_INLIER_FRACTION = 0.18  # Fraction of the photo's features within the crop.
MAX_CROP_ERROR = 0.04  # Fraction of the crop's longer side.
MAX_FRAME_CHANGE = 0.5  # Relative change of a keypoint's scale and angle, beyond the crop's zoom.

# Query expansion. Tuned on every second query of INRIA Holidays, with book covers and stock photos as distractors.
EXPANSION_ROUNDS = 4
SEEDS_PER_ROUND = 3  # Matches whose features are added to the query.
MIN_SEED_INLIERS = 20  # With fewer, the transform is too imprecise to map features into the query's plane.
CONFIDENT_EVIDENCE = 9  # Needed to contribute features or an embedding. Different cars or tigers in one pose reach 8.
MAX_SEED_FEATURES = 1000  # Per round.
EXPANSION_VOTERS = 500  # Seed features that vote, and original features that join them for verification.

# Refinement by embeddings. Tuned with query expansion.
EMBEDDING_CANDIDATES = 12  # Nearest photos fetched, plus two for each match.
BASELINE_RANK = 5  # A photo's margin is its cosine minus the cosine at this rank.
BASELINE_COSINE = 0.85  # Used instead if there are too few photos.
MIN_COSINE = 0.77  # For a photo to become a candidate.
SAME_SCENE_COSINE = 0.86  # Lower cosines include different scenes of one kind, such as other sunsets.
LOW_COSINE_MIN_INLIERS = 22  # Required below SAME_SCENE_COSINE.
REJECTION_COSINE = 0.72  # Uncertain full-frame matches below this are removed.
COSINE_MARGINS, MIN_EVIDENCE_BY_MARGIN = (0, 0.06, 0.12), (2.9, 1.4, 1)  # Interpolated. Unrelated photos reach 1.4.
SAME_VIEW_OVERLAP = 0.3  # Fraction of the frame that the query must cover for the photo's embedding to replace its own.
