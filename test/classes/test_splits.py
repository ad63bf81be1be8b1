import pytest

from follower_ros.classes.settings import ClassSettings
from follower_ros.classes.summary import ObjectSummary
from follower_ros.errors import Conflict, InvalidInput, NotFound
from support.kinds import Robot, names, thing, things

MUGS, BALLS = things("mug", 4), things("ball", 3)
PAUSE = ClassSettings().split_pause


@pytest.fixture
def robot():
    robot = Robot()
    robot.see(*MUGS, *BALLS)
    return robot


def accept(robot, *given):
    return robot.core.answer(robot.question().id, "accept", given)


def test_a_proposal_changes_no_class_and_is_made_once(robot):
    robot.see(*things("ball", 3, first=3))
    assert [event.state for event in robot.events] == ["proposed"]
    assert [part.name for part in robot.question().parts] == ["things 1", "things 2"]
    assert list(robot.classes()) == ["things"]


def test_accepting_replaces_the_leaf_and_places_objects_that_came_meanwhile(robot):
    robot.see(thing("ball", 3))
    (event,) = accept(robot, "mug", "ball").events
    assert robot.classes() == {"mug": names(MUGS), "ball": names(things("ball", 4))}
    assert (event.state, [len(part.object_ids) for part in event.parts]) == ("applied", [4, 4])
    assert [c.name for c in robot.core.taxonomy.path(event.parts[1].id)] == ["things", "ball"]


def pictures(robot):
    objects, parts = robot.core.classifier.objects, robot.core.splits.parts_now(robot.question())
    return [[objects[i].shown for i in part.object_ids] for part in parts]


def test_a_late_answer_applies_only_once_every_member_was_shown_in_its_part(robot):
    early = pictures(robot)
    robot.see(thing("ball", 3), ObjectSummary(MUGS[0].id, None))
    mugs, balls = pictures(robot)
    assert (sorted(mugs), sorted(balls)) == (names(MUGS[1:]), names(things("ball", 4)))
    for shown in (early[0] + early[1], [*mugs, balls[-1], *balls[:-1]]):
        with pytest.raises(Conflict, match="changed since"):
            robot.core.answer(robot.question().id, "accept", [], shown)
    robot.core.answer(robot.question().id, "accept", ["mug", ""], early[0] + balls)
    assert robot.classes() == {"mug": sorted(mugs), "things 2": sorted(balls)}
    assert [record.made_up for record in robot.core.taxonomy.ordered()] == [False, False, True]


@pytest.mark.parametrize("step", [3600, 1e9])
def test_a_proposal_expires_though_the_clock_steps_back(robot, step):
    robot.wait(-step)
    robot.wait(robot.core.settings.question_lifetime)
    assert [event.state for event in robot.events] == ["proposed", "refused"]
    robot.wait(PAUSE)
    robot.see(*things("fork", 3))
    assert robot.question()


def test_splits_go_ahead_under_generated_names_if_so_set():
    robot = Robot(splits="auto")
    robot.see(*MUGS, *BALLS, *things("fork", 3))
    assert [event.state for event in robot.events] == ["proposed", "applied"] * 2
    assert sorted(robot.classes().values()) == [names(BALLS), names(things("fork", 3)), names(MUGS)]
    assert any(name.endswith(".2") for name in robot.classes())


def test_a_split_leaves_other_classes_untouched(robot):
    robot.see(*(thing("fork", n, taught_class="fork") for n in range(3)))
    forks = robot.core.classifier.statistics[robot.core.taxonomy.find("fork").id]
    mean = forks.mean
    accept(robot)
    assert forks.mean is mean
    assert robot.core.taxonomy.find("fork").id not in robot.core.classifier.changed


def test_a_taught_example_joins_a_child_and_moves_its_mean(robot):
    accept(robot, "mug", "ball")
    robot.see(thing("beaker", 0, taught_class="mug"), thing("beaker", 1))
    assert robot.classes()["mug"] == ["beaker 0", "beaker 1", *names(MUGS)]


def test_teaching_a_class_that_is_split_picks_the_nearest_of_its_parts(robot):
    accept(robot, "mug", "ball")
    robot.see(thing("ball", 8, taught_class="toy"), thing("ball", 9, taught_class="things"))
    assert robot.class_of(thing("ball", 9)) == "ball"


def test_a_part_may_keep_the_name_of_the_class(robot):
    robot.core.rename("things", "mug")
    operation = accept(robot, "mug", "ball").operation_id
    assert [c.name for c in robot.core.taxonomy.ordered()] == ["mug and ball", "mug", "ball"]
    robot.core.undo(operation)
    assert robot.classes() == {"mug": names(MUGS + BALLS)}


