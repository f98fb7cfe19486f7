"""The transformer encoder of both towers, built as an ONNX graph with 8-bit matrix multiplication.

Naive 8-bit quantisation fails on this model, because a few channels and tokens are hundreds of times larger than the
rest. These measures need no calibration data:

- The hidden state is multiplied by a random rotation, which is folded into the weights (QuaRot, Ashkboos et al.). That
  spreads outliers over all channels, so a normalised state is nearly Gaussian and one fixed scale fits it.
- The MLP's activations get a scale for each token. Most are zero in the last layers, so zero is kept exact.
- The first MLP's first layer stays in float. It amplifies rounding error threefold, and caused most of the error.
- Similar tokens are merged at an intermediate layer, and attention weights each by its size (ToMe, Bolya et al.).
"""

from typing import NamedTuple

import numpy as np

from extraction.embedding.checkpoint import LAYER_NORM_EPSILON, Checkpoint, Linear, TowerConfig
from extraction.embedding.graph import GraphBuilder

NORMALIZED_SCALE = 4.2 / 127  # Standard deviations per quantisation step.
MAX_NEGATIVE_GELU = 0.17  # Magnitude of the minimum of GELU.
GELU_ZERO_POINT = 24  # The uint8 value that represents 0.


class TokenMerge(NamedTuple):
    layer: int
    token_count: int  # After merging.


def build_rotation(width: int) -> np.ndarray:
    """Return a random orthogonal matrix that preserves row means, so that layer normalisation commutes with it."""
    rng = np.random.default_rng(0)
    bases = [np.linalg.qr(np.c_[np.ones(width), rng.standard_normal((width, width - 1))])[0] for _ in range(2)]
    first, second = (basis * np.sign(basis[0, 0]) for basis in bases)
    return (first @ second.T).astype(np.float32)


