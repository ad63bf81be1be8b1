from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from follower_ros.classes.head import Head
from follower_ros.errors import Conflict, InvalidInput
from follower_ros.storage.class_store import ClassStore
from support.kinds import WIDTH, Robot, thing


def shaped(kind, number, **fields):
    made = thing(kind, number, **fields)
    return replace(made, shape=made.vector)


def taught(journal=None, **settings):
    robot = Robot(journal, fingerprint="model", **settings)
    for kind in ("mug", "ball", "box"):
        robot.see(*(shaped(kind, number, taught_class=kind) for number in range(4)))
    return robot


def examples(class_name, kind):
    return [(class_name, shaped(kind, 100 + number)) for number in range(16)]


def class_for(robot, kind):
    found = robot.core.taxonomy.classes.get(robot.core.classifier.classify(shaped(kind, 50))[0])
    return found and found.name


def test_examples_move_a_mean_through_a_restart_and_until_they_are_undone(tmp_path):
    with closing(ClassStore(tmp_path)) as store:
        robot = taught(store)
        before = robot.classes()
        assert class_for(robot, "teacup") != "mug"
        update, learnt = robot.core.learn(examples("mug", "teacup"), "model")
        assert (learnt.tested, learnt.before, learnt.after, learnt.head_tuned) == (8, 1, 1, False)
        robot.restart(store, "model")
        assert (class_for(robot, "teacup"), robot.classes()) == ("mug", before)
        robot.core.undo(update.operation_id)
        assert class_for(robot, "teacup") != "mug"


def test_the_accuracy_shows_examples_that_take_another_classs_objects():
    robot = taught()
    robot.see(shaped("ball", 9, taught_class="box"))
    _, learnt = robot.core.learn(examples("mug", "teacup"), "model")
    assert learnt.before == learnt.after == pytest.approx(8 / 9)
    copies = [("mug", shaped("ball", 0))] * 1000
    assert robot.core.learn(copies, "model")[1].after == pytest.approx(7 / 9)


def test_a_head_is_tuned_in_the_store_and_its_file_stays(tmp_path):
    weights = np.random.default_rng(0).normal(size=(WIDTH, 8)).astype(np.float32) / 30
    Head(weights, "model", 1.0).write(head := tmp_path / "head")
    written = head.read_bytes()
    with closing(ClassStore(tmp_path)) as store:
        robot = taught(store, head=str(head))
        first, learnt = robot.core.learn(examples("mug", "teacup"), "model")
        assert (learnt.tested, learnt.after, learnt.head_tuned) == (4, 1, True)
        tuned = robot.core.classifier.space.weights
        assert not np.allclose(tuned, weights)
        robot.restart(store, "model", head=str(head))
        assert np.array_equal(robot.core.classifier.space.weights, tuned)
        second, _ = robot.core.learn(examples("box", "crate"), "model")
        with pytest.raises(Conflict, match="undo that first"):
            robot.core.undo(first.operation_id)
        robot.core.undo(second.operation_id)
        robot.core.undo(first.operation_id)
        assert np.array_equal(robot.core.classifier.space.weights, weights)
    assert head.read_bytes() == written


def test_examples_of_another_embedder_are_refused_or_no_longer_count():
    robot = taught()
    short = replace(shaped("mug", 9), vector=np.ones(3))
    for given, fingerprint in ((examples("mug", "teacup"), "other"), ([("mug", short)], "model")):
        with pytest.raises(InvalidInput, match="not from the embedder"):
            robot.core.learn(given, fingerprint)
    robot.core.learn(examples("mug", "teacup"), "model")
    robot.core.restore(sorted(robot.log.values(), key=lambda change: change[0]), "store", "other")
    assert class_for(robot, "teacup") != "mug"
