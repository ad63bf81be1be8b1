"""Lines for a person, in which a file's or a class's name cannot steer the terminal."""

import sys


def say(text: str) -> None:
    print(_printable(text))


def warn(text: str) -> None:
    print(_printable(f"warning: {text}"), file=sys.stderr)


def _printable(text: str) -> str:
    # Imported here, since it loads numpy and `follower --help` loads this.
    from follower_ros.evaluation.inputs.recording import printable

    return printable(text)
