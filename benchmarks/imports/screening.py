"""Measure screening: detection of changed copies, false matches of distinct photos, and the time among many hidden.

python -m benchmarks.imports.screening DATA [--half 0|1] [--hidden 50000]

The thresholds were tuned on half 0 of the photos and seeds. The default, half 1, is the one to report.
"""

import argparse
import colorsys
import io
import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import batched, combinations, groupby
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from colorsearch import bootstrap
from extraction.decoding import decode_image
from extraction.identity.fingerprint import Fingerprint, compute_fingerprint
from extraction.identity.index import FingerprintIndex, compile_kernels
from extraction.identity.verification import compare_images, is_retouch

CHANGED_COUNT, GROUP_COUNT, GROUP_SIZE, PACK_SHOT_COUNT = 150, 25, 6, 2000


def crop_image(image: Image.Image, *box: float) -> Image.Image:
    left, top, right, bottom = np.multiply(box, image.size * 2)
    return image.crop((left, top, right, bottom))


def sign_image(image: Image.Image) -> Image.Image:
    copy = image.copy()
    ImageDraw.Draw(copy).text((image.width * 0.6, image.height * 0.88), "(c) Ann Lee", font_size=image.height / 14)
    return copy


def watermark_image(image: Image.Image) -> Image.Image:
    copy = image.copy()
    ImageDraw.Draw(copy).text((image.width / 2, image.height / 2), "PROOF", anchor="mm", font_size=image.height / 6)
    return Image.blend(image, copy, 0.5)


def redact_image(image: Image.Image, blur: bool) -> Image.Image:
    """Return `image` with 4% of its area blurred or painted over."""
    copy, box = image.copy(), np.multiply((0.4, 0.5, 0.65, 0.66), image.size * 2).astype(int).tolist()
    copy.paste(image.crop(box).filter(ImageFilter.GaussianBlur(image.width / 30)) if blur else "grey", box)
    return copy


CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "A third of the size": lambda image: image.resize((image.width // 3, image.height // 3), Image.Resampling.LANCZOS),
    "Turned and mirrored": lambda image: image.transpose(Image.Transpose.TRANSPOSE),
    "Black and white": ImageOps.grayscale,
    "30% brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "40% more saturation": lambda image: ImageEnhance.Color(image).enhance(1.4),
    "Signed": sign_image,
    "Watermarked": watermark_image,
    "A part painted over": lambda image: redact_image(image, blur=False),
    "A part blurred": lambda image: redact_image(image, blur=True),
    "Trimmed by 1% a side": lambda image: crop_image(image, 0.01, 0.01, 0.99, 0.99),
    "Cropped to 80% by 70%": lambda image: crop_image(image, 0.13, 0.07, 0.93, 0.77),
    "Cropped to 55% by 60%": lambda image: crop_image(image, 0.4, 0.22, 0.95, 0.82),
    "Cropped to 40% by 40%": lambda image: crop_image(image, 0.3, 0.3, 0.7, 0.7),
    "In a white frame": lambda image: ImageOps.expand(image, image.width // 10, "white"),
}
PACK_SHOT_CHANGES = ("A third of the size", "Black and white", "30% brighter", "Cropped to 80% by 70%")


def export_image(image: Image.Image, quality: int = 60) -> Fingerprint:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=quality)
    return compute_fingerprint(decode_image(content, 448).image)


class HiddenSet:
    def __init__(self, fingerprints: Sequence[Fingerprint]) -> None:
        self.fingerprints, self.index = fingerprints, FingerprintIndex()
        for ids in batched(range(len(fingerprints)), 2000):  # As the worker does.
            self.index.add(ids, fingerprints[ids[0] : ids[-1] + 1])

    def has_match(self, query: Fingerprint) -> bool:
        candidates = self.index.search(query)
        return any(compare_images(query, self.fingerprints[id], alignment).is_match for id, alignment in candidates)


@cache
def draw_backdrop() -> Image.Image:
    image = Image.new("RGB", (448, 448), "white")
    ImageDraw.Draw(image).ellipse((110, 365, 340, 400), (200, 200, 200))
    return image.filter(ImageFilter.GaussianBlur(8))


def draw_pack_shot(label: Image.Image) -> Image.Image:
    """Return a pack shot of one fixed layout, in which only `label` varies."""
    return draw_product([(120, 110), (328, 110), (318, 380), (130, 380)], [160] * 3, label.resize((120, 150)))


def draw_product(
    outline: Sequence[tuple[float, float]], color: Sequence[float], label: Image.Image | None
) -> Image.Image:
    """Return a shaded product with a shadow on white."""
    mask, image = Image.new("L", (448, 448)), draw_backdrop().copy()
    ImageDraw.Draw(mask).polygon(outline, 255)
    shading = 0.7 + 0.3 * np.sin(np.linspace(0, np.pi, 448))[None, :, None]
    image.paste(Image.fromarray((shading * color).astype(np.uint8).repeat(448, axis=0)), mask=mask)
    if label:
        image.paste(label, (224 - label.width // 2, 170), label if label.mode == "RGBA" else None)
    return image


def generate_groups(kind: str, photos: Sequence[Image.Image], seed: int, count: int) -> Iterator[list[Image.Image]]:
    """Yield `count` groups of distinct images that look alike."""
    random = np.random.default_rng(seed)
    shirt = [(150, 70), (298, 70), (390, 150), (345, 195), (315, 165), (315, 385), (133, 385), (133, 165), (103, 195)]
    shirt.append((58, 150))

    def choose_photo() -> Image.Image:
        return photos[random.integers(len(photos))]

    def draw_text() -> Image.Image:
        label, text = Image.new("RGBA", (130, 60)), "".join(random.choice(list("ABCDEFGHKLMNOPRSTUVWXYZ"), 5))
        ImageDraw.Draw(label).text((65, 30), text, "black", anchor="mm", font_size=34)
        return label

    for _ in range(count):
        left, top, hue, grey = *random.integers(90, 150, 2).tolist(), random.random(), [random.uniform(110, 200)] * 3
        box = [(left, top), (448 - left, top), (438 - left, 380), (left + 10, 380)]
        if kind == "Colourways":
            saturation, value = random.uniform(0.4, 0.9), random.uniform(120, 240)
            colors = [colorsys.hsv_to_rgb((hue + index / 10) % 1, saturation, value) for index in range(GROUP_SIZE - 1)]
            yield [draw_product(box, color, None) for color in (*colors, (30, 30, 30))]
        elif kind == "Pack shots":
            yield [draw_product(box, grey, choose_photo().resize((120, 150))) for _ in range(GROUP_SIZE)]
        elif kind == "Prints":
            labels = [draw_text() if index % 2 else choose_photo().resize((70, 70)) for index in range(GROUP_SIZE)]
            yield [draw_product(shirt, grey, label) for label in labels[:: random.choice([1, -1])]]
        else:  # A subject moves by 3% of the width a frame. Half of the bursts are handheld.
            scene, subject, shake = (
                choose_photo().resize((480, 360)),
                choose_photo().resize((60, 110)),
                random.integers(2),
            )
            mask, frames = Image.new("L", subject.size), []
            ImageDraw.Draw(mask).ellipse((0, 0, *subject.size), 255)
            for index in range(GROUP_SIZE):
                frame, (x, y) = scene.copy(), (16 + shake * random.integers(-8, 9, 2)).tolist()
                frame.paste(subject, (left + 14 * index, top), mask)
                frames.append(frame.crop((x, y, x + 448, y + 328)))
            yield frames


def generate_padding(photos: Sequence[Image.Image], count: int) -> Iterator[Fingerprint]:
    """Yield fingerprints of blends of two randomly cropped photos."""
    random, thumbnails = np.random.default_rng(0), [photo.resize((48, 48)) for photo in photos]
    for _ in range(count):
        pair = [
            thumbnails[index].resize((32, 32), box=(*random.uniform(0, 14, 2), *random.uniform(34, 48, 2)))
            for index in random.integers(len(photos), size=2)
        ]
        yield compute_fingerprint(Image.blend(pair[0], ImageOps.mirror(pair[1]), 0.35))


def measure_screening(hidden: HiddenSet, queries: Sequence[Fingerprint]) -> str:
    start = time.thread_time()
    match_count = sum(map(hidden.has_match, queries))
    return (
        f"{match_count} of {len(queries)} held back, {(time.thread_time() - start) / len(queries) * 1000:.1f} ms each"
    )


def report_changes(images: Sequence[Image.Image], originals: list[Fingerprint], many: HiddenSet) -> None:
    """Print the detection rates. To save time, the middle two columns use a fifth and a third of `images`."""
    few, purged = HiddenSet(originals), HiddenSet([original._replace(miniature=b"") for original in originals])
    print(f"| Change | Among {len(originals)} hidden | Purged | Among {len(many.index):,} | As a retouch |")
    for name, change in CHANGES.items():
        copies = [export_image(change(image)) for image in images]
        columns = map(few.has_match, copies), map(purged.has_match, copies[::5]), map(many.has_match, copies[1::3])
        rates = (np.mean(list(column)) for column in (*columns, map(is_retouch, copies, originals, strict=True)))
        print(f"| {name} |", *(f"{rate:.0%} |" for rate in rates), flush=True)


def report_look_alikes(photos: Sequence[Image.Image], seed: int) -> None:
    for kind in ("Pack shots", "Colourways", "Prints", "Burst frames"):
        counts = np.zeros(3, int)
        for group in generate_groups(kind, photos, seed, GROUP_COUNT):
            first, *others = (export_image(image, 90) for image in group)
            hidden, purged = HiddenSet([first]), HiddenSet([first._replace(miniature=b"")])
            copies = [export_image(CHANGES[name](group[0])) for name in PACK_SHOT_CHANGES]
            counts += [
                sum(map(index.has_match, queries))
                for index, queries in ((hidden, others), (purged, others), (hidden, copies))
            ]
        print(
            f"{kind}: {counts[0]} of {GROUP_COUNT * (GROUP_SIZE - 1)} held back ({counts[1]} beside a purged one);",
            f"copies found: {counts[2]} of {GROUP_COUNT * len(PACK_SHOT_CHANGES)}",
        )


def measure_transactions(hidden: Sequence[Fingerprint], images: Sequence[Image.Image], directory: Path) -> str:
    """Import `images` through `directory` into the library beside `hidden` photos, and time its write transactions."""
    from django.db import connection

    from colorsearch.imports import lifecycle, tasks
    from colorsearch.library import identity
    from colorsearch.library.models import Photo
    from colorsearch.server import worker

    def time_transaction(execute: Callable, sql: str, *arguments: object) -> object:
        if sql.startswith("BEGIN"):
            starts.append(time.perf_counter())
        elif starts and connection.in_atomic_block:
            start = starts.pop()
            connection.on_commit(lambda: durations.append(time.perf_counter() - start))
        return execute(sql, *arguments)

    photos = Photo.objects.bulk_create(Photo(published=False, width=448, height=448) for _ in hidden)
    identity.save_fingerprints({photo.id: value for photo, value in zip(photos, hidden, strict=True)})
    for index, image in enumerate(images):
        image.save(directory / f"{index}.jpg")
    starts: list[float] = []
    durations: list[float] = []
    with connection.execute_wrapper(time_transaction):
        lifecycle.import_paths([directory])
        while worker.process_urgent_batch() or tasks.process_parts():
            pass
    held_count = Photo.objects.filter(hold=Photo.Hold.HIDDEN).count()
    return f"{held_count} of {len(images)} held back; the longest write transaction: {max(durations):.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), default=1)
    parser.add_argument("--hidden", type=int, default=50_000)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    compile_kernels()
    scene_paths = [
        path for path in sorted(options.data.glob("holidays/*.jpg")) if int(path.name[:4]) % 2 == options.half
    ]
    photos = [decode_image(path, 448).image for path in scene_paths]
    scenes = list(map(compute_fingerprint, photos))
    print(
        f"Stored bytes of a fingerprint: {np.mean([8 + len(scene.cells + scene.miniature) for scene in scenes]):,.0f}"
    )
    stock = [Image.open(path).convert("RGB") for path in sorted(options.data.glob("stock/*.jp*g"))]
    sample = np.random.default_rng(0).permutation(len(photos))[:CHANGED_COUNT]
    originals = [scenes[index] for index in sample]
    padding = [*map(compute_fingerprint, stock), *generate_padding(stock, options.hidden - len(stock) - len(sample))]
    tracemalloc.start()
    start, many = time.thread_time(), HiddenSet([*padding, *originals])
    size, peak = np.array(tracemalloc.get_traced_memory()) / 1e6
    tracemalloc.stop()
    print(f"Indexing {len(many.index):,}: {time.thread_time() - start:.0f} s, {size:.0f} MB, at most {peak:.0f} MB")
    report_changes([photos[index] for index in sample], originals, many)
    many.index.remove(range(len(padding), len(many.index)))
    print(f"Unrelated photos among {len(padding):,} hidden:", measure_screening(many, scenes))

    report_look_alikes(photos, options.half)
    groups = groupby(range(len(scenes)), lambda index: scene_paths[index].name[:4])
    views = [pair for _, group in groups for pair in combinations(group, 2)]
    view_count = sum(HiddenSet([scenes[first]]).has_match(scenes[second]) for first, second in views)
    print(f"Other shots of the same scene: {view_count} of {len(views)} held back")
    retouch_count = sum(is_retouch(padding[index], padding[index + 1]) for index in range(0, len(stock) - 1, 10))
    print(f"The next stock photo taken for a retouch: {retouch_count} of {len(stock[1::10])}")

    labels = stock[options.half :: 2][:PACK_SHOT_COUNT]
    pack_shots = [compute_fingerprint(draw_pack_shot(label)) for label in labels]
    many.fingerprints = [*many.fingerprints, *pack_shots]
    many.index.add(range(len(many.index), len(many.fingerprints)), pack_shots)
    new_shots, hidden_shots = list(map(draw_pack_shot, photos[::12][:32])), list(map(draw_pack_shot, labels[::64]))
    print(f"With {len(labels):,} pack shots of one layout hidden too:")
    print("  Other pack shots:", measure_screening(many, list(map(export_image, new_shots))))
    for name in PACK_SHOT_CHANGES:
        print(f"  {name}:", measure_screening(many, [export_image(CHANGES[name](image)) for image in hidden_shots]))
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as directory:
        os.environ |= {"COLORSEARCH_HOME": home, "COLORSEARCH_MODEL": "off"}
        bootstrap.open_library()
        print("  Importing both kinds:", measure_transactions(pack_shots, new_shots + hidden_shots, Path(directory)))
    print(f"CPU time: {time.process_time():.0f} s")


if __name__ == "__main__":
    main()
