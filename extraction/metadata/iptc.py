"""Reading of IPTC's legacy binary records (IIM)."""

import re
import struct

from extraction.metadata.encoding import decode_field
from extraction.metadata.fields import Metadata, build_metadata

DATASET = re.compile(rb"\x1c([\x01\x02].[\x00-\x7f].)", re.DOTALL)  # Its record, its number and its length.
DATASETS = {  # In order of precedence.
    "title": (5, 105),
    "description": (120,),
    "tags": (25,),
    "rights": (116,),
    "instructions": (40,),
    "place": (90, 95, 101),
}
BYLINE, CREDIT, DATE, TIME = 80, 110, 55, 60
TEXT_DATASETS = {BYLINE, CREDIT, DATE, TIME}.union(*DATASETS.values())


def read_iptc(block: bytes) -> Metadata:
    datasets: dict[int, list[bytes]] = {}
    end = 0
    while match := DATASET.search(block, end):
        record, number, length = struct.unpack(">BBH", match[1])
        end = match.end() + length
        if record == 2 and number in TEXT_DATASETS:
            datasets.setdefault(number, []).append(block[match.end() : end])

    def get_values(*numbers: int) -> list[str]:
        return [decode_field(value).text for number in numbers for value in datasets.get(number, ())]

    texts = {field: get_values(*numbers) for field, numbers in DATASETS.items()}
    texts |= {"credit": get_values(BYLINE) or get_values(CREDIT), "taken_at": [" ".join(get_values(DATE, TIME))]}
    return build_metadata(texts)
