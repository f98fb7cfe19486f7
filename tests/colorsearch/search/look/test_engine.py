"""Tests of the "Similar look" search on real photos."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from skimage import data

from colorsearch.search.look.engine import LOOK_LAYOUT, compute_look_record, search_look
from indexfiles.store import PhotoIdBitmap, SegmentStore

NAMES = ("astronaut", "coffee", "chelsea", "rocket", "brick", "grass", "gravel")
PHOTOS = [Image.fromarray(getattr(data, name)()).convert("RGB") for name in NAMES]


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    store = SegmentStore(tmp_path_factory.mktemp("look"), LOOK_LAYOUT)
    ids = np.arange(len(PHOTOS))
    store.commit(ids, np.concatenate([compute_look_record(photo) for photo in PHOTOS]))
    return lambda image: search_look(store.get_snapshot(), compute_look_record(image), PhotoIdBitmap.from_ids(ids), 10)


def test_photo_is_most_similar_to_itself(search):
    ids, similarities = search(PHOTOS[1])

    assert (ids[0], similarities[0]) == (1, 1)
    assert (np.diff(similarities) < 0).all()
    assert similarities[-1] > 0


@pytest.mark.parametrize("name", NAMES)
def test_a_trimmed_darker_copy_finds_its_original(search, name):
    photo = PHOTOS[NAMES.index(name)]
    copy = ImageEnhance.Brightness(photo.crop((20, 10, photo.width, photo.height - 10))).enhance(0.93)

    assert NAMES[search(copy)[0][0]] == name
