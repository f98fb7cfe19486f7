"""The HEIC reader, which uses pillow-heif."""

from extraction.decoding import spaces
from extraction.decoding.readers.common import PillowReader
from extraction.decoding.spaces import ColorSpace


class HeifReader(PillowReader):
    def read_declared_space(self) -> ColorSpace | None:
        codes = self.image.info.get("nclx_profile") or {}
        nclx_space = spaces.space_from_code_points(
            codes.get("color_primaries", 1), codes.get("transfer_characteristics", 1)
        )
        return nclx_space if codes else super().read_declared_space()
