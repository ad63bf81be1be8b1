import cProfile
import random
from contextlib import suppress
from dataclasses import replace

import pytest

from follower_ros.core.place import Place, Vector
from follower_ros.errors import FollowerError
from follower_ros.recognition import corrections
from follower_ros.recognition.places.cache import LocationCache
from follower_ros.recognition.sightings import sighting_of
from follower_ros.vision.places import Locator
from support.points import Clock, point, recognizer
from support.tabletop import frame, looking_at


def at(x, epoch="run:0"):
    return Place("map", Vector(float(x), 0.0, 0.5), Vector(0.1, 0.1, 0.1), Vector(), 5, epoch)


@pytest.mark.parametrize("seed", range(8))
def test_the_cache_agrees_with_the_register_after_any_history(seed):
    rng, clock, locator = random.Random(seed), Clock(0.0), Locator()
    robot = recognizer(clock=clock)
    memory, places = robot.memory, robot.places
    cache, jumps = LocationCache(memory, places), 0
    locator.follow(*frame(0, {}, looking_at(1, 2)), True)
    for step in range(150):
        clock.now += 1
        jumps += rng.random() < 0.05
        place = at(rng.randrange(20), f"run:{jumps}")
        seen = point(3 * rng.randrange(12), place=place)
        one, other = rng.choices(sorted(memory.objects) or [""], k=2)
        sighting = replace(sighting_of(seen, one), place=place)
        space = replace(locator.free_space, epoch=place.epoch)
        action, *arguments = rng.choice(
            [(robot.observe, seen)] * 4
            + [
                (places.see, "camera", [sighting], space),
                (places.see, "camera", [], space),
                (places.mark_gone, one, (places.of(one) or sighting).place),
                (places.clear, one),
                (places.save, 0.7),
                (corrections.rename, robot, one, f"name {step}"),
                (corrections.merge, robot, one, other),
                (corrections.ignore, robot, one, rng.random() < 0.5),
                (corrections.forget, robot, one if rng.random() < 0.9 else None, True),
                (corrections.undo, robot, ""),
            ]
        )
        with suppress(FollowerError):
            action(*arguments)
        cache.update()
        kept = ((memory.objects[i], location) for i, location in places.all().items())
        assert cache.objects == {o.id: (o.name, where) for o, where in kept if not o.ignored}


def test_nothing_is_fused_again_while_nothing_changes():
    robot = recognizer()
    for number in range(50):
        robot.observe(point(3 * number, place=at(number)))
    cache, profile = LocationCache(robot.memory, robot.places), cProfile.Profile()
    assert cache.update() and len(cache.objects) == 50
    assert not profile.runcall(cache.update)
    named = {getattr(entry.code, "co_name", ""): entry.callcount for entry in profile.getstats()}
    assert named["fuse"] == 1
