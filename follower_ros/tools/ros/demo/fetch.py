"""The program of docs/fetch.md, and an errand on which to try it."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import takewhile

from follower_ros.core.encounter import SECOND
from follower_ros.nodes.client import Client
from follower_ros.nodes.replies import Approach, Location
from follower_ros.tools.ros.player import Player
from follower_ros.tools.synthetic.rover import Rover
from follower_ros.tools.synthetic.table import Table
from follower_ros.tools.synthetic.things import Thing

MUG, LOOK_ALIKE = Thing("mug", 0), Thing("mug", 11)
_KITCHEN, _DESK = 0.0, 2.4
_EMPTY = Table()
_PAUSE = 2 * SECOND


def fetch(
    robot: Client, name: str, drive: Callable[[Approach], bool], say: Callable[[str], None]
) -> Location | None:
    found = robot.find(name)
    stays = [*found.usual_places, *robot.get_object(name).places[::-1]]
    goals = [] if found.gone or found.place_doubtful else [found.approach]
    goals += [one.approach for one in found.candidates] + [stay.approach for stay in stays]
    tried: list[tuple[float, float]] = []
    for goal in filter(None, goals):
        if any(math.dist(spot, (goal.x, goal.y)) < 0.5 for spot in tried):
            continue
        tried.append((goal.x, goal.y))
        if drive(goal):
            look = robot.verify(name)
            say(look.message)
            if look.verdict == "yes" and look.sighting:
                return robot.locate(track=look.sighting.track)
    return None


def on_errand(player: Player, robot: Client, say: Callable[[str], None]) -> Location | None:
    """Play what the rover sees, while the program runs on a thread of its own."""
    base = Rover({_KITCHEN: _EMPTY.added(MUG, 0, 0), _DESK: _EMPTY})
    with ThreadPoolExecutor(1) as program, closing(base):
        errand = program.submit(_errand, robot, base, say)
        frames = base.frames(player.next_stamp() + _PAUSE)
        player.play(takewhile(lambda _: not errand.done(), frames))
    return errand.result()


def _errand(robot: Client, base: Rover, say: Callable[[str], None]) -> Location | None:
    """The mug is seen on two tables. It goes back to the first, and another takes its place."""

    def drive(goal: Approach) -> bool:
        say(f"Driving to ({goal.x:.2f}, {goal.y:.2f}).")
        base.drive(goal.x, goal.y, goal.yaw)
        return True

    base.drive(*base.before(_KITCHEN))
    robot.wait_for(MUG.name, robot.timeout)
    base.tables = {_KITCHEN: _EMPTY, _DESK: _EMPTY.added(MUG, 0, 0)}
    base.drive(*base.before(_KITCHEN))
    base.drive(*base.before(_DESK))
    robot.wait_for(MUG.name, robot.timeout)
    say(f"The {MUG.name} has stood on one table, and now stands on another.")
    x, y, yaw = base.before(_DESK)
    base.drive(x, y, yaw + 1.5)
    base.tables = {_KITCHEN: _EMPTY.added(MUG, 0, 0), _DESK: _EMPTY.added(LOOK_ALIKE, 0, 0)}
    say(f"Unseen, somebody puts it back on the first, and a {LOOK_ALIKE.name} in its place.")
    return fetch(robot, MUG.name, drive, say)
