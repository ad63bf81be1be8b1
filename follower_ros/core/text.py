"""Words for a person."""

import re

# Control characters start escape sequences, and direction overrides reorder the rest of a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """One line that cannot steer a terminal. Every script keeps its letters and joiners."""
    return _UNSAFE.sub("\ufffd", text)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    """In the largest unit of which there are two or more: "90 seconds", "3 hours"."""
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return count(int(seconds // length), unit)
    return count(int(seconds), "second")


def coordinates(frame_id: str, x: float, y: float, z: float) -> str:
    return f"({x:.2f}, {y:.2f}, {z:.2f}) m in {frame_id}"


def spoken(verdict: str) -> str:
    """An answer's code, in quotes, as the operator's button has it."""
    words = {"same": "the same", "none": "no", "cant_tell": "can't tell", "refuse": "keep as one"}
    return f'"{words.get(verdict, verdict.replace("_", " "))}"'
