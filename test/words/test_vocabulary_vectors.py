from contextlib import closing

import numpy as np
import psutil

from follower_ros.models.siglip import WIDTH
from follower_ros.words.encoder import Encoder
from follower_ros.words.vocabulary import PROMPT, Vocabulary, shipped_vectors

TEXT = PROMPT.format("mug")


def test_every_shipped_word_has_a_shipped_vector():
    assert set(shipped_vectors()) == {PROMPT.format(word) for word in Vocabulary().words}


def test_only_a_users_new_words_are_encoded_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "words.yaml").write_text("- mug\n- flux capacitor")
    encoded = []

    def encode(texts):
        encoded.extend(texts)
        return np.ones((len(texts), WIDTH), np.float32)

    for _ in range(2):
        mug, new = Vocabulary(str(tmp_path / "words.yaml")).vectors(encode)
        assert (mug == shipped_vectors()[TEXT]).all() and (new == 1).all()
    assert encoded == [PROMPT.format("flux capacitor")]


def test_a_text_gets_its_shipped_vector_also_just_after_the_process_has_died():
    with closing(Encoder()) as encoder:
        for _ in range(2):
            assert np.vdot(encoder.texts([TEXT]), shipped_vectors()[TEXT]) > 0.995
            psutil.Process(encoder.call("ask", "os:getpid")).kill()
