"""The robot goes on learning between a change to classes and its undo, or its answer."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from follower_ros.classes.settings import ClassSettings
from follower_ros.errors import Conflict, InvalidInput, NotFound
from support.kinds import Robot, names, thing, vector


def shaped(kind, count=1, first=0, **fields):
    numbers = range(first, first + count)
    return [thing(kind, n, shape=vector(kind, n), **fields) for n in numbers]


REST = "other things"
CUPS, COWS, BOX = shaped("cup", 4), shaped("cow", 4), shaped("box")
DOGS = [replace(dog, shape=vector("cow", 0, 0) + 0.9 * dog.shape) for dog in shaped("dog", 4)]


@pytest.fixture
def robot():
    robot = Robot()
    robot.see(*CUPS, *COWS)
    return robot


def accept(robot, *given):
    return robot.core.answer(robot.question().id, "accept", given)


def offered(robot):
    objects, parts = robot.core.classifier.objects, robot.core.splits.parts_now(robot.question())
    return {part.name: names(objects[i] for i in part.object_ids) for part in parts}


def tree(robot):
    return [record.name for record in robot.core.taxonomy.ordered()]


@pytest.mark.parametrize("given", [("cup", "cow"), ("things", "cow")])
@pytest.mark.parametrize("late", [BOX, shaped("cup", 1, 4), BOX + shaped("pen") + shaped("key")])
def test_an_undone_split_leaves_the_class_as_it_was_and_paused(robot, given, late):
    split = accept(robot, *given)
    robot.see(*late)
    assert len(tree(robot)) <= 4
    robot.core.undo(split.operation_id)
    robot.see(*shaped("fork", 4))
    assert robot.classes() == {"things": names(CUPS + COWS + late + shaped("fork", 4))}
    assert (tree(robot), robot.core.splits.open()) == (["things"], [])
    robot.wait(ClassSettings().split_pause)
    assert robot.question()


def test_a_class_given_below_an_undone_split_is_kept_beside_it(robot):
    split = accept(robot, "cup", "cow")
    robot.see(*BOX)
    robot.core.rename("other things", "box")
    robot.core.assign("box 0", "box")
    robot.core.undo(split.operation_id)
    assert robot.classes() == {"things": names(CUPS + COWS), "box": ["box 0"]}


@pytest.mark.parametrize("change", ["rename", "delete"])
def test_a_change_to_the_root_is_undone_after_the_robot_has_made_another(change):
    robot = Robot(splits="never")
    robot.see(*shaped("cup", taught_class="cup"))
    if change == "rename":
        robot.core.rename("things", "stuff")
    else:
        robot.core.delete("things")
    robot.see(*BOX)
    robot.core.undo("")
    assert robot.classes() == {"cup": ["cup 0"], "things": ["box 0"]}
    assert tree(robot) == ["things", "cup"]


def test_a_proposal_is_made_afresh_when_another_kind_comes(robot):
    stale = robot.question().id
    robot.see(*DOGS)
    assert list(offered(robot).values()) == [names(CUPS), names(COWS), names(DOGS)]
    with pytest.raises(Conflict, match="has changed"):
        robot.core.answer(stale, "accept", ["cup", "cow"])
    robot.core.answer(robot.question().id, "refuse")
    robot.see(*shaped("fork", 4))
    robot.wait(ClassSettings().split_pause)
    assert len(offered(robot)) == 4


def test_an_answer_that_overtakes_the_check_does_not_call_dogs_cows(robot):
    robot.core.follow([robot.write(dog) for dog in DOGS])
    with pytest.raises(Conflict, match="has changed"):
        accept(robot, "cup", "cow")


def test_a_split_that_was_asked_for_keeps_its_names_and_gains_a_part(robot):
    robot.core.split("things", 2, False, ["cup", "cow"])
    robot.see(*DOGS)
    assert offered(robot) == {"cup": names(CUPS), "cow": names(COWS), "things 3": names(DOGS)}


def test_a_suggested_word_is_sought_again_when_its_part_grows(robot):
    words = robot.core.names
    cups, cows = (part.id for part in robot.question().parts)
    with robot.core.taxonomy.transaction():
        words.take({cups: "cup", cows: "cow"}, words.tree())
    assert not words.wanted()
    robot.see(DOGS[0])
    assert (words.outgrown(), list(words.wanted())) == (True, [cows])
    with robot.core.taxonomy.transaction():
        words.take({cows: ""}, words.tree())
    assert (list(offered(robot)), words.outgrown()) == (["cup", "things 2"], False)


@pytest.mark.parametrize(
    ("last", "called"),
    [([], REST), ([""], REST), ([REST], REST), (["box"], "box")],
)
def test_what_fits_no_group_is_shown_and_may_be_named(robot, last, called):
    robot.see(*BOX)
    assert offered(robot)["other things"] == ["box 0"]
    assert f'"{called}"' in accept(robot, "cup", "cow", *last).message
    assert robot.classes() == {"cup": names(CUPS), "cow": names(COWS), called: ["box 0"]}


def test_an_ignored_object_can_be_given_a_class(robot):
    robot.see(replace(CUPS[0], vector=None, shape=None))
    robot.restart()
    assert "ignored" in robot.core.assign("cup 0", "mug").message
    robot.core.assign(CUPS[0].id[:8], "beaker")
    robot.core.undo("")
    robot.see(CUPS[0])
    assert robot.class_of(CUPS[0]) == "mug"


@pytest.mark.parametrize("seed", range(20))
def test_every_member_is_shown_and_undoing_everything_leaves_one_class(seed):
    rng, robot = random.Random(seed), Robot(split_pause=0.0)
    core, seen = robot.core, []
    for step in range(60):
        kind = rng.choice(["cup", "cow", "pen", f"odd{step}"])
        seen += shaped(kind, 1, step)
        robot.see(seen[-1])
        for split in core.splits.open():
            shown = [i for part in core.splits.parts_now(split) for i in part.object_ids]
            assert sorted(shown) == sorted(core.classifier.members(split.class_id))
            if rng.random() < 0.3:
                core.answer(split.id, "accept")
        with suppress(InvalidInput, NotFound):
            if (draw := rng.random()) < 0.05:
                core.split(rng.choice(sorted(core.taxonomy.leaves)), 2, True, [])
            elif draw < 0.1:
                core.undo("")
        assert core.classifier.statistics.keys() <= core.taxonomy.leaves
    with pytest.raises(NotFound):
        while True:
            core.undo("")
    assert (tree(robot), robot.classes()) == (["things"], {"things": names(seen)})