def quantize_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (inputs, outputs) matrix `weight` as int8, and a scale for each column.

    An x86 processor without VNNI adds the products of two adjacent rows in 16 bits, with saturation. No two such
    weights total more than 128 here, so the sum never saturates, and all processors give the same result.
    """
    scales = np.maximum(np.abs(weight).max(axis=0), np.abs(weight[0::2] + weight[1::2]).max(axis=0)) / 127
    scales = np.maximum(scales, np.finfo(np.float32).tiny)
    return np.rint(weight / scales).astype(np.int8), scales


def add_float_linear(op: GraphBuilder, rows: str, layer: Linear) -> str:
    """Add `layer` to the graph `op` without quantisation, and return the name of its output."""
    return op("Add", op("MatMul", rows, layer.weight), layer.bias)


class EncoderBuilder:
    """Adds one tower's layers to a graph. A `state` names a rotated tensor of shape (1, tokens, width)."""

    def __init__(self, graph: GraphBuilder, weights: Checkpoint, config: TowerConfig, token_count: int) -> None:
        self.graph, self.weights, self.config = graph, weights, config
        self.rotation = build_rotation(config.hidden_size)
        self.token_count = token_count
        self.log_sizes: str | None = None  # (1, tokens): log of the size of each merged token. None before merging.
        self._attention_bias: str | None = None

    def add_layers(self, state: str, tower: str, merge: TokenMerge | None) -> str:
        """Add all encoder layers of `tower`, merging tokens as `merge` specifies, and return the final state."""
        for index in range(self.config.num_hidden_layers):
            layer = f"{tower}.encoder.layers.{index}"
            state = self.graph("Add", state, self._add_attention(state, layer))
            if merge and merge.layer == index:
                state = self._add_token_merge(state, merge.token_count)
            state = self.graph("Add", state, self._add_mlp(state, layer, use_float=index == 0))
        return state

    def add_layer_norm(self, state: str) -> str:
        """Add a layer normalisation without gain and offset, which `fold_input` moves into the next layer."""
        return self.graph("LayerNormalization", state, np.ones(self.config.hidden_size), epsilon=LAYER_NORM_EPSILON)

    def fold_input(self, norm: str, layer: Linear) -> Linear:
        """Return `layer` with the inverse rotation and the gain and offset of the preceding `norm` folded in."""
        gain, offset = self.weights[f"{norm}.weight"], self.weights[f"{norm}.bias"]
        return Linear(self.rotation.T @ (gain[:, None] * layer.weight), layer.bias + offset @ layer.weight)

    def fold_output(self, layer: Linear) -> Linear:
        """Return `layer` with the rotation folded into its output, less the mean, which normalisation discards."""
        return Linear(*((part - part.mean(axis=-1, keepdims=True)) @ self.rotation for part in layer))

    def _add_attention(self, state: str, layer: str) -> str:
        op, heads = self.graph, self.config.num_attention_heads
        projection = self.weights.read_linear(*(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        qkv = self._add_quantized_linear(state, self.fold_input(f"{layer}.layer_norm1", projection))
        parts = op.add_node(3, "Split", qkv, axis=-1, num_outputs=3)
        attended = op("com.microsoft.MultiHeadAttention", *parts, None, None, self._attention_bias, num_heads=heads)
        output = self.fold_output(self.weights.read_linear(f"{layer}.self_attn.out_proj"))
        return op("com.microsoft.DynamicQuantizeMatMul", attended, *quantize_weights(output.weight), None, output.bias)

    def _add_mlp(self, state: str, layer: str, use_float: bool) -> str:
        """Add the MLP of `layer`. If `use_float`, its first linear layer is not quantised."""
        op = self.graph
        first = self.fold_input(f"{layer}.layer_norm2", self.weights.read_linear(f"{layer}.mlp.fc1"))
        second = self.fold_output(self.weights.read_linear(f"{layer}.mlp.fc2"))
        hidden = (
            add_float_linear(op, self.add_layer_norm(state), first)
            if use_float
            else self._add_quantized_linear(state, first)
        )
        hidden = op("com.microsoft.FastGelu", hidden)
        row_scales = op(
            "Max",
            op("Mul", op("ReduceMax", hidden, [-1]), 1 / (255 - GELU_ZERO_POINT)),
            MAX_NEGATIVE_GELU / GELU_ZERO_POINT,
        )
        zero_points = np.full(self.token_count, GELU_ZERO_POINT, np.uint8)
        codes = op("QuantizeLinear", hidden, op("Reshape", row_scales, [-1]), zero_points, axis=1)
        weight, scales = quantize_weights(second.weight)
        product = op(
            "com.microsoft.MatMulIntegerToFloat", codes, weight, 1.0, scales, np.array(GELU_ZERO_POINT, np.uint8)
        )
        return op("Add", op("Mul", product, row_scales), second.bias)

    def _add_quantized_linear(self, state: str, layer: Linear) -> str:
        """Add a layer normalisation of `state`, followed by `layer` in 8 bits."""
        op, zero_point = self.graph, np.array(128, np.uint8)
        codes = op("QuantizeLinear", self.add_layer_norm(state), NORMALIZED_SCALE, zero_point)
        weight, scales = quantize_weights(layer.weight)
        return op(
            "com.microsoft.MatMulIntegerToFloat", codes, weight, NORMALIZED_SCALE, scales, zero_point, None, layer.bias
        )

    def _add_token_merge(self, state: str, count: int) -> str:
        """Keep the `count` tokens least similar to an earlier one, and average each other token into its nearest.

        The last token stays unmerged and last, because the text embedding is read from it.
        """
        op, last = self.graph, self.token_count - 1
        normalized = op("Squeeze", self.add_layer_norm(state), [0])
        similarity = op("Gemm", normalized, normalized, transB=1, alpha=1 / self.config.hidden_size)
        penalty = np.zeros((self.token_count, self.token_count))
        penalty[last, :last] = penalty[:last, last] = -4
        similarity = op("Add", similarity, penalty + np.eye(self.token_count))  # On a tie, a token selects itself.
        to_earlier = op("Add", similarity, -8 * np.triu(np.ones_like(penalty)))
        redundancy = op("Slice", op("ReduceMax", to_earlier, [1], keepdims=0), [0], [last])
        retained = op("Concat", op.add_node(2, "TopK", redundancy, [count - 1], largest=0)[1], [last], axis=0)
        groups = op("ArgMax", op("Gather", similarity, retained), axis=0)
        members = op("CastLike", op("Equal", groups, np.arange(count)[:, None]), 1.0)
        sizes = op("ReduceSum", members, [1])
        self.token_count, self.log_sizes = count, op("Reshape", op("Log", sizes), [1, count])
        self._attention_bias = op("Expand", self.log_sizes, [1, 1, count, count])
        return op("MatMul", op("Div", members, sizes), state)
