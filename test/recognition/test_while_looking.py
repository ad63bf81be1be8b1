"""The operator's word holds while the robot keeps looking, under the default method."""

import random

import pytest

from follower_ros.errors import Conflict
from follower_ros.recognition import corrections, grouping, retention, validation
from follower_ros.recognition.method import Ask, Merge, Move
from follower_ros.recognition.questions import Answer, open_question
from follower_ros.recognition.records import MERGE, Candidate
from follower_ros.storage.memory_store import MemoryStore
from support.points import meaning
from support.room import Room

SPOTS = {"mug 1": 0.0, "mug 2": 1.0, "tin": 2.0, "box": 3.0}
MUGS = "mug 1", "mug 2"


def named_room(seed=0, **options):
    """Each thing is known, and has its own name."""
    room = Room(SPOTS, seed, **options)
    for thing, object_id in zip(SPOTS, room.look(*SPOTS), strict=True):
        corrections.rename(room.robot, object_id, thing)
    for thing in MUGS:
        room.look(thing)
    return room


def walk(room, rng, stops=5):
    for _ in range(stops):
        things = rng.sample(sorted(SPOTS), rng.choice([1, 1, 2, 4]))
        room.look(*things, final=rng.random() < 0.8)
        if rng.random() < 0.4:
            room.look(*things, stay=True)
        if rng.random() < 0.3:
            room.robot.save_sightings()


def say_same(room, one, other):
    memory, robot = room.memory, room.robot
    option = Candidate(other, memory.shown(other), 0.5, 0.5)
    with robot.change():
        ask = Ask(MERGE, memory.shown(one), (option,))
        question = open_question(memory, robot.settings, ask, room.clock.now)
    return robot.answer(Answer(question.id, "same"))


def merge(room, one, other):
    return corrections.merge(room.robot, one, other)


def answer(room, one, other):
    return say_same(room, room.memory.find(one).id, room.memory.find(other).id)


def reassign(room, one, other):
    return corrections.reassign(room.robot, room.memory.newest(room.memory.find(one).id), other)


def misname(room, one, other):
    room.look(one)
    return room.point_at(one, other)


def misname_beside_it(room, one, other):
    room.look(one, other)
    return room.point_at(one, other)


def give_a_new_name(room, one, other):
    room.look(one)
    return room.point_at(one, f"not {other}")


def ignore(room, one, _):
    return corrections.ignore(room.robot, one)


MISTAKES = [merge, answer, reassign, misname, misname_beside_it, give_a_new_name, ignore]


def assert_each_has_its_own(room):
    assert list(validation.problems(room.memory)) == []
    for thing, x in SPOTS.items():
        assert set(room.things_in(thing)) == {thing}
        assert room.spot_of(thing) == pytest.approx(x)
        latest = room.robot.sightings.latest(room.memory.find(thing).id)
        assert room.truth[latest.sighting.encounter_id] == thing
    assert len(room.memory.objects) == len(SPOTS)
    for thing in room.shown:
        assert room.object_of(thing) == room.memory.find(thing).id


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("mistake", MISTAKES)
def test_after_a_mistake_a_walk_and_undo_each_has_its_own_encounters_and_place(mistake, seed):
    room, rng = named_room(seed, likeness=0.2), random.Random(seed)
    mistake(room, *rng.sample(MUGS, 2))
    walk(room, rng)
    room.look(*MUGS)
    corrections.undo(room.robot, "")
    assert_each_has_its_own(room)
    walk(room, rng, 2)
    assert_each_has_its_own(room)


@pytest.mark.parametrize("seed", range(8))
def test_any_mistakes_with_walks_between_them_can_all_be_undone(seed):
    room, rng = named_room(seed, max_encounters_per_object=4), random.Random(seed)
    operations = []
    for _ in range(3):
        names = [thing for thing in SPOTS if room.memory.named(thing)]
        if len(names) > 1:
            operations.append(rng.choice(MISTAKES)(room, *rng.sample(names, 2)).operation_id)
        walk(room, rng, 3)
    for operation in filter(None, reversed(operations)):
        walk(room, rng, 1)
        corrections.undo(room.robot, operation)
    assert_each_has_its_own(room)


@pytest.mark.parametrize("restart", [False, True])
def test_undo_parts_the_sightings_and_places_of_which_nothing_was_stored(tmp_path, restart):
    with MemoryStore(tmp_path) as store:
        room = named_room(store=store)
        merge(room, "mug 2", "mug 1")
        room.look("mug 2", final=False)
        room.robot.save_sightings()
        if restart:
            room.restart(store)
        corrections.undo(room.robot, "")
        assert_each_has_its_own(room)
        room.restart(store)
        assert_each_has_its_own(room)
        latest = room.robot.sightings.latest(room.memory.find("mug 2").id)
        assert latest.sighting.encounter_id == list(room.truth)[-1]


def test_undo_fetches_back_what_an_older_look_alike_took_for_want_of_the_right_object():
    room = Room({**SPOTS, "mug 3": 4.0}, likeness=0.8)
    one, other, third = room.look(*MUGS, "mug 3")
    merge(room, one, other)
    assert set(room.look(*MUGS)) == {other, third}
    corrections.undo(room.robot, "")
    assert [room.things_in(i) for i in (one, other, third)] == [
        ["mug 1"] * 2,
        ["mug 2"] * 2,
        ["mug 3"],
    ]


