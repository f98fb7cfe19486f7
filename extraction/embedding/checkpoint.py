"""Reading a published SigLIP 2 checkpoint: its configuration, and its weights by name."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

TEXT_TOKEN_COUNT = 64
LAYER_NORM_EPSILON = 1e-6
TOKEN_EMBEDDING = "text_model.embeddings.token_embedding.weight"


class TowerConfig(NamedTuple):
    """The dimensions of one tower. Fields are keys of config.json, and the defaults apply to those that it omits."""

    hidden_size: int = 768
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    image_size: int = 224
    patch_size: int = 16


class Linear(NamedTuple):
    """A linear layer: x @ weight + bias."""

    weight: np.ndarray
    bias: np.ndarray


def read_tower_config(directory: Path, tower: str) -> TowerConfig:
    """Read the configuration of `tower` ("vision" or "text") from config.json in `directory`."""
    config = json.loads((directory / "config.json").read_bytes())
    if config.get("model_type") != "siglip":
        raise ValueError("it is not a SigLIP 2 model of fixed resolution")
    return TowerConfig(
        **{name: size for name, size in config[f"{tower}_config"].items() if name in TowerConfig._fields}
    )


class Checkpoint:
    """The safetensors files in a directory. Each tensor is read on demand, as float32."""

    def __init__(self, directory: Path) -> None:
        files = [safe_open(path, "np") for path in sorted(directory.glob("*.safetensors"))]
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def __getitem__(self, name: str) -> np.ndarray:
        return self._files[name].get_tensor(name).astype(np.float32, copy=False)

    def read_linear(self, *names: str) -> Linear:
        """Read the linear layers `names`, which share one input, as one layer with concatenated outputs."""
        weight = np.concatenate([self[f"{name}.weight"] for name in names])
        return Linear(weight.reshape(len(weight), -1).T, np.concatenate([self[f"{name}.bias"] for name in names]))

    def read_rows(self, name: str, indices: list[int]) -> np.ndarray:
        """Read only the rows `indices` of the tensor `name`."""
        table = self._files[name].get_slice(name)
        return np.concatenate([table[index : index + 1] for index in indices]).astype(np.float32)
