"""Our SigLIP against the published implementation, on the real weights."""

import numpy as np
import pytest

from follower_ros.synthetic.footage import Thing, view
from follower_ros.vision.models import hub
from follower_ros.words.on_cpu import OnCpu
from follower_ros.words.siglip import SIDE, WIDTH, Siglip, unit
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


def test_both_sets_of_operations_agree_with_transformers():
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    from follower_ros.words.on_gpu import OnGpu

    folder, images = hub.find_model(hub.SIGLIP), view(Thing("mug", 0), size=(SIDE, SIDE))[None]
    published = transformers.SiglipModel.from_pretrained(folder)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), pad_token="</s>"
    )
    ids = tokenizer([TEXT], padding="max_length", max_length=64, return_tensors="pt").input_ids
    with torch.no_grad():
        pixels = torch.tensor(images).permute(0, 3, 1, 2) / 127.5 - 1
        wanted = published(input_ids=ids, pixel_values=pixels)
    assert np.vdot(shipped_vectors()[TEXT], unit(wanted.text_embeds.numpy())) > 0.995
    on_gpu = OnGpu() if torch.cuda.is_available() else OnGpu("cpu")  # in half precision either way
    for operations in (OnCpu(), on_gpu):
        ours = Siglip(folder, operations)
        assert np.vdot(ours.pictures(images), unit(wanted.image_embeds.numpy())) > 0.995
        assert np.vdot(ours.texts([TEXT]), unit(wanted.text_embeds.numpy())) > 0.995
