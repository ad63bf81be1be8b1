"""How much one request may have an embedding node watch or embed. It imports no ROS."""

from follower_ros.errors import InvalidInput

MAX_SECONDS = 60
MAX_IMAGES = 64
VERIFICATION_SECONDS = 120.0
"""The longest wait for it. The first use on a machine compiles the model."""
JOINING_SECONDS = 8.0
"""A lesson waits no longer to learn whether it is of an earlier, unnamed object."""
LOOK_SECONDS = 2.0
"""How long `verify` watches unless told."""
LOCATE_SECONDS = 120.0
"""What the first `locate` on a machine may take, which fetches and compiles its model."""


def check_seconds(seconds: float) -> None:
    if not 0 <= seconds <= MAX_SECONDS:
        raise InvalidInput(f"seconds must be from 0 to {MAX_SECONDS}, not {seconds:g}.")


def check_images(number: int) -> None:
    if not 1 <= number <= MAX_IMAGES:
        raise InvalidInput(f"Give 1 to {MAX_IMAGES} photos at a time, not {number}.")
