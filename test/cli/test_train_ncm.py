import numpy as np
import pytest
import torch

from follower_ros.core.encounter import WHOLE
from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.models import hardware
from follower_ros.tools.synthetic.footage import Thing, jpeg, view
from follower_ros.tools.training.network import ClassMeans, Training, train_network
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.settings import EmbedderSettings
from support.command import follower

KINDS = ("mug", "ball")
PICTURES = np.random.default_rng(0).integers(256, size=(8, 32, 32, 3), dtype=np.uint8)
CLASSES = list("aabbaabb")


def test_online_means_are_the_means_so_far_and_condensed_ones_count_once():
    means, features = ClassMeans(torch.zeros(2, 1)), torch.tensor([[3.0], [6.0], [5.0]])
    means.update(features[:1], torch.tensor([0]))
    means.update(features[1:], torch.tensor([0, 1]))
    assert means.means.ravel().tolist() == [3, 2.5]
    means.condense()
    means.update(torch.tensor([[7.0]]), torch.tensor([0]))
    assert means.means.ravel().tolist() == [5, 2.5]
    assert means.logits(torch.tensor([[4.0], [3.5]])).argmax(dim=1).tolist() == [0, 1]


def test_an_interrupted_training_ends_as_an_unbroken_one_and_no_other_takes_it_over(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    how, said = Training(3, 10, device="cpu"), []
    unbroken = train_network(PICTURES, CLASSES, how, tmp_path / "a", said.append)
    with pytest.raises(KeyboardInterrupt):
        train_network(PICTURES, CLASSES, how, tmp_path / "b", interrupt)
    with pytest.raises(InvalidInput, match="other pictures or options"):
        train_network(PICTURES[::-1].copy(), CLASSES, how, tmp_path / "b", said.append)
    resumed = train_network(PICTURES, CLASSES, how, tmp_path / "b", said.append)
    assert said[3:] == ["Going on after epoch 1 of 3.", *said[1:3]]
    assert resumed.features(PICTURES) == pytest.approx(unbroken.features(PICTURES))


def test_a_gpu_that_cannot_compute_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "why_no_cuda", lambda: "it has no kernels for this GPU")
    with pytest.raises(Unavailable, match="no kernels for this GPU"):
        train_network(PICTURES, CLASSES, Training(1, 10, device="cuda"), tmp_path / "a", print)


@pytest.mark.parametrize("start", [("--depth", 10), ("--weights", "timm/resnet18.a1_in1k")])
def test_the_trained_file_is_a_backbone_that_tells_its_classes_apart(tmp_path, start):
    for kind in KINDS:
        (tmp_path / "photos" / kind).mkdir(parents=True)
        for number in range(5):
            picture = jpeg(view(Thing(kind, 0), number))
            (tmp_path / "photos" / kind / f"{number}.jpg").write_bytes(picture)
    out = tmp_path / "net.pt"
    reply = follower("train-ncm", tmp_path / "photos", "--out", out, "--epochs", 25, *start)
    assert "Trained on 8 pictures of 2 classes" in reply.output
    assert "2 pictures of held-out objects" in reply.output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["net.pt", "photos"]
    embedder = Embedder(EmbedderSettings(backbone=str(out), precision="fp32"))
    images = [view(Thing(kind, 0), number) for kind in KINDS for number in range(4)]
    features = np.array([one.blocks[WHOLE] for one in embedder.embed(images)])
    distances = np.linalg.norm(features[:, None] - features.reshape(2, 4, -1).mean(axis=1), axis=2)
    assert (embedder.size, distances.argmin(axis=1).tolist()) == (96, [0] * 4 + [1] * 4)
