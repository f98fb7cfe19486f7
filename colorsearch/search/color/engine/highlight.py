"""An overlay that shows which pixels of an image match a colour query."""

import numpy as np
from PIL import Image

from colorsearch.search.color.engine.plan import plan_query, unpack_weights
from colorsearch.search.color.engine.query import ColorQuery
from extraction.color.codebook import get_codebook

OVERLAY_OPACITY = 205  # 0-255, over pixels that do not match.
LUMA_WEIGHTS = (0.3, 0.59, 0.11)
DARK_LUMA = 80  # 0-255. Darker colours would not show against a black overlay, so they get a white one.


def render_highlight(image: Image.Image, query: ColorQuery) -> Image.Image:
    """Return an overlay for `image` that is transparent where it has the requested colours of `query`."""
    matched = np.minimum(unpack_weights(plan_query(query))[: len(query.c), :, 1].sum(0), 1)
    pixels = np.asarray(image.convert("RGBA"))
    opacity = OVERLAY_OPACITY * (1 - matched[get_codebook().encode_colors(pixels[..., :3])] * (pixels[..., 3] > 0))
    is_dark = query.c and max(np.dot(term.color.rgb, LUMA_WEIGHTS) for term in query.terms) < DARK_LUMA
    overlay = Image.new("LA", image.size, 255 if is_dark else 0)
    overlay.putalpha(Image.fromarray(opacity.astype(np.uint8)))
    return overlay
