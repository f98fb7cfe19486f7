"""Tests of the saliency map."""

import numpy as np
import pytest

from extraction.saliency import compute_saliency


def test_off_center_object_is_salient_on_a_noisy_background():
    rgb = np.random.default_rng(0).integers(100, 130, (48, 64, 3), dtype=np.uint8)
    subject = np.zeros((48, 64), bool)
    subject[8:24, 40:56] = True
    rgb[subject] = (200, 40, 40)

    saliency = compute_saliency(rgb)

    assert saliency[subject].mean() > 0.5
    assert saliency[~subject].mean() < 0.1


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 2), (30, 30)])
def test_uniform_image_has_no_salient_pixels(shape):
    saliency = compute_saliency(np.zeros((*shape, 3), np.uint8))

    assert saliency.shape == shape
    assert saliency.max() < 0.01
