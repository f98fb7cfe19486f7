"""The indexing steps of the searches. Those of one stage run in this order."""

from colorsearch.search import memorability
from colorsearch.search.color import step as color
from colorsearch.search.look import step as look
from colorsearch.search.match import step as match
from colorsearch.search.semantic import step as semantic

STEPS = [color.STEP, look.STEP, match.STEP, memorability.STEP, semantic.STEP, memorability.SEMANTIC_STEP]
