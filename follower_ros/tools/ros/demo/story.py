"""What the demo shows, and in which order."""

from follower_ros.core.encounter import Box
from follower_ros.sources.recording import Span
from follower_ros.tools.synthetic.table import Table
from follower_ros.tools.synthetic.things import Thing
from follower_ros.tools.synthetic.tour import Tour, Visit

MUGS = [Thing("mug", number) for number in range(4)]
BALLS = [Thing("ball", number) for number in range(4)]
TAUGHT = (MUGS[0], BALLS[0])
LESSON_SECONDS = 1.5

_FIRST_TABLE = Table.laid([*MUGS[:2], *BALLS[:2]])
_VISITS = 3
_SECONDS, _PAUSE = 5.0, 2.0
_LONGEST_LESSON = 60.0


def lesson(start: int) -> Tour:
    """Four things, for as long as teaching may take."""
    return Tour([Visit(_FIRST_TABLE, _LONGEST_LESSON)], start=start)


def box_of(thing: Thing, tour: Tour, stamp: int) -> Box:
    """What an operator would point at."""
    return next(truth.box for truth in tour.truths(stamp) if truth.thing == thing)


def round_of_visits(number: int, start: int) -> Tour:
    """All eight things, laid anew before each visit."""
    tables = (Table.laid([*MUGS, *BALLS], _VISITS * number + at + 1) for at in range(_VISITS))
    visits = [Visit(table, _SECONDS, distance=0.95) for table in tables]
    return Tour(visits, pause=_PAUSE, seed=number, start=start)


def labels(tour: Tour, stamp: int) -> list[Span]:
    """For one frame."""
    return [
        Span(stamp, stamp + 1, truth.thing.name, truth.thing.kind, outline=truth.box)
        for truth in tour.truths(stamp)
    ]
