"""Measure the decoder's peak memory on the largest query image of each format.

python -m benchmarks.decoding.memory DIRECTORY

The first run generates the images in DIRECTORY. Each is decoded in a separate process.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pillow_heif
import tifffile
from PIL import Image
from psd_tools import PSDImage

MEASURE_SCRIPT = """
import sys
from pathlib import Path
from extraction.decoding import QUERY_MEMORY_BYTES, UnreadableImageError, decode_image

def get_peak_bytes():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM")) * 1024

before, crop = get_peak_bytes(), (0.5, 0.5, 0.52, 0.52) if "crop" in sys.argv[1] else None
try:
    outcome = "read" if decode_image(Path(sys.argv[1]), 1024, crop=crop, max_memory=QUERY_MEMORY_BYTES) else ""
except UnreadableImageError:
    outcome = "refused"
print(f"{outcome} | {(get_peak_bytes() - before) / 1e6:.0f} MB")
"""


def make_solid_image(mode: str, megapixels: float, width: int = 0) -> Image.Image:
    width = width or round((megapixels * 1e6) ** 0.5)
    return Image.new(mode, (width, round(megapixels * 1e6 / width)), 0x40506070 if mode == "RGBA" else 1)


def write_16_bit_tiff(path: Path, megapixels: float, **options: object) -> None:
    tifffile.imwrite(path, np.ones((round(megapixels * 125), 8000, 3), np.uint16), photometric="rgb", **options)


IMAGE_WRITERS: dict[str, Callable[[Path], object]] = {
    "200 MP.jpg": lambda path: make_solid_image("RGB", 200).save(path),
    "200 MP, small crop.jpg": lambda path: make_solid_image("RGB", 200).save(path),
    "100 MP progressive.jpg": lambda path: make_solid_image("RGB", 100).save(path, progressive=True),
    "110 MP.png": lambda path: make_solid_image("RGB", 110).save(path, compress_level=1),
    "38 MP with alpha.png": lambda path: make_solid_image("RGBA", 38).save(path, compress_level=1),
    "35 MP palette with alpha.png": lambda path: make_solid_image("P", 35).save(path, transparency=0),
    "57 MP 16-bit grey.png": lambda path: make_solid_image("I;16", 57).save(path, compress_level=1),
    "27 MP.webp": lambda path: make_solid_image("RGB", 27).save(path, lossless=True, method=0),
    "18 MP with alpha.webp": lambda path: make_solid_image("RGBA", 18).save(path, lossless=True, method=0),
    "27 MP.avif": lambda path: make_solid_image("RGB", 27).save(path, speed=10, subsampling="4:4:4"),
    "49 MP.heic": lambda path: make_solid_image("RGB", 49).save(path, enc_params={"preset": "ultrafast"}),
    "45 MP 16-bit.tif": lambda path: write_16_bit_tiff(path, 45, compression="zlib"),
    "19 MP 16-bit in one strip.tif": lambda path: write_16_bit_tiff(path, 19, compression="zlib", rowsperstrip=10**6),
    "12 MP.psd": lambda path: PSDImage.frompil(make_solid_image("RGB", 12)).save(path),
    "207 MP.webp": lambda path: make_solid_image("RGB", 207).save(path, lossless=True, method=0),
    "207 MP palette with alpha.png": lambda path: make_solid_image("P", 207).save(path, transparency=0, bits=1),
    "200 MP in one column.png": lambda path: make_solid_image("1", 200, width=1).save(path, compress_level=1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    directory = parser.parse_args().folder
    directory.mkdir(parents=True, exist_ok=True)
    pillow_heif.register_heif_opener()
    print("| Picture | Outcome | Peak memory |\n|---|---|---|")
    for name, write_image in IMAGE_WRITERS.items():
        if not (directory / name).exists():
            write_image(directory / name)
        process = subprocess.run(
            [sys.executable, "-c", MEASURE_SCRIPT, directory / name], capture_output=True, text=True
        )
        print(f"| {name} | {process.stdout.strip() or process.stderr} |", flush=True)


if __name__ == "__main__":
    main()
