"""Things on tables, and a camera that goes from one to the next, as recognition hears of it."""

from dataclasses import replace

from follower_ros.core.encounter import SECOND
from follower_ros.core.identity import derived_id
from follower_ros.core.place import Place, Vector
from follower_ros.recognition.sightings import sighting_of
from follower_ros.recognition.teaching import teach
from support import looks
from support.points import Clock, recognizer


class Room:
    """`spots` has each thing's x in the map. "mug 1" and "mug 2" share `likeness` of their look."""

    def __init__(self, spots, seed=0, likeness=0.0, store=None, located=True, **settings):
        self.spots, self.seed, self.likeness, self.located = spots, seed, likeness, located
        self.clock, self.settings = Clock(1.8e9), {"method": "default", **settings}
        self.truth = {}  # encounter: thing
        self.restart(store)

    def restart(self, store):
        self.robot = recognizer(store, self.clock, **self.settings)
        self.memory = self.robot.memory
        self.shown = {}  # thing in view: its latest encounter

    def look(self, *things, final=True, stay=False):
        """Turn to these things, or with `stay` keep following them. Returns each one's object."""
        if not stay:
            self.clock.now += 100
            self.shown = {}
        seen = [self._encounter(thing) for thing in things]
        seen = [
            replace(e, visible_with=tuple(o.id for o in seen if o is not e), final=final)
            for e in seen
        ]
        self.shown = dict(zip(things, seen, strict=True))
        for one in seen:
            self.robot.observe(replace(one, final=False))
        self.frame()
        for one in seen if final else ():
            self.robot.observe(one)
        return [self.object_of(thing) for thing in things]

    def frame(self):
        self.clock.now += 0.5
        sightings = [replace(sighting_of(e, ""), place=e.place) for e in self.shown.values()]
        self.robot.see("camera", round(self.clock.now * SECOND), sightings)

    def point_at(self, thing, name):
        """Teach one of the things in view, as the node does with a camera's capture."""
        beside = tuple(e.id for other, e in self.shown.items() if other != thing)
        self.shown[thing] = seen = replace(self._encounter(thing), visible_with=beside)
        self.frame()
        lesson = replace(seen, id=derived_id("lesson", seen.id))
        self.truth[lesson.id] = thing
        return teach(self.robot, lesson, name, "", seen.id)

    def object_of(self, thing):
        """What a thing in view is taken for."""
        own = self.shown[thing].id
        if own in self.memory.assignments:
            return self.memory.object_of(own)
        return self.memory.resolve(self.robot.association.unstored[own].object_id)

    def things_in(self, target):
        return [self.truth[i] for i in self.memory.members(self.memory.find(target).id)]

    def spot_of(self, target):
        return self.robot.places.of(self.memory.find(target).id).place.position.x

    def _encounter(self, thing):
        self.clock.now += 0.5
        own, end = derived_id(self.seed, len(self.truth)), round(self.clock.now * SECOND)
        self.truth[own] = thing
        seen, kind = (
            looks.encounter((self.seed, one), seed=own, frames=1)
            for one in (thing, thing.split()[0])
        )
        share, x = self.likeness, self.spots[thing]
        place = Place("map", Vector(x, 0, 0), Vector(0.1, 0.1, 0.1), Vector(x, -1, 0), 5, "run")
        before = self.shown.get(thing)
        return replace(
            seen,
            id=own,
            start=end,
            end=end,
            blocks={k: (1 - share) * v + share * kind.blocks[k] for k, v in seen.blocks.items()},
            track=before.track if before else own,
            continues=before.id if before else "",
            place=place if self.located else None,
        )
