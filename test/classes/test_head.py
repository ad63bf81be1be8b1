import numpy as np
import pytest

from follower_ros.classes.deepncm import accuracy, loss_gradient, train_head
from follower_ros.classes.head import Head, read_head
from follower_ros.errors import InvalidInput, WrongEmbedder
from support.kinds import WIDTH, Robot, things

HOW = 4, 800, 0


def noisy(seed):
    """One faint dimension tells the classes apart, and the loud ones say nothing."""
    rng, classes = np.random.default_rng(seed), np.tile(["a", "b"], 100)
    blocks = rng.normal(size=(200, 12)) * [0.05, *[2] * 11]
    blocks[classes == "b", 0] += 1
    return blocks, list(classes)


def test_training_finds_the_space_in_which_the_nearest_mean_is_right_and_repeats():
    (known, classes), (tested, truth) = noisy(0), noisy(1)
    head = train_head(known, classes, "model", *HOW)
    assert accuracy(known, classes, tested, truth) < 0.75
    assert accuracy(head.project(known), classes, head.project(tested), truth) > 0.95
    assert np.array_equal(*(train_head(known, classes, "model", 4, 5, 0).weights for _ in "ab"))


def test_the_gradient_is_that_of_the_nearest_class_mean_loss():
    rng = np.random.default_rng(0)
    features, means, step = (rng.normal(size=(rows, 3)) for rows in (5, 4, 5))
    truth = np.eye(4)[rng.integers(4, size=5)]

    def loss(at):
        chances = np.exp(-np.square(at[:, None] - means).sum(axis=2))
        return -np.log((chances * truth).sum(axis=1) / chances.sum(axis=1)).mean()

    slope = (loss(features + 1e-6 * step) - loss(features)) / 1e-6
    assert (loss_gradient(features, means, truth) * step).sum() == pytest.approx(slope, rel=1e-3)


def test_training_on_one_class_is_refused():
    with pytest.raises(InvalidInput, match="two classes"):
        train_head(np.eye(3), ["a", "a", "b"], "model", *HOW)


@pytest.mark.parametrize("content", [b"", b"not a head", b"\x80\x04K\x01."])
def test_a_file_that_is_no_head_is_refused(tmp_path, content):
    (tmp_path / "head").write_bytes(content)
    with pytest.raises(InvalidInput, match="not a file from"):
        read_head(str(tmp_path / "head"))


def test_a_head_decides_what_counts_as_a_difference_and_another_keeps_the_classes(tmp_path):
    mugs, balls = things("mug", 4), things("ball", 4)
    gap = np.mean([m.vector - b.vector for m, b in zip(mugs, balls, strict=True)], axis=0)
    blind = np.eye(WIDTH) - np.outer(gap, gap) / (gap @ gap)
    Head(blind, "model", 1.0).write(tmp_path / "blind")
    robot = Robot(head=str(tmp_path / "blind"), splits="auto", fingerprint="model")
    robot.see(*mugs, *balls)
    assert len(robot.classes()) == 1
    settings = robot.core.settings
    robot.core.configure(settings.updated({"head": ""}))
    robot.check()
    split = robot.classes()
    robot.core.configure(settings)
    assert (len(split), robot.classes()) == (2, split)
    with pytest.raises(WrongEmbedder, match="trained on model"):
        robot.core.restore([], "store", "another model")


def test_the_parts_of_a_split_are_kept_in_the_space_of_the_same_head(tmp_path):
    weights = np.random.default_rng(0).normal(size=(WIDTH, 32))
    Head(weights, "model", 1.0).write(tmp_path / "head")
    robot = Robot(head=str(tmp_path / "head"), splits="auto", fingerprint="model")
    balls = things("ball", 4)
    robot.see(*things("mug", 4), *balls)
    mean = robot.core.classifier.statistics[robot.core.taxonomy.find("things 2").id].mean
    assert mean == pytest.approx(np.mean([b.vector for b in balls], axis=0) @ weights, abs=1e-4)
