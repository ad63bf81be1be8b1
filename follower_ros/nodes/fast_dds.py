"""What the nodes must do for Fast DDS, the default middleware. With another it has no effect."""

import fcntl
import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path

from rclpy.context import Context

DISCOVERY_SECONDS = 7.0
"""A node announces itself every 3 s, and the first announcements may be missed."""

_SHARED_MEMORY = Path("/dev/shm")
_PORT = re.compile(rb"/dev/shm/(fastrtps_port\d+)\b")


def see_whole_graph() -> None:
    """Call it before this process's first node is made.

    A Discovery Server tells a plain client only of endpoints that match its own. Our nodes look
    for cameras and for each other first, and make their endpoints to suit what they find.
    """
    os.environ["ROS_SUPER_CLIENT"] = "TRUE"


def avoid_stale_ports(context: Context) -> None:
    """Keep the context's nodes off the shared-memory ports that killed processes left behind.

    Whoever takes over such a port makes a new segment under its name. Peers drop the old segment
    only if its listener died waiting or handling a message. If it died between the two, they write
    to it for ever, and the new owner is discovered but hears nothing. While we hold a port's lock,
    Fast DDS takes it to be in use and goes on to the next, which it reports on standard output.
    """
    locks = ExitStack()
    for port in _mapped_ports():
        if (_SHARED_MEMORY / f"{port}_sl").exists():  # a multicast port, which has no one owner
            continue
        if (_SHARED_MEMORY / port).exists() and not (_SHARED_MEMORY / f"{port}_el").exists():
            continue  # Its owner ended in good order, and took the lock away.
        with suppress(OSError), ExitStack() as attempt:  # It fails for a port whose owner lives.
            lock = attempt.enter_context((_SHARED_MEMORY / f"{port}_el").open("ab"))
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            locks.push(attempt.pop_all())
    context.on_shutdown(lambda: locks.close())  # rclpy would hold a bound method only weakly


def _mapped_ports() -> set[str]:
    """The ports that any process may write to. One that nobody has open is safe to take."""
    ports: set[bytes] = set()
    for maps in Path("/proc").glob("[0-9]*/maps"):
        with suppress(OSError):  # It has ended, or is another user's, who shares no memory with us.
            ports.update(_PORT.findall(maps.read_bytes()))
    return {port.decode() for port in ports}
