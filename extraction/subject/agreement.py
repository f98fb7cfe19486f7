"""A classifier of whether two aligned packages are the same product. `benchmarks/products/fit_weights.py` trains it.

It averages two small networks. The first is monotonic: a larger difference can only increase the conflict, which
generalises to unseen brands. The second is unconstrained, and is more accurate on packages like its training data.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from extraction.subject.cell_comparison import CellFeatures

DEFAULT_WEIGHTS_PATH = Path(__file__).with_name("agreement.npz")

Array = Any  # A NumPy array, or in training a PyTorch tensor with a leading batch axis.
NetworkWeights = Mapping[str, Array]


def predict_agreement(cells: CellFeatures, weights: NetworkWeights | None = None) -> float:
    """Return the log-odds that the packages compared in `cells` are the same product."""
    return float(sum(run_networks(cells, weights or _load_default_weights())) / 2)


def run_networks(cells: CellFeatures, weights: NetworkWeights, xp: Any = np) -> tuple[Array, Array]:
    """Return the log-odds from the monotonic and the unconstrained network. `xp` is the module numpy or torch."""
    similarity, differences, context = (
        (getattr(cells, name) - weights[f"{name}_mean"]) / weights[f"{name}_spread"]
        for name in CellFeatures._fields[:3]
    )
    area = cells.weights.sum(-2) + 1

    def apply_layer(name: str, values: Array) -> Array:
        return values @ weights[name] + weights[f"{name}_bias"]

    def apply_sigmoid(values: Array) -> Array:
        return xp.tanh(values / 2) / 2 + 0.5

    gated_weights = apply_sigmoid(apply_layer("gate", apply_layer("gate_hidden", context).clip(0))) * cells.weights
    conflict = apply_sigmoid(
        differences @ xp.exp(weights["conflict"]) + weights["conflict_bias"] - similarity * weights["calm"]
    )
    shares = xp.concatenate([(gated_weights * (1 - conflict)).sum(-2), (gated_weights * conflict).sum(-2)], -1) / area
    monotonic = apply_layer("monotone", xp.log(shares + 0.003))

    hidden = apply_layer("free_hidden", xp.concatenate([similarity, differences, context], -1)).clip(0)
    totals = (apply_sigmoid(apply_layer("free_cells", hidden) - 1) * cells.weights).sum(-2)
    unconstrained = apply_layer("free", xp.log(xp.concatenate([totals + 0.05, area], -1)))
    return monotonic[..., 0], unconstrained[..., 0]


@cache
def _load_default_weights() -> NetworkWeights:
    with np.load(DEFAULT_WEIGHTS_PATH) as arrays:
        return dict(arrays)
