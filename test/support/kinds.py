"""Made-up objects for classes: those of one kind lie close together."""

import zlib
from dataclasses import replace

import numpy as np

from follower_ros.classes.restructurer import Restructurer
from follower_ros.classes.settings import ClassSettings
from follower_ros.classes.summary import ObjectSummary
from follower_ros.core.identity import derived_id

WIDTH = 64


def _normal(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode())).normal(size=WIDTH)


def vector(kind, number, spread=0.3):
    return (_normal(kind) + spread * _normal(kind, number)).astype(np.float32)


def thing(kind, number, **fields):
    """The object named `KIND NUMBER`."""
    name = f"{kind} {number}"
    defaults = {"vector": vector(kind, number), "name": name, "encounters": 1, "shown": name}
    return ObjectSummary(derived_id(name), **defaults | fields)


def things(kind, count, first=0):
    return [thing(kind, number) for number in range(first, first + count)]


class Robot:
    """A `Restructurer`, and the log that recognition would keep for it."""

    def __init__(self, journal=None, **settings):
        self.now = 0.0
        self.log = {}
        self.fresh_start = 0
        self.events = []
        self.restart(journal, **settings)

    def restart(self, journal=None, fingerprint="", **settings):
        self.core = Restructurer(ClassSettings(**settings), journal, lambda: self.now)
        changes = sorted(self.log.values(), key=lambda c: c[0])
        self.core.restore(changes, "store", fingerprint, self.fresh_start)
        self.check()

    def write(self, summary):
        """Add to the log, without the restructurer hearing of it."""
        number = max((number for number, _ in self.log.values()), default=self.fresh_start) + 1
        _, before = self.log.get(summary.id, (0, ObjectSummary(summary.id, None, number=number)))
        lesson = number if summary.taught_class else 0
        if summary.taught_class == before.taught_class:
            lesson = before.lesson_number
        self.log[summary.id] = number, replace(summary, number=before.number, lesson_number=lesson)
        return self.log[summary.id]

    def see(self, *summaries):
        for summary in summaries:
            self.core.follow([self.write(summary)])
            self.check()

    def check(self):
        while self.core.classifier.changed:
            self.events += self.core.check().events

    def wait(self, seconds):
        self.now += seconds
        self.events += self.core.expire().events
        self.core.resume_paused()
        self.check()

    def question(self):
        (split,) = self.core.splits.open()
        return split

    def classes(self):
        """The names of the objects in each class that has any."""
        classifier, records = self.core.classifier, self.core.taxonomy.classes
        return {
            records[i].name: sorted(classifier.objects[o].name for o in classifier.members(i))
            for i in classifier.statistics
        }

    def class_of(self, summary):
        return self.core.taxonomy.classes[self.core.taxonomy.members[summary.id].class_id].name


def names(summaries):
    return sorted(summary.name for summary in summaries)
