import numpy as np
from PIL import Image

from extraction.color.clustering import cluster_points
from extraction.color.decoherence import compute_decohered_order
from extraction.color.palette import FULL_SHARE, extract_palette
from tests.helpers.images import make_stripes


def sum_shares_by_color(palette):
    shares = {}
    for record in palette[palette["share"] > 0]:
        shares[bytes(record["rgb"]).hex()] = shares.get(bytes(record["rgb"]).hex(), 0) + record["share"] / FULL_SHARE
    return {color: round(share, 2) for color, share in shares.items()}


def test_decohered_order_starts_as_in_the_paper():
    assert [(pixel % 4, pixel // 4) for pixel in compute_decohered_order(4, 4)[:5]] == [
        (0, 0),
        (2, 0),
        (0, 2),
        (2, 2),
        (1, 0),
    ]


def test_decohered_order_visits_each_pixel_once():
    assert sorted(compute_decohered_order(5, 19)) == list(range(95))


def test_clustering_finds_a_small_group_at_the_end_of_the_input():
    random = np.random.default_rng(0)
    points = np.concatenate([random.normal(0, 1, (500, 3)), random.normal(50, 1, (5, 3))]).astype(np.float32)
    labels = cluster_points(points, np.ones(505, np.float32), 2)
    assert set(labels[:500]) ^ set(labels[500:]) == {0, 1}


def test_cluster_shares_and_positions_match_the_image():
    palette = extract_palette(make_stripes(("#008080", 0.7), ("#ff7f50", 0.29), ("#ffff00", 0.01), size=(400, 300)))
    assert sum_shares_by_color(palette) == {"008080": 0.7, "ff7f50": 0.29, "ffff00": 0.01}
    assert abs(palette["place"][0, :2] / 255 - (0.35, 0.5)).max() < 0.02


def test_transparent_pixels_do_not_count():
    image = Image.new("RGBA", (100, 100), (255, 0, 0, 0))
    assert sum_shares_by_color(extract_palette(image)) == {}
    image.paste((0, 0, 128, 255), (10, 10, 50, 50))
    assert sum_shares_by_color(extract_palette(image)) == {"000080": 1}
