"""Encounters that are points in a plane, for tests of the bookkeeping under the paper's method."""

import itertools

import numpy as np

from follower_ros.core.encounter import CLASS, WHOLE, Box, Encounter, View
from follower_ros.core.identity import derived_id
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings

_numbers = itertools.count()


def point(x, y=0.0, **fields):
    """Two points less than 1 apart are one object, until an answer moves the threshold."""
    number = next(_numbers)
    vector = np.array([x, y], np.float16)
    view = View(number, Box(10, 20, 30, 40), f"picture {number}".encode(), {"part": vector})
    defaults = {"id": derived_id("point", number), "source": "camera", "fingerprint": "plane"}
    defaults |= {"start": number, "end": number, "frame_size": (640, 480), "views": (view,)}
    return Encounter(**{**defaults, "blocks": {WHOLE: vector, CLASS: vector}, **fields})


class Clock:
    """Seconds that pass only when `now` is set."""

    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now


def recognizer(journal=None, clock=lambda: 0.0, **settings):
    defaults = {"method": "paper", "paper_prior": 1.0, "asking": "never"}
    settings = {**defaults, "max_questions_per_hour": 0, **settings}
    return Recognizer(RecognitionSettings(**settings), journal, clock)


def meaning(memory):
    """All that an operator can observe of the objects and answers."""
    return (
        dict(memory.objects),
        {i: (p.object_id, p.decided_by, p.taught) for i, p in memory.assignments.items()},
        dict(memory.pairs),
        dict(memory.aliases),
    )
