import cProfile
from dataclasses import replace

import pytest

from follower_ros.classes.summary import ObjectSummary
from follower_ros.errors import Conflict, NotFound
from support.kinds import Robot, names, thing, things, vector


@pytest.fixture
def robot():
    robot = Robot(splits="never")
    robot.see(thing("mug", 0, taught_class="mug"), thing("ball", 0, taught_class="ball"))
    return robot


def test_a_robot_with_no_taught_class_starts_from_one_root():
    robot = Robot()
    robot.see(thing("mug", 0), thing("ball", 0))
    assert robot.classes() == {"things": ["ball 0", "mug 0"]}


def test_a_never_seen_object_gets_the_class_of_the_nearest_mean(robot):
    robot.see(thing("mug", 1), thing("ball", 1), thing("mug", 2, taught_class=" MUG"))
    assert robot.classes() == {"mug": names(things("mug", 3)), "ball": names(things("ball", 2))}


def test_one_mug_seen_a_thousand_times_counts_once():
    robot = Robot()
    robot.see(*things("mug", 7))
    for count in range(1000):
        robot.core.follow([robot.write(thing("mug", 0, vector=vector("mug", count + 10)))])
    robot.check()
    (history,) = robot.core.taxonomy.histories.values()
    assert (history.points[-1].objects, robot.events) == (7, [])


def test_an_object_whose_views_changed_is_classified_again_unless_it_was_given_its_class(robot):
    robot.see(thing("mug", 1), thing("mug", 2))
    robot.core.assign("mug 2", "mug")
    robot.see(*(thing("mug", n, vector=vector("ball", 9)) for n in (1, 2)))
    assert robot.classes() == {"mug": ["mug 0", "mug 2"], "ball": ["ball 0", "mug 1"]}


def test_an_assignment_overrules_the_taught_class_until_another_is_taught(robot):
    robot.core.assign("mug 0", "cup")
    robot.see(thing("mug", 0, taught_class="mug", vector=vector("mug", 5)))
    assert robot.class_of(thing("mug", 0)) == "cup"
    robot.see(thing("mug", 0, taught_class="beaker"))
    assert robot.class_of(thing("mug", 0)) == "beaker"


def test_a_merged_object_hands_its_given_class_and_its_id_to_its_heir(robot):
    going, heir = thing("mug", 1), thing("mug", 2)
    robot.see(going, heir)
    robot.core.assign(going.id, "cup")
    robot.see(ObjectSummary(going.id, None, merged_into=heir.id))
    assert robot.classes()["cup"] == ["mug 2"]
    robot.core.assign(going.id[:8], "ball")
    assert robot.class_of(heir) == "ball"


def test_a_forgotten_object_leaves_the_statistics_and_cannot_be_found(robot):
    robot.see(thing("mug", 1), ObjectSummary(thing("mug", 0).id, None))
    mean = robot.core.classifier.statistics[robot.core.taxonomy.find("mug").id].mean
    assert mean == pytest.approx(vector("mug", 1))
    assert thing("mug", 0).id not in robot.core.taxonomy.members
    with pytest.raises(NotFound):
        robot.core.assign("mug 0", "ball")


def test_an_object_that_is_no_longer_ignored_returns_to_its_given_class(robot):
    mug = thing("mug", 1)
    robot.see(mug)
    robot.core.assign(mug.id, "ball")
    robot.see(replace(mug, vector=None))
    assert robot.classes()["ball"] == ["ball 0"]
    robot.see(mug)
    assert robot.class_of(mug) == "ball"


def test_assigning_and_renaming_are_undone_latest_first(robot):
    core, before = robot.core, robot.classes()
    assigned = core.assign("mug 0", "cup").operation_id
    core.assign("mug 0", "ball")
    core.rename("ball", "toy")
    with pytest.raises(Conflict, match="changed again"):
        core.undo(assigned)
    for _ in range(3):
        core.undo("")
    assert robot.classes() == before
    assert core.taxonomy.named("cup") is None
    core.undo(assigned)
    with pytest.raises(NotFound):
        core.undo("")


def test_the_history_stays_short_and_keeps_its_start():
    robot = Robot(splits="never", min_objects=1000)
    robot.see(*things("mug", 150))
    (history,) = robot.core.taxonomy.histories.values()
    counts = [point.objects for point in history.points]
    assert (counts[0], counts[-1], counts) == (1, 150, sorted(counts))
    assert len(counts) <= 64


