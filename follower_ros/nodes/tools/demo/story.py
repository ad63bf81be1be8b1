"""What the demo shows, and in which order."""

from follower_ros.synthetic.footage import Footage, Thing

MUGS = [Thing("mug", number) for number in range(4)]
BALLS = [Thing("ball", number) for number in range(4)]
TAUGHT = (MUGS[0], BALLS[0])
LESSON_SECONDS = 2.0

_VISITS = (1, 0, 2, 3) * 3
"""The three rooms take turns, so with four of a kind each object is seen in every room."""
_SIZE = (480, 360)
_SECONDS = 2.6
_LONGEST_LESSON = 120.0


def lesson(thing: Thing, start: int) -> Footage:
    """The object alone, for as long as teaching may take."""
    return Footage([thing], seconds=_LONGEST_LESSON, size=_SIZE, start=start)


def round_of_visits(number: int, start: int) -> Footage:
    """Every object three times. Each round has other places and poses."""
    shown = [kind[visit] for visit in _VISITS for kind in (MUGS, BALLS)]
    return Footage(shown, seconds=_SECONDS, size=_SIZE, seed=number + 1, start=start)
