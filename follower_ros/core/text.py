"""Words for a person."""

import re

# Control characters start escape sequences, and direction overrides reorder the rest of a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """One line that cannot steer a terminal. Every script keeps its letters and joiners."""
    return _UNSAFE.sub("\ufffd", text)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