def repair(room, step):
    with room.robot.change():
        grouping.repair(room.memory, [step])


def test_no_repair_parts_what_the_operator_merged_or_a_name_from_what_it_was_given_to():
    room = named_room()
    shown, own = room.memory.shown(room.memory.find("mug 1").id), room.things_in("mug 1")
    repair(room, Move((shown,), None))
    assert room.things_in("mug 1") == own
    there = room.memory.members(merge(room, "tin", "mug 1").object_id)
    repair(room, Move(tuple(there), None))
    assert room.memory.members(room.memory.find("mug 1").id) == there


def test_undo_takes_back_the_repairs_that_followed_from_the_mistake():
    room = named_room()
    before, stray = meaning(room.memory), room.memory.newest(room.memory.find("mug 1").id)
    reassign(room, "mug 2", "mug 1")
    repair(room, Move((stray,), None))
    corrections.undo(room.robot, "")
    assert meaning(room.memory) == before


def test_undo_does_not_take_away_a_name_that_was_given_to_a_stray_since():
    room = named_room()
    stray = room.memory.newest(room.memory.find("mug 1").id)
    operation = reassign(room, "mug 2", "mug 1").operation_id
    repair(room, Move((stray,), None))
    corrections.rename(room.robot, room.memory.object_of(stray), "cup")
    with pytest.raises(Conflict, match="cup"):
        corrections.undo(room.robot, operation)


@pytest.mark.parametrize("mistake", [merge, ignore])
def test_undo_holds_though_the_robot_has_since_merged_the_object(mistake):
    room = Room(SPOTS)
    older, one, other = (room.look(thing)[0] for thing in ("box", *MUGS))
    before = meaning(room.memory)
    repair(room, Merge(mistake(room, one, other).object_id, older))
    corrections.undo(room.robot, "")
    assert sorted(room.things_in(i) for i in room.memory.objects) == [
        ["box"],
        *map(list, zip(MUGS)),
    ]
    assert {one, other} <= before[0].keys() & room.memory.objects.keys()
    assert not any(record.ignored for record in room.memory.objects.values())


@pytest.mark.parametrize("looked_away", [False, True])
@pytest.mark.parametrize("final", [False, True])
@pytest.mark.parametrize("located", [False, True])
def test_a_name_moves_to_the_thing_pointed_at_from_another_in_view(located, final, looked_away):
    room = Room(SPOTS, likeness=0.3, located=located)
    room.look(*MUGS, final=final)
    room.point_at("mug 1", "tea")
    if looked_away:
        room.look(*MUGS, final=final)
    before = meaning(room.memory)
    taught = room.point_at("mug 2", "tea")
    other = room.object_of("mug 1")
    assert f"Another thing in view had that name, and is now object {other[:8]}" in taught.message
    for stay in (True, True, False):
        assert room.object_of("mug 2") == taught.object_id != room.object_of("mug 1")
        assert set(room.things_in("tea")) == {"mug 2"}
        assert not located or room.spot_of("tea") == SPOTS["mug 2"]
        room.look(*MUGS, stay=stay, final=False)
    corrections.undo(room.robot, "")
    assert meaning(room.memory) == before
    assert room.object_of("mug 1") == taught.object_id


@pytest.mark.parametrize("final", [False, True])
def test_pointing_past_a_look_alike_that_took_the_name_keeps_the_earlier_lesson(final):
    room = Room(SPOTS, likeness=0.85, located=False)
    room.look("mug 1", final=False)
    tea = room.point_at("mug 1", "tea").object_id
    lesson = room.memory.shown(tea)
    assert room.look("mug 2", final=final) == [tea]
    assert "Another thing in view had that name" in room.point_at("mug 1", "tea").message
    assert room.object_of("mug 1") == tea != room.object_of("mug 2")
    assert room.memory.shown(tea) == lesson
    assert room.things_in("tea") == ["mug 1"] * 2


@pytest.mark.parametrize("join", [merge, answer])
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_joining_an_ignored_object_and_another_says_which_they_now_are(join, named, order):
    room = Room(SPOTS)
    fragment, other = room.look("tin") + room.look("box")
    ignore(room, fragment, "")
    if named:
        corrections.rename(room.robot, other, "box")
    update = join(room, *(fragment, other)[::order])
    assert room.memory.objects[update.object_id].ignored != named
    assert ("no longer ignored" if named else "is ignored now") in update.message


def test_moving_an_encounter_to_an_ignored_object_says_that_it_is_ignored():
    room = named_room()
    ignore(room, "tin", "")
    assert "is ignored now" in reassign(room, "mug 1", "tin").message
    assert "ignored" not in reassign(room, "mug 2", "box").message


def test_a_full_store_drops_by_the_last_sighting_and_never_what_is_in_view():
    room = Room(SPOTS)
    still, glimpsed, unseen = (room.look(thing)[0] for thing in ("mug 1", "tin", "box"))
    room.look("tin", final=False)
    room.look("mug 1", final=False)
    for left in ({still, glimpsed}, {still}, {still}):
        with room.robot.change():
            retention.evict(room.memory, room.robot.sightings)
        assert unseen not in room.memory.objects
        assert room.memory.objects.keys() == left
