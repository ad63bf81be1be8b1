"""Lines for a person, in which a file's or a class's name cannot steer the terminal."""

import sys

from follower_ros.core.text import plain


def say(text: str) -> None:
    print(plain(text))


def warn(text: str) -> None:
    print(plain(f"warning: {text}"), file=sys.stderr)