def test_only_an_empty_class_can_be_deleted_and_undo_brings_it_back(robot):
    core = robot.core
    robot.see(thing("ball", 1))
    core.split("ball", 2, True, ["red", "blue"])
    with pytest.raises(Conflict, match="holds 2 objects"):
        core.delete("ball")
    for name in ("ball 0", "ball 1"):
        core.assign(name, "mug")
    before = core.taxonomy.ordered()
    core.delete("BALL")
    assert [record.name for record in core.taxonomy.ordered()] == ["things", "mug"]
    core.undo("")
    assert core.taxonomy.ordered() == before
    core.undo("")
    core.undo("")
    assert robot.classes() == {"mug": ["mug 0"], "red": ["ball 0"], "blue": ["ball 1"]}


def test_the_work_of_restoring_grows_no_faster_than_the_log():
    def calls(count):
        """Objects in many classes, and as many in one chain of merges."""
        log = [thing("mug", n, taught_class=f"class {n % (count // 5)}") for n in range(count)]
        log += [ObjectSummary(str(n), None, merged_into=str(n + 1)) for n in range(count)]
        log += [replace(thing("ball", 0), id=str(count))]
        core, profile = Robot().core, cProfile.Profile()
        profile.runcall(core.restore, list(enumerate(log, 1)))
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(1000) < 11 * calls(100)


def shaped(kind, number, room="", **fields):
    """Its class block is mostly of the room, and its shape block of the kind."""
    whole = 3 * vector(room, 0) + vector(kind, number)
    return thing(kind, number, vector=whole, shape=vector(kind, number), **fields)


def test_a_class_goes_by_the_object_and_not_by_its_room():
    robot, mug = Robot(splits="never"), shaped("mug", 1, "garden")
    robot.see(shaped("mug", 0, "kitchen", taught_class="mug"))
    robot.see(shaped("ball", 0, "garden", taught_class="ball"), mug)
    assert robot.class_of(mug) == "mug"


def test_an_object_unlike_every_class_is_only_a_thing():
    robot = Robot(splits="never")
    robot.see(shaped("mug", 0, taught_class="mug"), shaped("box", 0), shaped("mug", 1))
    assert robot.classes() == {"mug": ["mug 0", "mug 1"], "things": ["box 0"]}


@pytest.mark.parametrize("box_comes", ["first", "after the proposal"])
def test_a_split_does_not_call_a_box_a_mug(box_comes):
    robot, box = Robot(), shaped("box", 0)
    mugs, balls = ([shaped(kind, n) for n in range(4)] for kind in ("mug", "ball"))
    robot.see(*([box, *mugs, *balls] if box_comes == "first" else [*mugs, *balls, box]))
    split = robot.core.answer(robot.question().id, "accept", [])
    assert robot.classes()["other things"] == ["box 0"]
    assert sorted(robot.classes().values()) == [names(balls), ["box 0"], names(mugs)]
    robot.core.undo(split.operation_id)
    assert [record.name for record in robot.core.taxonomy.ordered()] == ["things"]


def test_what_the_operator_put_in_a_class_goes_to_one_of_its_parts():
    robot, kinds = Robot(splits="never"), ["car"] * 4 + ["ball"] * 4
    robot.see(*(shaped(kind, n, taught_class="toys") for n, kind in enumerate(kinds)))
    robot.core.split("toys", 2, False, ["cars", "balls"])
    robot.see(shaped("kite", 0, taught_class="toys"))
    robot.core.answer(robot.question().id, "accept", [])
    assert sorted(robot.classes()) == ["balls", "cars"]


@pytest.mark.parametrize(
    ("spread", "given", "proposed"), [(1.1, "", 1), (1.1, "toys", 0), (0.3, "toys", 1)]
)
def test_a_class_that_the_operator_filled_needs_stronger_evidence_for_a_split(
    spread, given, proposed
):
    robot = Robot()
    for number in range(8):
        for kind in ("car", "ball"):
            robot.see(thing(kind, number, vector=vector(kind, number, spread), taught_class=given))
    assert len(robot.core.splits.open()) == proposed
