"""The codebook that quantises a descriptor to an 80-bit code and decodes it approximately.

A descriptor is first projected by PCA to a unit *vector*. Its code is a 16-bit visual *word*, the nearest of
256 x 256 sums of a coarse and a fine k-means centre, and 64 hash *bits*, the signs of the residual after a balanced
rotation. He et al. 2012 hash the descriptor itself and reuse its bits as table keys; `benchmarks/match/table_keys.py`
compares the two.
"""

import io
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import IO

import mmh3
import numpy as np
from numba import njit

CENTER_COUNT = 256
HASH_BITS = 64
DIMENSIONS = 40
BRANCH_COUNT = 4  # Minimum number of coarse centres searched for the nearest words. Chosen empirically.
MAX_FLIPS = 6  # Bits that encoding may flip to reduce the decoding error. Chosen empirically.


@dataclass(frozen=True, eq=False)
class FeatureCodebook:
    """The learned float32 arrays that quantise descriptors of D values."""

    mean: np.ndarray  # (D,)
    projection: np.ndarray  # (D, DIMENSIONS)
    mirror: np.ndarray  # (DIMENSIONS,): the signs by which mirroring an image multiplies its vectors.
    coarse: np.ndarray  # (CENTER_COUNT, DIMENSIONS)
    fine: np.ndarray  # (CENTER_COUNT, DIMENSIONS)
    rotation: np.ndarray  # (HASH_BITS, DIMENSIONS): decoding adds a set bit's row and subtracts a clear bit's.

    @classmethod
    def from_file(cls, file: Path | IO[bytes]) -> FeatureCodebook:
        with np.load(file) as arrays:
            return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def to_bytes(self) -> bytes:
        """Serialise to the .npz format that `from_file` reads."""
        content = io.BytesIO()
        np.savez(content, **{field.name: getattr(self, field.name) for field in fields(self)})
        return content.getvalue()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the arrays as 16 hex digits. Codes are comparable only if their codebooks' fingerprints match."""
        content = b"".join(getattr(self, field.name).astype("<f4").tobytes() for field in fields(self))
        return mmh3.mmh3_x64_128_digest(content)[:8].hex()

    def project_descriptors(self, descriptors: np.ndarray) -> np.ndarray:
        """Project `descriptors` (N, D) to unit vectors (N, DIMENSIONS)."""
        return normalize_rows((descriptors - self.mean) @ self.projection)

    def encode_vectors(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the word (uint16) and hash bits (uint64) of each row of `vectors`."""
        words = self.find_nearest_words(vectors, 1)[0][:, 0]
        residuals = vectors - self.coarse[words >> 8] - self.fine[words & 255]
        rotated = residuals @ self.rotation.T
        signs = np.where(rotated > 0, np.float32(1), np.float32(-1))
        _flip_bits(signs, rotated - signs @ self._gram, self._gram)
        return words, np.packbits(signs > 0, axis=1, bitorder="little").view("<u8")[:, 0]

    def decode_vectors(self, words: np.ndarray, bits: np.ndarray) -> np.ndarray:
        """Reconstruct unit vectors (N, DIMENSIONS) from N `words` and their hash `bits`."""
        return _decode_vectors(self._byte_tables, np.array(words, np.uint16), np.array(bits, np.uint64))

    def compute_distances(
        self, vectors: np.ndarray, vector_rows: np.ndarray, words: np.ndarray, bits: np.ndarray
    ) -> np.ndarray:
        """Return the squared distance from `vectors[vector_rows[n]]` to the decoded code (`words[n]`, `bits[n]`)."""
        return _compute_distances(self._byte_tables, vectors, vector_rows, words, bits)

    def find_nearest_words(self, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the `count` nearest words of each vector, (N, count) and nearest first, and squared distances."""
        return _find_nearest_words(vectors @ self.coarse.T, vectors @ self.fine.T, *self._squared_norms, count)

    def compute_probe_bits(self, vectors: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Return the hash bits (N, P), before bit flipping, of each vector's residual from each of its P `words`."""
        return _compute_probe_bits(vectors @ self.rotation.T, *self._rotated_centers, words)

    @cached_property
    def _gram(self) -> np.ndarray:
        return self.rotation @ self.rotation.T

    @cached_property
    def _rotated_centers(self) -> tuple[np.ndarray, np.ndarray]:
        return self.coarse @ self.rotation.T, self.fine @ self.rotation.T

    @cached_property
    def _squared_norms(self) -> tuple[np.ndarray, np.ndarray]:
        """The squared norms of the coarse centres (256,) and of all words (256, 256)."""
        coarse, fine = np.square(self.coarse).sum(axis=1), np.square(self.fine).sum(axis=1)
        return coarse, coarse[:, None] + fine + 2 * self.coarse @ self.fine.T

    @cached_property
    def _byte_tables(self) -> np.ndarray:
        """Decoding tables (10, 256, DIMENSIONS): the vector added by each value of each of a code's ten bytes."""
        signs = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little") * np.float32(2) - 1
        return np.array([*(signs @ self.rotation.reshape(8, 8, DIMENSIONS)), self.fine, self.coarse])


@cache
def load_default_codebook(method: str) -> FeatureCodebook:
    """Load the packaged codebook for the feature `method`, "surf" or "rootsift"."""
    return FeatureCodebook.from_file(get_default_codebook_path(method))


def get_default_codebook_path(method: str) -> Path:
    return Path(__file__).with_name("codebooks") / f"{method}.npz"


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return (vectors / np.maximum(norms, 1e-9)).astype(np.float32, copy=False)


@njit(cache=True, nogil=True, fastmath=True)
def _find_nearest_words(
    coarse_dots: np.ndarray, fine_dots: np.ndarray, coarse_norms: np.ndarray, word_norms: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` nearest words and their squared distances, given dot products and squared norms of centres."""
    words = np.empty((len(coarse_dots), count), np.uint16)
    distances = np.empty((len(coarse_dots), count), np.float32)
    branches = BRANCH_COUNT + count // 4
    coarse, fine = np.empty(CENTER_COUNT, np.int32), np.empty((branches, CENTER_COUNT), np.int32)
    parents, heads = np.empty(branches, np.int32), np.empty(branches, np.int32)
    for n in range(len(words)):
        _pack_distances(coarse_norms, coarse_dots[n], np.float32(0), coarse)
        for branch in range(branches):
            parent = parents[branch] = _pop_min(coarse) & 255
            _pack_distances(word_norms[parent], fine_dots[n], coarse_dots[n, parent], fine[branch])
            heads[branch] = _pop_min(fine[branch])
        for rank in range(count):
            best = heads.argmin()
            words[n, rank] = parents[best] << 8 | heads[best] & 255
            distances[n, rank] = (heads[best] >> 8) / 65536
            heads[best] = _pop_min(fine[best])
    return words, distances


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _pack_distances(norms: np.ndarray, dots: np.ndarray, shared_dot: np.float32, out: np.ndarray) -> None:
    """Fill `out` with fixed-point squared distance << 8 | centre index, so one vectorised minimum finds both."""
    for n in range(CENTER_COUNT):
        distance = np.float32(1) + norms[n] - np.float32(2) * (dots[n] + shared_dot)
        out[n] = np.int32(distance * np.float32(65536)) << 8 | n


@njit(cache=True, nogil=True, inline="always")
def _pop_min(packed: np.ndarray) -> np.int32:
    """Return the minimum of `packed` and overwrite it with the largest int32."""
    minimum = sentinel = np.int32(2**31 - 1)
    for n in range(CENTER_COUNT):
        minimum = min(minimum, packed[n])
    packed[minimum & 255] = sentinel
    return minimum


@njit(cache=True, nogil=True, fastmath=True)
def _flip_bits(signs: np.ndarray, errors: np.ndarray, gram: np.ndarray) -> None:
    """Greedily flip `signs` to lower the decoding error: with more bits than dimensions, signs are not optimal."""
    norms = np.diag(gram).copy()
    for n in range(len(signs)):
        for _ in range(MAX_FLIPS):
            best, change = 0, np.float32(0)
            for bit in range(HASH_BITS):
                if signs[n, bit] * errors[n, bit] + norms[bit] < change:
                    best, change = bit, signs[n, bit] * errors[n, bit] + norms[bit]
            if change == 0:
                break
            step = np.float32(2) * signs[n, best]
            signs[n, best] *= -1
            for bit in range(HASH_BITS):
                errors[n, bit] += step * gram[best, bit]


@njit(cache=True, nogil=True, fastmath=True)
def _compute_probe_bits(rotated: np.ndarray, coarse: np.ndarray, fine: np.ndarray, words: np.ndarray) -> np.ndarray:
    bits = np.empty(words.shape, np.uint64)
    flags = np.empty(HASH_BITS, np.uint8)
    flag_groups = flags.view(np.uint64)
    for n in range(len(words)):
        for probe in range(words.shape[1]):
            high, low = words[n, probe] >> 8, words[n, probe] & 255
            for bit in range(HASH_BITS):
                flags[bit] = rotated[n, bit] > coarse[high, bit] + fine[low, bit]
            packed = np.uint64(0)
            for byte in range(8):  # The multiplication packs eight flags into the top byte.
                packed |= flag_groups[byte] * np.uint64(0x0102040810204080) >> np.uint64(56) << np.uint64(8 * byte)
            bits[n, probe] = packed
    return bits


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _decode_vector(tables: np.ndarray, word: int, bits: int, out: np.ndarray) -> None:
    """Write the unnormalised vector of the code (`word`, `bits`) to `out`."""
    for d in range(DIMENSIONS):
        total = tables[8, np.uint8(word), d] + tables[9, np.uint8(word >> 8), d]
        for byte in range(8):
            total += tables[byte, np.uint8(bits >> np.uint64(8 * byte)), d]
        out[d] = total


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _decode_vectors(tables: np.ndarray, words: np.ndarray, bits: np.ndarray) -> np.ndarray:
    vectors = np.empty((len(words), DIMENSIONS), np.float32)
    for n in range(len(words)):
        _decode_vector(tables, words[n], bits[n], vectors[n])
        squared_norm = np.float32(1e-12)
        for d in range(DIMENSIONS):
            squared_norm += vectors[n, d] * vectors[n, d]
        for d in range(DIMENSIONS):
            vectors[n, d] /= np.sqrt(squared_norm)
    return vectors


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _compute_distances(
    tables: np.ndarray, vectors: np.ndarray, vector_rows: np.ndarray, words: np.ndarray, bits: np.ndarray
) -> np.ndarray:
    distances, decoded = np.empty(len(words), np.float32), np.empty(DIMENSIONS, np.float32)
    for n in range(len(words)):
        _decode_vector(tables, words[n], bits[n], decoded)
        vector, dot, squared_norm = vectors[vector_rows[n]], np.float32(0), np.float32(1e-12)
        for d in range(DIMENSIONS):
            dot += decoded[d] * vector[d]
            squared_norm += decoded[d] * decoded[d]
        distances[n] = 2 - 2 * dot / np.sqrt(squared_norm)
    return distances
