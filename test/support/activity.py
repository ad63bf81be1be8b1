"""A robot's life at random: sightings, and an operator who does anything, right or wrong."""

from contextlib import suppress
from dataclasses import replace

from follower_ros.core.identity import derived_id
from follower_ros.core.place import Place, Vector
from follower_ros.errors import Conflict, NotFound
from follower_ros.recognition import corrections, retention
from follower_ros.recognition.questions import VERDICTS, Answer
from follower_ros.recognition.sightings import sighting_of
from follower_ros.recognition.teaching import teach
from support import looks
from support.points import point


def act(robot, rng):
    """Do one thing. Returns its outcome, or None if it was refused."""
    memory = robot.memory
    name = rng.choice(["mug", "key", "box", "Ölkanne", "茶碗"])
    if not memory.objects:
        return robot.observe(_sighting(robot, rng))
    one, other = rng.choices(sorted(memory.objects), k=2)
    moved = rng.choice(sorted(memory.assignments))
    actions = {
        lambda: robot.observe(_sighting(robot, rng)): 12,
        lambda: robot.observe(replace(_sighting(robot, rng), final=False)): 4,
        lambda: _answer(robot, rng): 8,
        lambda: teach(robot, _sighting(robot, rng), name, rng.choice(["", "tools"])): 3,
        lambda: corrections.rename(robot, one, name): 1,
        lambda: corrections.merge(robot, one, other): 2,
        lambda: corrections.reassign(robot, moved, rng.choice([other, ""])): 3,
        lambda: corrections.ignore(robot, one, rng.random() < 0.5): 1,
        lambda: corrections.forget(robot, one, confirmed=True): 0.5,
        lambda: corrections.undo(robot, rng.choice(["", *memory.operations])): 4,
        lambda: _evict(robot): 0.5,
    }
    with suppress(Conflict, NotFound):
        return rng.choices(list(actions), list(actions.values()))[0]()


def _sighting(robot, rng):
    thing, seed = rng.randrange(6), rng.getrandbits(64)
    if robot.settings.method == "paper":
        encounter = point(3 * thing + rng.random(), rng.random())
    else:
        encounter = looks.encounter(thing, seed=seed, frames=2, noise=rng.choice([0.2, 1.5]))
    # A track may lead on from anything, since a tracker can slide from one thing to another.
    earlier = rng.choice(["", "", *list(robot.memory.assignments)[-2:]])
    others = [i for i in (*robot.memory.assignments, *robot.association.unstored) if i != earlier]
    beside = tuple(rng.sample(others, min(len(others), rng.choice([0, 0, 1, 2]))))
    x = rng.choice([thing, thing, rng.randrange(6)])
    place = Place("map", Vector(x, 0, 0), Vector(0.1, 0.1, 0.1), Vector(x, -1, 0), 5, "run")
    encounter = replace(
        encounter,
        id=derived_id(seed),
        continues=earlier,
        visible_with=beside,
        place=rng.choice([place, None]),
    )
    robot.see("camera", encounter.end, [replace(sighting_of(encounter, ""), place=encounter.place)])
    return encounter


def _answer(robot, rng):
    if not robot.memory.questions:
        return None
    question = rng.choice(list(robot.memory.questions.values()))
    options = [candidate.object_id for candidate in question.candidates]
    chosen = rng.sample(options, rng.randint(1, len(options)))
    return robot.answer(Answer(question.id, rng.choices(VERDICTS, [5, 5, 1, 1])[0], tuple(chosen)))


def _evict(robot):
    with robot.change() as outcome:
        retention.evict(robot.memory, robot.sightings)
    return outcome
