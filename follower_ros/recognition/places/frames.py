"""The TF frame of a named object."""

import re
import unicodedata

from follower_ros.core.identity import derived_id, name_key

_PLAIN = re.compile(r"[a-z0-9]+([ _][a-z0-9]+)*")
_LONGEST_HINT = 40


def frame_of(name: str, namespace: str = "/") -> str:
    """It follows from the name alone, so it never comes to mean another object of another name.

    "mug" gives object/mug, "white_mug" object/white_mug and "my mug" object/my__mug. A name with
    any other character keeps what is ASCII in it, and gains a hash after three underscores.
    """
    key = name_key(name)
    if _PLAIN.fullmatch(key):
        own = key.replace(" ", "__")
    else:
        letters = unicodedata.normalize("NFKD", key).encode("ascii", "ignore").decode()
        hint = "_".join(re.findall(r"[a-z0-9]+", letters))[:_LONGEST_HINT].strip("_")
        own = f"{hint or 'named'}___{derived_id('frame', key).replace('-', '')[:12]}"
    return _within(namespace, own)


def gone_frame(namespace: str = "/") -> str:
    """The parent of frames that no longer hold. It is joined to nothing, and is no name's frame."""
    return _within(namespace, "_gone")


def _within(namespace: str, own: str) -> str:
    return f"{namespace.strip('/')}/object/{own}".lstrip("/")
