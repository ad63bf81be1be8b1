"""A ROS domain of one's own, for the demo, benchmarks and tests."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from follower_ros.errors import Unavailable

_DOMAINS = range(40, 100)  # above those that people pick, below the ephemeral ports of Linux


@contextmanager
def private_domain() -> Iterator[dict[str, str]]:
    """Environment variables for a domain on loopback that no other caller on this machine has."""
    with socket.socket(socket.AF_UNIX) as claim:
        for step in range(len(_DOMAINS)):
            domain = _DOMAINS[(os.getpid() + step) % len(_DOMAINS)]
            try:
                claim.bind(f"\0follower_ros/domain/{domain}")  # freed when the process ends
            except OSError:
                continue
            yield {
                "ROS_DOMAIN_ID": str(domain),
                "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
                "ROS_STATIC_PEERS": "",
            }
            return
    raise Unavailable("Every ROS domain that follower_ros keeps for itself is in use.")
