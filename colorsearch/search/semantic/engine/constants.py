"""The tuned constants of the semantic ranking. See docs/describing.md.

Scores are in units of the default model's text-to-image cosine: 0.02 is unrelated, and 0.13 is a clear match.
"""

# Score weights and subject tests. Checked on labelled Flickr photos and cars, and by eye on Corel-5k.
KEYWORD_WEIGHT = 0.04  # Score for having all the words. A tagged photo with a low cosine then equals a clear match.
COLOR_WEIGHT = 0.01  # Score per factor of e in the palette's strength.
# Weights of an image's vector and of its subject's vector. More loses colour; less loses the subject.
IMAGE_WEIGHT, SUBJECT_WEIGHT = 0.12, 0.8
COLOR_MARGIN = 0.01  # Cosine by which "red car" fits a red car better than "car" does, at least.
CERTAIN_COSINE, RIVAL_MARGIN = 0.11, 0.02  # Below the first, a photo fails if another subject leads by the second.
NEIGHBOR_COUNT, NEIGHBOR_PRIOR = 200, 50  # Photos in an image's centroid, and zero vectors that shrink it.
SIMILAR_RANK, SIMILAR_MARGIN = 10, 0.15  # A photo is similar within this cosine margin of the neighbour of this rank.

# Measured with the default model: 87% of the photos of a subject reach this cosine, and few other photos do.
PLAUSIBLE_COSINE = 0.09

# Near-duplicates. Resized, recompressed, brightened and slightly cropped copies all passed one of these two tests.
# Of different photos of one subject with cosines above 0.9, one pair in twenty did.
DUPLICATE_COSINE = 0.97  # Between two images.
NEAR_COSINE, MIN_LOOK_SIMILARITY = 0.88, 0.7  # The second is by global descriptors, from 0 to 1.

# Chosen empirically.
VAGUE_COSINES, VAGUE_PENALTIES = (0.87, 0.90), (0, 0.02)  # A text's cosine to "a photo": its rise in PLAUSIBLE_COSINE.
MAX_SIMILAR_COSINE = 0.8  # Caps the cosine from which SIMILAR_MARGIN is subtracted.
MATCH_TEMPERATURE = 0.02  # Score units, in the logistic function that gives `match`.
MIN_STRENGTH = 0.02  # Floor of a palette's strength (0 to 1), so that a missing colour cannot outweigh the subject.
FRAME_WEIGHT = 2  # Relative to a subject colour, which the model scores as well as the palette.
MIN_SUBJECT_SHARE = 0.02  # Fraction of the subject that must have each of its colours.
RANKING_DEPTHS = (2000, 10_000, 50_000)  # Candidate photos in successive rankings.
MIN_FULL_MATCH_COUNT = (
    200  # Full matches. With fewer, colours may have ruled out the best candidates, so the next depth is tried.
)
