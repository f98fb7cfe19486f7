"""The unquantised image-text model on ONNX Runtime: the accuracy and speed baseline for the 8-bit model."""

import numpy as np
from PIL import Image
from sentencepiece import SentencePieceProcessor

from extraction.embedding.checkpoint import (
    LAYER_NORM_EPSILON,
    TEXT_TOKEN_COUNT,
    TOKEN_EMBEDDING,
    Checkpoint,
    read_tower_config,
)
from extraction.embedding.graph import GraphBuilder


class FloatModel:
    def __init__(self, checkpoint_path, graph_directory, threads=1):
        import onnxruntime  # Imported after extraction.embedding, which disables its telemetry.

        self.weights, self.side = Checkpoint(checkpoint_path), read_tower_config(checkpoint_path, "vision").image_size
        self.tokenizer = SentencePieceProcessor(model_file=str(checkpoint_path / "tokenizer.model"))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.sessions = {}
        for name in ("vision", "text"):
            if not (path := graph_directory / f"{name}.onnx").exists():
                tower = FloatTowerBuilder(self.weights, name, read_tower_config(checkpoint_path, name))
                tower.graph.save_model(getattr(tower, f"add_{name}_tower")(), path)
            self.sessions[name] = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def embed_image(self, image):
        pixels = np.asarray(image.convert("RGB").resize((self.side, self.side), Image.Resampling.BILINEAR), np.float32)
        return self.run_tower("vision", (pixels / 127.5 - 1).transpose(2, 0, 1)[None])

    def embed_text(self, text):
        tokens = [*self.tokenizer.encode(text.lower())[: TEXT_TOKEN_COUNT - 1], self.tokenizer.eos_id()]
        return self.run_tower(
            "text", self.weights.read_rows(TOKEN_EMBEDDING, tokens + [0] * (TEXT_TOKEN_COUNT - len(tokens)))[None]
        )

    def run_tower(self, tower, inputs):
        vector = self.sessions[tower].run(None, {"input": inputs})[0].ravel()
        return vector / np.linalg.norm(vector)


class FloatTowerBuilder:
    def __init__(self, weights, name, config):
        self.graph, self.weights, self.name, self.config = GraphBuilder(), weights, f"{name}_model", config

    def __getitem__(self, name):
        return self.weights[f"{self.name}.{name}"]

    def add_vision_tower(self):
        op, side, width = self.graph, self.config.image_size, self.config.hidden_size
        x = op.add_input("input", np.float32, [1, 3, side, side])
        filters = self["embeddings.patch_embedding.weight"], self["embeddings.patch_embedding.bias"]
        x = op("Conv", x, *filters, strides=[self.config.patch_size] * 2)
        x = self.add_layer_norm(
            self.add_encoder(op("Transpose", op("Reshape", x, [1, width, -1]), perm=[0, 2, 1])), "post_layernorm"
        )
        weights, biases = (np.split(self[f"head.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
        inputs = zip((self["head.probe"], x, x), weights, biases, strict=True)
        x = self.add_attention(*(op("Add", op("MatMul", tensor, weight.T), bias) for tensor, weight, bias in inputs))
        x = self.add_linear(x, "head.attention.out_proj")
        return op("Add", x, self.add_mlp(self.add_layer_norm(x, "head.layernorm"), "head.mlp"))

    def add_text_tower(self):
        x = self.graph.add_input("input", np.float32, [1, TEXT_TOKEN_COUNT, self.config.hidden_size])
        x = self.add_layer_norm(self.add_encoder(x), "final_layer_norm")
        return self.add_linear(self.graph("Gather", x, [-1], axis=1), "head")

    def add_encoder(self, x):
        op = self.graph
        x = op("Add", x, self["embeddings.position_embedding.weight"][None])
        for layer in (f"encoder.layers.{index}" for index in range(self.config.num_hidden_layers)):
            normed = self.add_layer_norm(x, f"{layer}.layer_norm1")
            attended = self.add_attention(
                *(self.add_linear(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv")
            )
            x = op("Add", x, self.add_linear(attended, f"{layer}.self_attn.out_proj"))
            x = op("Add", x, self.add_mlp(self.add_layer_norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp"))
        return x

    def add_attention(self, *parts):
        return self.graph("com.microsoft.MultiHeadAttention", *parts, num_heads=self.config.num_attention_heads)

    def add_mlp(self, x, name):
        return self.add_linear(self.graph("com.microsoft.FastGelu", self.add_linear(x, f"{name}.fc1")), f"{name}.fc2")

    def add_layer_norm(self, x, name):
        return self.graph(
            "LayerNormalization", x, self[f"{name}.weight"], self[f"{name}.bias"], epsilon=LAYER_NORM_EPSILON
        )

    def add_linear(self, x, name):
        return self.graph("Add", self.graph("MatMul", x, self[f"{name}.weight"].T), self[f"{name}.bias"])
