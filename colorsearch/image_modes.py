"""The searches that start from an image. Each gets an endpoint, a `--mode` and, if it declares one, a tab."""

from colorsearch.products.service import MODE as PRODUCT_MODE
from colorsearch.search.color.service import PALETTE_MODE
from colorsearch.search.look.service import MODE as LOOK_MODE
from colorsearch.search.match.service import MODE as MATCH_MODE

# A server warms them up in this order.
IMAGE_MODES = {mode.name: mode for mode in (PALETTE_MODE, LOOK_MODE, MATCH_MODE, PRODUCT_MODE)}
