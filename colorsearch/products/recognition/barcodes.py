"""Adjustment of a recognition result by the photo's barcodes, which identify a product or contradict a candidate."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from colorsearch.products.recognition.config import BARCODE_MISMATCH_FACTOR, MAX_BARCODE_OFFSET
from colorsearch.products.recognition.recognition import ProductCandidate, RecognitionResult
from extraction.subject.barcodes import Barcode, is_gtin, normalize_code
from extraction.subject.focus import CENTER


class BarcodeIndex:
    """The catalogue's barcodes, built from a mapping of product ID to code."""

    def __init__(self, codes: Mapping[int, str]) -> None:
        self._gtins = {product: normalize_code(code) for product, code in codes.items() if is_gtin(code)}
        self._products = defaultdict(list)
        for product, code in codes.items():
            self._products[normalize_code(code)].append(product)

    def __bool__(self) -> bool:
        return bool(self._products)

    def apply_barcodes(self, result: RecognitionResult, barcodes: Sequence[Barcode]) -> RecognitionResult:
        """Return `result` adjusted by the first of `barcodes` (nearest the centre) that is a GTIN or a known code."""
        barcode = next((code for code in barcodes if code.is_gtin or code.key in self._products), None)
        if not barcode:
            return result
        if products := self._products.get(barcode.key):
            return _resolve_by_barcode(result, products)
        if abs(barcode.center - CENTER) > MAX_BARCODE_OFFSET:
            return result
        candidates = [
            replace(candidate, confidence=candidate.confidence * BARCODE_MISMATCH_FACTOR)
            if candidate.product in self._gtins
            else candidate
            for candidate in result.candidates
        ]
        return replace(result, candidates=sorted(candidates, key=lambda candidate: -candidate.confidence))


def _resolve_by_barcode(result: RecognitionResult, products: list[int]) -> RecognitionResult:
    """Move the confidence to `products`, which have the barcode. Several are ordered by their visual confidence."""
    by_product = {candidate.product: candidate for candidate in result.candidates}
    matched = [by_product.get(product, ProductCandidate(product, 0, [])) for product in products]
    remainder = 1 - sum(candidate.confidence for candidate in matched)
    bonus = remainder if len(matched) == 1 else remainder / (len(matched) + 1)
    matched = [replace(candidate, confidence=candidate.confidence + bonus) for candidate in matched]
    matched.sort(key=lambda candidate: -candidate.confidence)
    others = [replace(candidate, confidence=0) for candidate in result.candidates if candidate.product not in products]
    return replace(result, candidates=matched + others, by_barcode=True)
