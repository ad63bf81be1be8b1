import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from follower_ros.models.model_cache import KEPT_MODELS, cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "follower_ros" / "models"


def test_of_those_who_start_together_one_compiles(folder):
    made = []

    def make():
        made.append(time.sleep(0.05))
        return b"model"

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cached("a.blob", make), range(4))) == {b"model"}
    assert len(made) == 1


@pytest.mark.parametrize("kept", [0, 3, 4, 7])
def test_a_model_that_was_cut_short_is_compiled_again(folder, kept):
    cached("a.blob", lambda: b"first")
    os.truncate(folder / "a.blob", kept)
    assert cached("a.blob", lambda: b"second") == b"second"
    assert cached("a.blob", lambda: b"third") == b"second"


def test_the_model_longest_unused_makes_room(folder):
    for number in range(KEPT_MODELS):
        cached(f"{number}.blob", lambda: b"old")
        os.utime(folder / f"{number}.blob", (number, number))
    cached("0.blob", lambda: b"unwanted")
    cached("new.blob", lambda: b"new")
    assert len(list(folder.iterdir())) == KEPT_MODELS
    assert (folder / "0.blob").exists()
    assert not (folder / "1.blob").exists()


def test_an_unwritable_cache_only_warns(folder, caplog):
    folder.parent.touch()
    assert cached("a.blob", lambda: b"model") == b"model"
    assert "every start will be slow" in caplog.text
