import pytest

from support.kinds import Robot, things

MUGS, BALLS = things("mug", 4), things("ball", 4)


def suggest(robot, tree=None, **other_words):
    """As a naming node would, which calls a class by the one kind that it holds."""
    core, words = robot.core, {}
    for entry in tree or core.names.tree():
        kinds = {core.classifier.objects[i].name.split()[0] for i in entry.object_ids}
        if not entry.name:
            kind = kinds.pop() if len(kinds) == 1 else ""
            words[entry.id] = other_words.get(kind, kind)
    with core.taxonomy.transaction():
        core.names.take(words)


def robot_with(**settings):
    robot = Robot(**settings)
    robot.see(*MUGS, *BALLS)
    return robot


def test_a_proposal_gets_words_and_accepting_keeps_them():
    robot = robot_with()
    suggest(robot)
    assert [part.name for part in robot.question().parts] == ["mug", "ball"]
    assert not robot.core.names.wanted()
    assert robot.core.names.as_named_now(robot.events[0]).parts[0].name == "mug"
    robot.core.answer(robot.question().id, "accept")
    assert list(robot.classes()) == ["mug", "ball"]


def test_a_split_that_went_ahead_is_named_afterwards_and_undone_as_one():
    robot = robot_with(splits="auto")
    suggest(robot)
    assert list(robot.classes()) == ["mug", "ball"]
    assert robot.core.undo("").message == 'Undone: Split "things" into "mug", "ball".'
    assert list(robot.classes()) == ["things"]


@pytest.mark.parametrize("typed", [(), ("mine", "")])
def test_what_the_operator_accepted_or_typed_meanwhile_stays(typed):
    robot = robot_with()
    asked = robot.core.names.tree()
    robot.core.answer(robot.question().id, "accept", typed)
    before = robot.classes()
    suggest(robot, asked)
    assert robot.classes() == before
    assert not robot.core.names.wanted()


@pytest.mark.parametrize("splits", ["ask", "auto"])
@pytest.mark.parametrize("word", ["Things", "mug", ""])
def test_a_word_that_is_taken_or_missing_leaves_the_number(splits, word):
    robot = robot_with(splits=splits)
    suggest(robot, ball=word)
    (split,) = robot.core.taxonomy.splits.values()
    assert [part.name for part in split.parts] == ["mug", "things 2"]


def test_a_class_that_outgrew_its_word_hands_it_to_its_part():
    robot = robot_with(splits="auto")
    suggest(robot)
    robot.core.configure(robot.core.settings.updated({"splits": "never"}))
    for shoe in things("shoe", 4):
        robot.see(shoe)
        robot.core.assign(shoe.id, "mug")
    robot.core.split("mug", 2, True, ())
    suggest(robot)
    taxonomy = robot.core.taxonomy
    assert {*robot.classes()} == {"mug", "shoe", "ball"}
    parent = taxonomy.classes[taxonomy.named("shoe").parent_id]
    assert sorted(parent.name.split(" and ")) == ["mug", "shoe"]
