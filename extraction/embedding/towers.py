"""Conversion of a checkpoint to two ONNX graphs: the vision tower and the text tower."""

import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

from extraction.embedding.checkpoint import (
    LAYER_NORM_EPSILON,
    TEXT_TOKEN_COUNT,
    Checkpoint,
    Linear,
    TowerConfig,
    read_tower_config,
)
from extraction.embedding.encoder import EncoderBuilder, TokenMerge, add_float_linear
from extraction.embedding.graph import GraphBuilder

# For the default model, the token merges that lose the least cosine to the float model for the time saved. Models of
# other sizes were not tested, and keep all their tokens.
VISION_MERGES = {TowerConfig(): TokenMerge(layer=6, token_count=118)}
TEXT_MERGES = {TowerConfig(): TokenMerge(layer=1, token_count=42)}


def write_towers(checkpoint_path: Path, output_directory: Path) -> None:
    """Write vision.onnx and text.onnx, each with its weights file, to `output_directory`."""
    for name, add_tower in (("vision", _add_vision_tower), ("text", _add_text_tower)):
        graph = GraphBuilder()
        output = add_tower(graph, Checkpoint(checkpoint_path), read_tower_config(checkpoint_path, name))
        with tempfile.TemporaryDirectory(dir=output_directory) as temp_directory:
            graph.save_model(output, Path(temp_directory, "plain.onnx"))
            _prepack_weights(Path(temp_directory, "plain.onnx"), output_directory / f"{name}.onnx")


def _prepack_weights(input_path: Path, output_path: Path) -> None:
    """Save the graph with its weights prepacked for this processor, so that processes can memory-map one copy."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED  # Portable.
    options.optimized_model_filepath = str(output_path)
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", f"{output_path.stem}.weights"
    )
    options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
    onnxruntime.InferenceSession(input_path, options, ["CPUExecutionProvider"])


def _add_vision_tower(op: GraphBuilder, weights: Checkpoint, config: TowerConfig) -> str:
    """Add the vision tower. Its input has a row for each patch: the red, green and blue planes, from -1 to 1."""
    token_count = (config.image_size // config.patch_size) ** 2
    encoder = EncoderBuilder(op, weights, config, token_count)
    patches = op.add_input("input", np.float32, [1, token_count, 3 * config.patch_size**2])
    embedding = weights.read_linear("vision_model.embeddings.patch_embedding")
    positions = weights["vision_model.embeddings.position_embedding.weight"]
    state = add_float_linear(op, patches, encoder.fold_output(Linear(embedding.weight, embedding.bias + positions)))
    state = encoder.add_layers(state, "vision_model", VISION_MERGES.get(config))

    head = "vision_model.head"
    pooled = add_float_linear(
        op, _add_attention_pooling(encoder, state), weights.read_linear(f"{head}.attention.out_proj")
    )
    norm = weights[f"{head}.layernorm.weight"], weights[f"{head}.layernorm.bias"]
    hidden = add_float_linear(
        op, op("LayerNormalization", pooled, *norm, epsilon=LAYER_NORM_EPSILON), weights.read_linear(f"{head}.mlp.fc1")
    )
    return op(
        "Add",
        pooled,
        add_float_linear(op, op("com.microsoft.FastGelu", hidden), weights.read_linear(f"{head}.mlp.fc2")),
    )


def _add_attention_pooling(encoder: EncoderBuilder, state: str) -> str:
    """Add attention pooling. Its fixed query is folded into the keys, and values are projected after averaging."""
    op, weights, head_count = encoder.graph, encoder.weights, encoder.config.num_attention_heads
    matrices, biases = (np.split(weights[f"vision_model.head.attention.in_proj_{part}"], 3) for part in Linear._fields)
    to_query, to_key, to_value = (Linear(matrix.T, bias) for matrix, bias in zip(matrices, biases, strict=True))
    query = weights["vision_model.head.probe"].ravel() @ to_query.weight + to_query.bias
    to_key, to_value = (encoder.fold_input("vision_model.post_layernorm", layer) for layer in (to_key, to_value))
    width = len(query)
    to_score = (to_key.weight * query).reshape(width, head_count, -1).sum(axis=2) / np.sqrt(width / head_count)

    normalized = op("Squeeze", encoder.add_layer_norm(state), [0])
    scores = op("Transpose", op("MatMul", normalized, to_score))
    if encoder.log_sizes:
        scores = op("Add", scores, encoder.log_sizes)
    averages = op("Unsqueeze", op("MatMul", op("Softmax", scores), normalized), [1])
    values = op("MatMul", averages, to_value.weight.reshape(width, head_count, -1).transpose(1, 0, 2))
    return op("Add", op("Reshape", values, [1, width]), to_value.bias)


def _add_text_tower(op: GraphBuilder, weights: Checkpoint, config: TowerConfig) -> str:
    """Add the text tower. Its input is the token embeddings, whose table is too large to include in the graph."""
    encoder = EncoderBuilder(op, weights, config, TEXT_TOKEN_COUNT)
    embeddings = op.add_input("input", np.float32, [1, TEXT_TOKEN_COUNT, config.hidden_size])
    positions = weights["text_model.embeddings.position_embedding.weight"]
    state = add_float_linear(
        op, embeddings, encoder.fold_output(Linear(np.eye(config.hidden_size, dtype=np.float32), positions))
    )
    state = encoder.add_layers(state, "text_model", TEXT_MERGES.get(config))
    last = encoder.add_layer_norm(op("Gather", state, np.array(-1), axis=1))
    return add_float_linear(
        op, last, encoder.fold_input("text_model.final_layer_norm", weights.read_linear("text_model.head"))
    )
