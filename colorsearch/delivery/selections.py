"""Ordered photo selections with notes, built from a lightbox or from a list of IDs."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from PIL import Image, ImageColor
from pydantic import Field

from colorsearch.core.errors import QueryError
from colorsearch.delivery.access import PhotoAccess
from colorsearch.delivery.models import MAX_PHOTOS, Lightbox
from extraction.color.display_palette import build_display_palette
from extraction.color.palette import extract_palette

IdList = Annotated[str, Field(max_length=4000, pattern=r"^([0-9]{1,9}(,[0-9]{1,9})*)?$")]
ROW_PIXELS = 256  # Per photo, so that a share of 0.5% still gets one pixel.


@dataclass(frozen=True)
class PhotoSelection:
    name: str
    notes: dict[int, str]  # By photo ID, in order. Contains only visible photos.
    note: str = ""

    @property
    def ids(self) -> list[int]:
        return list(self.notes)


def from_lightbox(access: PhotoAccess, lightbox: Lightbox) -> PhotoSelection:
    notes = dict(lightbox.items.values_list("photo", "note"))
    return PhotoSelection(lightbox.name, {id: notes[id] for id in access.filter_ids(list(notes))}, lightbox.note)


def from_ids(access: PhotoAccess, ids: str, name: str = "") -> PhotoSelection:
    """Return the selection of visible photos among the comma-separated `ids`."""
    photo_ids = list(dict.fromkeys(int(id) for id in ids.split(",") if id))
    if len(photo_ids) > MAX_PHOTOS:
        raise QueryError("ids", f"A lightbox or a zip holds up to {MAX_PHOTOS} photos.")
    return PhotoSelection(name, dict.fromkeys(access.filter_ids(photo_ids), ""))


def combine_palettes(palettes: list[list[dict]]) -> list[dict]:
    """Combine `palettes` by extracting the palette of an image that has one row of swatches for each."""
    rows = []
    for palette in filter(None, palettes):
        ends = np.cumsum([swatch["share"] for swatch in palette])
        colors = np.array([ImageColor.getrgb(swatch["hex"]) for swatch in palette], np.uint8)
        rows.append(colors[ends.searchsorted((np.arange(ROW_PIXELS) + 0.5) / ROW_PIXELS * ends[-1])])
    if not rows:
        return []
    image = Image.fromarray(np.stack(rows)).resize((ROW_PIXELS, ROW_PIXELS), Image.Resampling.NEAREST)
    return build_display_palette(extract_palette(image))
