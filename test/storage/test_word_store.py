from contextlib import closing

import numpy as np
import pytest

from follower_ros.errors import StoreError
from follower_ros.storage.word_store import FILE_NAME, WordStore

VECTOR = np.linspace(-1, 1, 768)


@pytest.fixture
def folder(tmp_path):
    with closing(WordStore(tmp_path, "model")) as store:
        store.add("kept", VECTOR)
        store.add("gone", -VECTOR)
        store.remove(["gone"])
    return tmp_path


def test_vectors_outlast_a_restart_but_not_another_model(folder):
    with closing(WordStore(folder, "model")) as store:
        assert list(store.vectors) == ["kept"]
        assert np.allclose(store.vectors["kept"], VECTOR, atol=1e-3)
    with closing(WordStore(folder, "another")) as store:
        assert not store.vectors


def test_a_damaged_file_is_begun_anew_and_one_in_use_is_left_alone(folder):
    with closing(WordStore(folder, "model")), pytest.raises(StoreError, match="Another process"):
        WordStore(folder, "model")
    assert b"kept" in (folder / FILE_NAME).read_bytes()
    (folder / FILE_NAME).write_bytes(b"not a database" * 100)
    with closing(WordStore(folder, "model")) as store:
        assert not store.vectors
