"""Text for a terminal. Whatever came from the robot or a user goes through `plain`."""

import re
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from follower_ros.core.identity import short
from follower_ros.core.text import coordinates, duration, plain

if TYPE_CHECKING:
    from follower_ros.nodes.replies import EncounterInfo, ObjectInfo, Place, Recognition, Sighting

_EARLIEST_DATE = 1e9


def literal(text: str, style: str = "") -> Text:
    return Text(plain(text), style)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Without headings, a list of facts. A cell that is too wide is folded and never cut."""
    result = Table(box=None, pad_edge=False, show_header=bool(headings))
    for heading in headings or ("", ""):
        result.add_column(heading, overflow="fold")
    for row in rows:
        result.add_row(*(literal(str(cell)) for cell in row))
    return result


def title(name: str, object_id: str, suggestion: str = "") -> str:
    return name or guess(suggestion) or f"object {short(object_id)}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def maybe(found: "Recognition | Sighting") -> str:
    return found.maybe and f"{found.maybe} ({percent(found.maybe_confidence)})"


def when(stamp: float) -> str:
    """Local time, or seconds for the stamps of a simulator or a video, which are no dates."""
    if stamp < _EARLIEST_DATE:
        return f"{stamp:.1f} s"
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(stamp))


def where(seen: "EncounterInfo | Sighting") -> str:
    box = seen.box
    return (
        f"{box.width}x{box.height} at ({box.x_offset}, {box.y_offset}) "
        f"of {seen.frame_width}x{seen.frame_height}"
    )


def seen_at(seen: "Sighting", place: "Place | None") -> str:
    at = f"; {lying(place)}" if place else ""
    return f"{seen.source}, {where(seen)}{at}"


def lying(place: "Place", region: str = "") -> str:
    at = coordinates(place.frame_id, place.x, place.y, place.z)
    return f"at {at}" + f", in the {region}" * bool(region)


def place_of(found: "ObjectInfo") -> str:
    if not (place := found.place):
        return ""
    at = lying(place, found.region)
    if found.gone:
        return f"gone from {at.removeprefix('at ')}"
    return at + ", before localisation jumped" * found.place_doubtful


def shown_name(found: "ObjectInfo") -> str:
    return (found.name or guess(found.suggestion) or "-") + " (ignored)" * found.ignored


def last_seen(found: "ObjectInfo") -> str:
    if found.sighting is None:
        return "not yet seen by a camera"
    if found.in_view:
        return "in view now"
    ago = "" if found.seconds_ago is None else f" ({duration(found.seconds_ago)} ago)"
    return when(found.sighting.stamp) + ago


def guess(suggestion: str) -> str:
    """Such as "a mug?". Plurals such as "scissors" take no article."""
    if not suggestion or re.search("[^suo]s$", suggestion):
        return suggestion and f"{suggestion}?"
    return f"{'an' if suggestion[0].lower() in 'aeiou' else 'a'} {suggestion}?"
