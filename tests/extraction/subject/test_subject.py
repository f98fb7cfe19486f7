"""Tests of subject segmentation, the boundary descriptor, the focus and the colour comparisons."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from extraction.subject.boundary import compute_boundary_descriptor
from extraction.subject.colors import compute_subject_histogram
from extraction.subject.cutout import segment_subject
from extraction.subject.focus import compute_focus
from extraction.subject.keypoint_colors import compare_ring_colors, sample_ring_colors
from extraction.subject.overlay import SurfaceMaps, compute_overlay, compute_pooling_weights, pool_overlays
from tests.helpers.product_images import draw_product, draw_shelf, make_catalog_image


def draw_polygon(side_count, radius=50, angle=0, center=(100, 100)):
    mask = Image.new("1", (200, 200))
    ImageDraw.Draw(mask).regular_polygon((*center, radius), side_count, angle, fill=1)
    return np.asarray(mask)


def compute_iou(first, second):
    return (first & second).sum() / (first | second).sum()


def make_focus(name, illuminant=(1, 1, 1)):
    return compute_focus(
        Image.fromarray((np.asarray(make_catalog_image(draw_product(name))) * illuminant).astype(np.uint8)), 0.5
    )


def test_boundary_descriptor_is_invariant_to_translation_rotation_and_scale():
    triangle, square = compute_boundary_descriptor(draw_polygon(3)), compute_boundary_descriptor(draw_polygon(4))

    assert (triangle.argmax() + 1, square.argmax() + 1) == (3, 4)
    assert np.linalg.norm(triangle - compute_boundary_descriptor(draw_polygon(3, 75, 37, (110, 90)))) < 0.02
    assert not compute_boundary_descriptor(np.zeros((9, 9), bool)).any()


def test_segmentation_finds_the_salient_subject_or_the_one_in_the_box():
    rgb, center, corner = np.array(draw_shelf(1, (200, 200))), draw_polygon(5), draw_polygon(6, 22, center=(35, 35))
    rgb[center] = (240, 30, 30)
    assert compute_iou(segment_subject(rgb), center) > 0.85

    rgb[corner] = (20, 240, 60)
    assert compute_iou(segment_subject(rgb, (0.04, 0.04, 0.31, 0.31)), corner) > 0.75


def test_focus_is_the_product_mask_on_a_plain_backdrop_and_otherwise_the_center():
    positions = np.array([0.5 + 0.5j, 0.25 + 0.5j, 0.1 + 0.5j])
    plain, cluttered = make_focus("Soap"), compute_focus(draw_shelf(1), crop=0.5)

    assert (plain.has_plain_backdrop, cluttered.has_plain_backdrop) == (True, False)
    assert plain.sample_weights(positions).tolist() == [1, 1, 0]
    assert cluttered.sample_weights(positions)[:2] == pytest.approx([1, np.exp(-0.5)], abs=0.03)
    assert compute_focus(draw_shelf(1), crop=0).weights.min() == 1


def test_color_comparisons_are_more_sensitive_to_the_variant_than_to_the_illuminant():
    query, same, other = make_focus("Cherry", illuminant=(0.9, 0.8, 0.68)), make_focus("Cherry"), make_focus("Lime")

    histograms = [compute_subject_histogram(query) @ compute_subject_histogram(variant) for variant in (same, other)]
    assert histograms[0] > 0.9 > 0.8 > histograms[1]

    overlays = [
        compute_overlay(SurfaceMaps.from_rgb(query.rgb, query.weights), variant, np.eye(3)) for variant in (same, other)
    ]
    (score, error), (other_score, other_error) = (
        pool_overlays([layer], compute_pooling_weights(overlays)) for layer in overlays
    )
    assert min(score, other_score) > 0.6
    assert other_error > 5 * error

    keypoints = (0.5 + 1j * np.linspace(0.2, 0.8, 20)).astype(np.complex64), np.full(20, 0.008, np.complex64)
    query_rings, *rings = (sample_ring_colors(variant, *keypoints) for variant in (query, same, other))
    near, far = (compare_ring_colors(query_rings, variant).mean(axis=0) for variant in rings)
    assert (far[[0, 2, 3]] > 3 * near[[0, 2, 3]]).all()
