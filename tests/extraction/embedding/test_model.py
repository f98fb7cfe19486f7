"""Tests of the 8-bit model against the float reference."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

from extraction.embedding.encoder import quantize_weights
from extraction.embedding.installer import install_model
from extraction.embedding.source import CHECKPOINT_LINK, DEFAULT_MODEL, resolve_model_source
from tests.helpers.embedding_model import install_default_model, make_small_model_files
from tests.helpers.float_model import FloatModel

PHOTOS = {"a cat": data.chelsea, "eine Tasse Kaffee": data.coffee, "une fusée": data.rocket}


def test_default_model_agrees_with_float_and_matches_texts_to_images(tmp_path):
    source = install_default_model()
    model, reference = source.load_model(), FloatModel(source.directory / CHECKPOINT_LINK, tmp_path)
    images = [Image.fromarray(load()) for load in PHOTOS.values()]

    image_vectors, text_vectors = (
        np.array([model.embed_image(image) for image in images]),
        np.array(list(map(model.embed_text, PHOTOS))),
    )

    assert min(np.vecdot(image_vectors, [reference.embed_image(image) for image in images])) > 0.97
    assert min(np.vecdot(text_vectors, [reference.embed_text(text) for text in PHOTOS])) > 0.99
    assert (text_vectors @ image_vectors.T).argmax(axis=1).tolist() == [0, 1, 2]


def test_degenerate_images_and_texts_give_unit_vectors():
    model = install_default_model().load_model()
    images = Image.new("RGBA", (1, 1)), Image.new("L", (3000, 2), 255)

    vectors = [*map(model.embed_image, images), *map(model.embed_text, ["", "\ud800 \0", "long " * 500])]

    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)


def test_no_pair_of_products_can_overflow_16_bits():
    weight = np.random.default_rng(0).standard_t(3, (64, 500)).astype(np.float32)

    quantized, scales = quantize_weights(weight)

    assert 255 * np.abs(quantized[0::2].astype(int) + quantized[1::2]).max() <= np.iinfo(np.int16).max
    assert np.all(np.abs(quantized * scales - weight) <= scales * 0.501)


def test_local_model_with_other_dimensions_installs_and_agrees_with_float(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name, content in make_small_model_files().items():
        (tmp_path / name).write_bytes(content)
    source, image = resolve_model_source(str(tmp_path)), Image.fromarray(data.chelsea()).reduce(8)
    assert source.read_state().name == "missing"

    install_model(source)

    model, reference = source.load_model(), FloatModel(tmp_path, tmp_path)
    assert model.embed_image(image) @ reference.embed_image(image) > 0.999
    assert model.embed_text("A fox") @ reference.embed_text("a fox") > 0.999
    assert source.space != DEFAULT_MODEL


def test_local_copy_of_the_default_model_has_the_same_space():
    assert resolve_model_source(str(install_default_model().directory / CHECKPOINT_LINK)).space == DEFAULT_MODEL


@pytest.mark.parametrize(
    "name", ["openai/clip-vit-base-patch32", "google/siglip2-base-patch16-naflex", "/no/such", "."]
)
def test_unsupported_model_name_is_rejected(name):
    with pytest.raises(ValueError, match="SigLIP 2"):
        resolve_model_source(name)
