"""Fixtures for the default image-text model, and a small model with a mock hub for the download tests."""

import hashlib
import io
import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import pytest
from safetensors.numpy import save
from sentencepiece import SentencePieceTrainer

from extraction.embedding.source import DEFAULT_MODEL, resolve_model_source

SMALL_MODEL = "tests/siglip2-base-small"


def install_default_model():
    """Return the source of the default model, first downloading it to the user's cache if necessary."""
    source = resolve_model_source(DEFAULT_MODEL)
    if not source.is_ready():
        subprocess.run([sys.executable, "-m", "extraction.embedding.installer", DEFAULT_MODEL], check=False)
    assert source.is_ready(), source.read_state().error
    return source


@pytest.fixture
def real_model(library):
    """Enable the default model for this process's library, and yield it."""
    from django.test import override_settings

    from tests.helpers.stores import get_store_by_name

    with override_settings(MODEL=DEFAULT_MODEL):
        model, store = install_default_model().load_model(), get_store_by_name("content")
        yield model
        store.commit(delete=store.get_snapshot().get_photo_ids())


def make_small_model_files():
    """Return the contents, by file name, of a SigLIP 2 checkpoint with one layer of random weights."""
    rng, width, mlp_width, weights = np.random.default_rng(0), 768, 16, {}

    def add_layer(name, *shape, bias=True):
        weights[f"{name}.weight"] = rng.standard_normal(shape, np.float32) / 30 + (len(shape) == 1)
        weights.update({f"{name}.bias": rng.standard_normal(shape[0], np.float32) / 30} if bias else {})

    for block in ("text_model.encoder.layers.0", "vision_model.encoder.layers.0", "vision_model.head"):
        add_layer(f"{block}.mlp.fc1", mlp_width, width), add_layer(f"{block}.mlp.fc2", width, mlp_width)
    for tower, token_count, norm in (("text_model", 64, "final_layer_norm"), ("vision_model", 4, "post_layernorm")):
        add_layer(f"{tower}.embeddings.position_embedding", token_count, width, bias=False)
        for name in (norm, "encoder.layers.0.layer_norm1", "encoder.layers.0.layer_norm2"):
            add_layer(f"{tower}.{name}", width)
        for part in ("q", "k", "v", "out"):
            add_layer(f"{tower}.encoder.layers.0.self_attn.{part}_proj", width, width)
    add_layer("text_model.embeddings.token_embedding", 40, width, bias=False)
    add_layer("text_model.head", width, width)
    add_layer("vision_model.embeddings.patch_embedding", width, 3, 14, 14)
    add_layer("vision_model.head.layernorm", width)
    add_layer("vision_model.head.attention.out_proj", width, width), add_layer("in", 3 * width, width)
    weights |= {f"vision_model.head.attention.in_proj_{part}": weights.pop(f"in.{part}") for part in ("weight", "bias")}
    weights["vision_model.head.probe"] = rng.standard_normal((1, 1, width), np.float32)

    tokenizer, sentences = io.BytesIO(), iter(["the quick brown fox jumps over a lazy dog"])
    ids = {"pad_id": 0, "eos_id": 1, "bos_id": 2, "unk_id": 3}
    SentencePieceTrainer.train(
        sentence_iterator=sentences, model_writer=tokenizer, model_type="char", minloglevel=2, **ids
    )
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 4}
    config = {
        "model_type": "siglip",
        "text_config": sizes,
        "vision_config": sizes | {"image_size": 30, "patch_size": 14},
    }
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.model": tokenizer.getvalue(),
        "model.safetensors": save(weights),
    }


@contextmanager
def serve_mock_hub(files, cache, declared_size=None):
    """Serve `files` for every model name on loopback, and yield the environment variables that select this hub."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = urlsplit(self.path).path
            name, commit = path.rpartition("/")[2], "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
            sizes = {name: declared_size or len(content) for name, content in files.items()}
            if path.startswith("/api/"):
                listing = [{"rfilename": name, "size": size} for name, size in sizes.items()]
                content = json.dumps({"id": "", "sha": commit, "siblings": listing}).encode()
            else:
                content = files.get(name, b"")
            self.send_response(200 if files and content else 403)
            self.send_header("Content-Length", sizes.get(name, len(content)))
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("X-Repo-Commit", commit)
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        cache_env = {"XDG_CACHE_HOME": str(cache), "HF_HOME": str(cache / "hub"), "HF_HUB_CACHE": str(cache / "hub")}
        yield {"HF_ENDPOINT": url, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1", **cache_env}
        server.shutdown()