def test_a_part_with_the_name_of_another_leaf_joins_it(robot):
    robot.see(thing("ball", 9, taught_class="toy"))
    operation = accept(robot, "things", "Toy").operation_id
    assert robot.classes() == {"things": names(MUGS), "toy": [*names(BALLS), "ball 9"]}
    robot.core.undo(operation)
    assert robot.classes()["toy"] == ["ball 9"]


def test_parts_of_one_name_are_one_class():
    robot = Robot(splits="never")
    robot.see(*MUGS, *BALLS, *things("cup", 3))
    robot.core.split("things", 0, True, ["mug", "ball", "Mug"])
    assert robot.classes() == {"mug": names(MUGS + things("cup", 3)), "ball": names(BALLS)}


@pytest.mark.parametrize("given", [["one"], ["same", "SAME"], ["a", "b" * 101], ["a", "\x1b[2J"]])
def test_bad_names_are_refused_and_the_question_stays_open(robot, given):
    with pytest.raises(InvalidInput):
        accept(robot, *given)
    assert robot.question()
    assert len(robot.core.taxonomy.classes) == 1


def test_the_first_answer_wins_and_may_be_repeated(robot):
    question = robot.question().id
    accept(robot, "mug", "ball")
    assert not robot.core.answer(question[:8], "accept", ["mug", "ball"]).events
    for answer in (("refuse",), ("accept", ["cup", "ball"])):
        with pytest.raises(Conflict, match="already answered"):
            robot.core.answer(question, *answer)
    with pytest.raises(NotFound):
        robot.core.answer("0" * 8, "same")


def turn_down(robot, how):
    if how == "undo":
        return robot.core.undo(accept(robot).operation_id)
    return robot.core.answer(robot.question().id, how)


@pytest.mark.parametrize("how", ["refuse", "cant_tell", "undo"])
def test_a_split_that_was_turned_down_returns_only_with_new_evidence(robot, how):
    (event,) = turn_down(robot, how).events
    assert event.state == ("undone" if how == "undo" else "refused")
    robot.wait(1000 * PAUSE)
    robot.see(*things("mug", 2, first=4), thing("ball", 3), *things("fork", 2))
    assert not robot.core.splits.open()
    robot.see(thing("fork", 2))
    assert len(robot.question().parts) == 3


@pytest.mark.parametrize("how", ["refuse", "cant_tell", "undo"])
def test_a_flood_of_new_objects_brings_a_split_back_only_after_ever_longer_pauses(robot, how):
    for pause, kind in ((PAUSE, "fork"), (2 * PAUSE, "cup"), (4 * PAUSE, "pen")):
        turn_down(robot, how)
        robot.see(*things(kind, 8))
        robot.wait(pause - 1)
        assert not robot.core.splits.open()
        robot.wait(1)
    assert len(robot.question().parts) == 5


def test_a_clock_that_goes_back_ends_the_pause(robot):
    robot.wait(100)
    turn_down(robot, "refuse")
    robot.see(*things("fork", 3))
    robot.wait(-50)
    assert robot.question()


def test_an_unanswered_proposal_expires_and_returns_after_a_few_new_objects(robot):
    question = robot.question()
    robot.now = question.expires
    with pytest.raises(Conflict, match="expired"):
        accept(robot)
    assert [event.state for event in robot.core.expire().events] == ["refused"]
    robot.wait(PAUSE)
    robot.see(*things("mug", 2, first=4))
    assert not robot.core.splits.open()
    robot.see(thing("mug", 6))
    assert robot.question().id != question.id


def test_a_proposal_is_withdrawn_when_a_part_is_forgotten(robot):
    robot.see(*(ObjectSummary(ball.id, None) for ball in BALLS))
    assert [event.state for event in robot.events] == ["proposed", "refused"]
    robot.see(*things("ball", 3, first=3))
    assert not robot.core.splits.open()


def test_open_proposals_are_capped_and_the_next_comes_once_there_is_room():
    robot = Robot(max_open_questions=1)
    for name in "ab":
        robot.see(*(thing(f"{name}{n // 3}", n, taught_class=name) for n in range(6)))
    robot.core.answer(robot.question().id, "refuse")
    robot.check()
    assert robot.question().class_id == robot.core.taxonomy.find("b").id


def test_a_split_whose_part_was_split_is_undone_after_that_one(robot):
    first = accept(robot, "mug", "ball").operation_id
    robot.core.split("mug", 2, True, [])
    with pytest.raises(Conflict, match="split since"):
        robot.core.undo(first)
    with pytest.raises(Conflict, match="split already"):
        robot.core.split("mug", 2, True, [])
    robot.core.undo("")
    robot.see(thing("mug", 7, taught_class="mug"))
    robot.core.undo(first)
    assert robot.classes() == {"things": names([*MUGS, *BALLS, thing("mug", 7)])}


def test_asking_for_a_split_replaces_the_open_proposal(robot):
    events = robot.core.split("things", 3, False, []).events
    assert [event.state for event in events] == ["refused", "proposed"]
    assert len(robot.question().parts) == 3
