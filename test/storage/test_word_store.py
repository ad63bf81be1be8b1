import sqlite3
from contextlib import closing

import numpy as np
import pytest

from follower_ros.errors import StoreError
from follower_ros.storage.word_store import FILE_NAME, WordStore

VECTOR = np.linspace(-1, 1, 768)
VECTOR /= np.linalg.norm(VECTOR)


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


@pytest.mark.parametrize(
    "damage",
    [
        "vector = substr(vector, 1, 1535)",
        "vector = substr(vector, 1, 768)",
        "vector = x''",
        "vector = zeroblob(1536)",
        f"vector = x'{'ff' * 1536}'",
        f"vector = x'{'017c' * 768}'",
        "vector = CAST(vector AS TEXT) || 'é'",
        "vector = 7",
        "encounter_id = CAST(x'ff' AS TEXT)",
        "encounter_id = NULL",
    ],
    ids=lambda damage: damage[:36],
)
def test_a_damaged_row_is_dropped_so_that_its_picture_is_read_again(folder, damage):
    with closing(WordStore(folder, "model")) as store:
        store.add("hurt", VECTOR)
    with closing(sqlite3.connect(folder / FILE_NAME)) as file, file:
        file.execute(f"UPDATE pictures SET {damage} WHERE encounter_id = 'hurt'")
    with closing(WordStore(folder, "model")) as store:
        assert list(store.vectors) == ["kept"]
        assert store.database.value("SELECT count(*) FROM pictures") == 1
