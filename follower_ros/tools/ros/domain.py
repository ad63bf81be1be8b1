"""A ROS domain of one's own, for the demo, benchmarks and tests."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from follower_ros.errors import Unavailable

_DOMAINS = range(40, 100)  # above those that people pick, below the ephemeral ports of Linux

# Each can name a Discovery Server or other peers, and a server joins its clients across domains.
_WAYS_OUT = (
    "ROS_DISCOVERY_SERVER",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)
_INHERITED = [name for name in _WAYS_OUT if name in os.environ]


@contextmanager
def private_domain() -> Iterator[dict[str, str]]:
    """Environment variables for a domain on loopback that no other caller on this machine has.

    Those that would lead out of it are taken from this process's environment.
    """
    for name in _WAYS_OUT:
        os.environ.pop(name, None)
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
                "SKIP_DEFAULT_XML_FILE": "1",  # Fast DDS reads one from the working folder
            }
            return
    raise Unavailable("Every ROS domain that follower_ros keeps for itself is in use.")


def command_prefix() -> str:
    """What takes a command in another of the user's terminals into this process's domain."""
    domain = f"ROS_DOMAIN_ID={os.environ['ROS_DOMAIN_ID']}"
    return " ".join(
        ["env", *(f"-u {name}" for name in _INHERITED), domain] if _INHERITED else [domain]
    )
