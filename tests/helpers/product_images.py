"""Synthetic product packages, and simulated phone photos of them in front of a shelf."""

import cv2
import numpy as np
import zxingcpp
from PIL import Image, ImageDraw, ImageFont

# Each product's design seed and colour. The first two are variants of one brand, and look alike in greyscale.
PRODUCTS = {"Cherry": (1, "#d04848"), "Lime": (1, "#309830"), "Cocoa": (2, "#805020"), "Soap": (3, "#3070d0")}


def draw_package(brand, color):
    """Return the front of a package whose design is seeded by `brand`, with shapes in `color`."""
    rng = np.random.default_rng(brand)
    image = Image.new("RGB", (180, 300), "#e8e0c8")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 179, 299), outline="#303030", width=3)
    for x, y, radius, side_count, angle in rng.integers((20, 20, 8, 3, 0), (160, 280, 34, 7, 360), (16, 5)).tolist():
        draw.regular_polygon((x, y, radius), side_count, angle, fill=color, outline="#202020", width=2)
    for top in range(15, 280, 45):
        word = "".join(rng.choice(list("ABCDEFGHKMNPRSTUWXYZ2345"), 6))
        draw.text((rng.integers(8, 50), top), word, "#101010", ImageFont.load_default(int(rng.integers(18, 30))))
    return image


def make_catalog_image(front):
    image = Image.new("RGB", (340, 340), "white")
    image.paste(front, (80, 20))
    return image


def draw_shelf(seed, size=(400, 400)):
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", size, "#787470")
    for x, y, width, height in rng.integers((-30, -30, 10, 10), (*size, 70, 70), (150, 4)).tolist():
        image.paste(tuple((rng.integers(40, 170) + rng.integers(0, 50, 3)).tolist()), (x, y, x + width, y + height))
    return image


def simulate_phone_photo(front, seed=0, center=(0.5, 0.5), size=(400, 400), zoom=0.9):
    """Return `front` on a shelf: rotated, in perspective, blurred and with a warm colour cast."""
    rng = np.random.default_rng(seed)
    corners = np.array([0, front.width, complex(*front.size), 1j * front.height])
    projected = (corners - corners.mean()) * zoom * np.exp(1j * rng.uniform(-0.4, 0.4))
    projected += complex(*np.multiply(center, size)) + rng.uniform(-10, 10, 4) + 1j * rng.uniform(-10, 10, 4)
    homography = cv2.getPerspectiveTransform(
        *(np.column_stack([z.real, z.imag]).astype("f4") for z in (corners, projected))
    )
    scene = np.array(draw_shelf(seed, size))
    cv2.warpPerspective(np.asarray(front), homography, size, scene, borderMode=cv2.BORDER_TRANSPARENT)
    return Image.fromarray((cv2.GaussianBlur(scene, (0, 0), 0.8) * (0.95, 0.86, 0.75)).astype(np.uint8))


def draw_product(name):
    return draw_package(*PRODUCTS[name])


def write_catalog(directory):
    """Write a subdirectory with an image for each product and a CSV that lists them. Return the CSV's path."""
    rows = ["path,product"]
    for name in PRODUCTS:
        (directory / "pictures" / name).mkdir(parents=True)
        make_catalog_image(draw_product(name)).save(directory / "pictures" / name / "front.png")
        rows.append(f"pictures/{name}/front.png,{name}")
    (directory / "list.csv").write_text("\n".join(rows))
    return directory / "list.csv"


def add_barcode(image, code, center=(0.5, 0.5), angle=0, barcode_format=zxingcpp.BarcodeFormat.EAN13):
    """Return `image` at 1600 pixels, with a barcode that is too small to be read at 640 pixels."""
    bars = Image.fromarray(np.asarray(zxingcpp.create_barcode(code, barcode_format).to_image(scale=2))).convert("RGB")
    bars, large = bars.rotate(angle, Image.Resampling.BICUBIC, True, fillcolor="white"), image.resize((1600, 1600))
    large.paste(bars, (round(1600 * center[0] - bars.width / 2), round(1600 * center[1] - bars.height / 2)))
    return large
