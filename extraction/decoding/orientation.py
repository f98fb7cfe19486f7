"""EXIF orientations, and the transforms that make an image upright."""

from dataclasses import dataclass

from PIL import ExifTags, Image

Box = tuple[float, float, float, float]  # Left, top, right, bottom.


@dataclass(frozen=True)
class OrientationTransform:
    """A transposition that makes an image upright. It equals an optional swap of the axes, then mirroring."""

    method: Image.Transpose
    swaps_axes: bool
    mirrors_x: bool
    mirrors_y: bool

    def unmap_box(self, box: Box) -> Box:
        """Map `box`, in fractions of the transformed image, back to fractions of the original image."""
        left, top, right, bottom = box
        if self.mirrors_x:
            left, right = 1 - right, 1 - left
        if self.mirrors_y:
            top, bottom = 1 - bottom, 1 - top
        return (top, left, bottom, right) if self.swaps_axes else (left, top, right, bottom)


ORIENTATION_TRANSFORMS = {  # By EXIF orientation.
    2: OrientationTransform(Image.Transpose.FLIP_LEFT_RIGHT, swaps_axes=False, mirrors_x=True, mirrors_y=False),
    3: OrientationTransform(Image.Transpose.ROTATE_180, swaps_axes=False, mirrors_x=True, mirrors_y=True),
    4: OrientationTransform(Image.Transpose.FLIP_TOP_BOTTOM, swaps_axes=False, mirrors_x=False, mirrors_y=True),
    5: OrientationTransform(Image.Transpose.TRANSPOSE, swaps_axes=True, mirrors_x=False, mirrors_y=False),
    6: OrientationTransform(Image.Transpose.ROTATE_270, swaps_axes=True, mirrors_x=True, mirrors_y=False),
    7: OrientationTransform(Image.Transpose.TRANSVERSE, swaps_axes=True, mirrors_x=True, mirrors_y=True),
    8: OrientationTransform(Image.Transpose.ROTATE_90, swaps_axes=True, mirrors_x=False, mirrors_y=True),
}
ORIENTATION_BY_ROTATION = {0: 1, 90: 6, 180: 3, 270: 8}


def read_exif_orientation(exif_bytes: bytes) -> int:
    """Return the orientation in `exif_bytes`, or 1 if absent or damaged. XMP's is often stale; browsers ignore it."""
    try:
        exif = Image.Exif()
        exif.load(exif_bytes)
        return int(exif.get(ExifTags.Base.Orientation, 1))
    except Exception:  # Damaged EXIF must not prevent decoding.
        return 1
