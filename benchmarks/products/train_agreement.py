"""Train the networks of `extraction.subject.agreement`, for `benchmarks.products.fit_weights`. It needs PyTorch."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch

from extraction.subject.agreement import run_networks
from extraction.subject.cell_comparison import WINDOW_PIXELS, AlignedPair, CellFeatures
from extraction.subject.focus import apply_blur

GATE_COUNT, GATE_HIDDEN, FREE_HIDDEN, FREE_TOTALS = 6, 8, 16, 4
STEP_COUNT, BATCH_SIZE = 2000, 64
MIN_RECOLORED_PIXELS = 150


@dataclass(frozen=True)
class TrainingExample:
    cells: CellFeatures
    same: bool  # True if both images show the same product.
    brands: tuple[str, str]  # Of the query and of the reference.
    weight: float


def synthesize_variant(pair: AlignedPair, donor: np.ndarray, rng: np.random.Generator) -> AlignedPair | None:
    """Edit one image of a matching `pair` to imitate another variant of the product, as a negative example."""
    name = rng.choice(["query", "reference"])
    rgb, density = getattr(pair, name).astype(np.float32), cv2.resize(pair.inliers, (WINDOW_PIXELS, WINDOW_PIXELS))
    if rng.random() < 0.7:
        edited, mask = _paste_patch(rgb, density, donor, rng)
        if rng.random() < 0.5:  # Different artwork in the same position may still have matching keypoints.
            pair = pair._replace(
                inliers=pair.inliers * (1 - apply_blur(cv2.resize(mask, pair.inliers.shape), 2.5)) ** 2
            )
    elif (edited := _shift_hue(rgb, density, rng)) is None:
        return None
    return pair._replace(**{name: edited.clip(0, 255).astype(np.uint8)})


def _paste_patch(
    rgb: np.ndarray, density: np.ndarray, donor: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Paste a patch of `donor` or of a solid colour where inlier `density` is high. Return the image and mask."""
    y, x = _sample_pixel(density**2, rng)
    radii = rng.integers((9, 7), (27, 19)).tolist()
    mask = cv2.ellipse(np.zeros_like(density), (x, y), radii, rng.uniform(0, 180), 0, 360, (1,), cv2.FILLED)
    mask = apply_blur(mask * (density > 0.1), 1)[..., None]
    patch = np.roll(donor, np.array([y, x]) - WINDOW_PIXELS // 2 + rng.integers((-15, -8), (15, 8)), (0, 1))
    if rng.random() < 0.25:
        patch = np.full_like(donor, rng.integers(20, 236, 3))
    return rgb + mask * (patch * ((rgb * mask).sum() / (patch * mask + 1e-3).sum()) ** 0.7 - rgb), mask[..., 0]


def _shift_hue(rgb: np.ndarray, density: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """Return `rgb` with one hue of the matched area shifted, or None if too few pixels have that hue."""
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb / 255, cv2.COLOR_RGB2HSV))
    base_hue = hue[_sample_pixel(density**2 * saturation**4 * value, rng)]
    mask = (
        (np.abs((hue - base_hue + 180) % 360 - 180) < 25) * (8 * saturation - 2.4).clip(0, 1) * (6 * density).clip(0, 1)
    )
    if mask[density > 0.2].sum() < MIN_RECOLORED_PIXELS:
        return None
    shifted = cv2.merge([(hue + np.float32(rng.uniform(40, 320))) % 360, saturation, value])
    return rgb + mask[..., None] * (cv2.cvtColor(shifted, cv2.COLOR_HSV2RGB) * 255 - rgb)


def _sample_pixel(weights: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
    """Return a (row, column) sampled in proportion to `weights`."""
    flat = weights.ravel().astype(float) + 1e-12
    return divmod(int(rng.choice(len(flat), p=flat / flat.sum())), WINDOW_PIXELS)


def train_networks(examples: list[TrainingExample]) -> dict[str, np.ndarray]:
    """Train both networks, and return their weights and input normalisation by name."""
    torch.manual_seed(0)
    cells = CellFeatures(
        *(torch.from_numpy(np.array(part)) for part in zip(*(item.cells for item in examples), strict=True))
    )
    same, weights = (torch.tensor([float(getattr(item, name)) for item in examples]) for name in ("same", "weight"))
    scales = {}
    for name in CellFeatures._fields[:3]:
        sample = getattr(cells, name)[::10].float()
        scales |= {f"{name}_mean": sample.mean((0, 1)), f"{name}_spread": sample.std((0, 1))}
    parameters = _initialize_weights(cells.differences.shape[-1], cells.context.shape[-1])
    optimizer = torch.optim.AdamW([item.requires_grad_() for item in parameters.values()], weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=STEP_COUNT)
    for _ in range(STEP_COUNT):
        batch = torch.multinomial(weights, BATCH_SIZE, replacement=True)
        logits = torch.stack(
            run_networks(CellFeatures(*(part[batch].float() for part in cells)), scales | parameters, torch)
        )
        # Bounding the probabilities limits the loss from variants that look identical from the photographed side.
        loss = torch.nn.functional.binary_cross_entropy(0.02 + 0.96 * logits.sigmoid(), same[batch].expand_as(logits))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return {name: values.detach().numpy() for name, values in (scales | parameters).items()}


def _initialize_weights(difference_count: int, context_count: int) -> dict[str, torch.Tensor]:
    weights = {
        "conflict": torch.randn(difference_count, GATE_COUNT) * 0.7 - 1.8,
        "conflict_bias": torch.linspace(2, -4, GATE_COUNT),
        "calm": torch.full((GATE_COUNT,), 0.3),
        "monotone": torch.tensor([[0.3]] * GATE_COUNT + [[-0.6]] * GATE_COUNT),
        "monotone_bias": torch.zeros(1),
        "free": torch.tensor([[1.0], [-1.0]] * (FREE_TOTALS // 2) + [[0.0]]),
        "free_bias": torch.zeros(1),
    }
    layers = {
        "gate_hidden": (context_count, GATE_HIDDEN),
        "gate": (GATE_HIDDEN, GATE_COUNT),
        "free_hidden": (1 + difference_count + context_count, FREE_HIDDEN),
        "free_cells": (FREE_HIDDEN, FREE_TOTALS),
    }
    for name, (inputs, outputs) in layers.items():
        weights |= {name: torch.randn(inputs, outputs) / (3 * inputs) ** 0.5, f"{name}_bias": torch.zeros(outputs)}
    return weights
