"""Remembered places, as markers for RViz."""

import heapq
import itertools
import time
from collections.abc import Mapping
from typing import NamedTuple

from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from follower_ros.core.identity import short
from follower_ros.core.place import OrientedBox
from follower_ros.nodes.calls import LATEST
from follower_ros.nodes.convert import pose_and_size
from follower_ros.recognition.places.cache import Located
from follower_ros.recognition.places.register import Location

_MOST_SHOWN = 500
"""Of the unnamed objects, those located last are drawn."""
_PER_MESSAGE = 600
_REPEAT_SECONDS, _REPEAT_SECONDS_PER_OBJECT = 2.0, 0.004
_NAMED = ColorRGBA(r=0.1, g=0.7, b=0.3, a=0.7)
_UNNAMED = ColorRGBA(r=0.2, g=0.5, b=0.9, a=0.4)
_UNSURE = ColorRGBA(r=0.6, g=0.6, b=0.6, a=0.25)
_TEXT = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_TEXT_HEIGHT = 0.06
_SPACE_WIDTH = _TEXT_HEIGHT / 2
"""RViz takes it from `scale.x`, and else draws a space a metre wide."""


class _Look(NamedTuple):
    """All that an object's markers show."""

    name: str
    note: str
    frame_id: str
    box: OrientedBox


class _Drawn(NamedTuple):
    look: _Look
    box: Marker
    label: Marker


class ObjectMarkers:
    """All are sent again now and then, since RViz clears them on Reset or another Fixed Frame.

    While they fit in one message, each message replaces all. Beyond that, one holds what has
    changed, and the next of those that are to be sent again.
    """

    def __init__(self, node: Node) -> None:
        self.publisher = node.create_publisher(MarkerArray, "markers", LATEST)
        self._looks: dict[str, _Look] = {}
        self._drawn: dict[str, _Drawn] = {}
        self._changed: dict[str, None] = {}
        self._again: dict[str, None] = {}
        self._numbers = itertools.count()
        self._subscribers, self._due = 0, 0.0

    def show(self, objects: Mapping[str, Located]) -> None:
        unnamed = (i for i, one in objects.items() if not (one.name or one.location.gone))
        latest = heapq.nlargest(_MOST_SHOWN, unnamed, key=lambda i: objects[i].location.time)
        named = (i for i, one in objects.items() if one.name)
        before, self._looks = self._looks, {i: _look(*objects[i]) for i in (*latest, *named)}
        self._changed = (
            dict.fromkeys(before.keys() - self._looks.keys())
            | {i: None for i, look in self._looks.items() if before.get(i) != look}
            | self._changed
        )

    def publish(self) -> None:
        before, self._subscribers = self._subscribers, self.publisher.get_subscription_count()
        if not self._subscribers:
            if before:
                self.publisher.publish(MarkerArray())  # or a late subscriber would get stale ones
            return
        if self._subscribers > before or (time.monotonic() >= self._due and not self._again):
            self._again = dict.fromkeys(self._looks)
            pause = max(_REPEAT_SECONDS, _REPEAT_SECONDS_PER_OBJECT * len(self._looks))
            self._due = time.monotonic() + pause
        is_whole = len(self._looks) <= _PER_MESSAGE
        if not (self._changed or self._again):
            return
        ids = [*(self._changed | self._again | (self._looks if is_whole else {}))]
        markers = [m for i in ids[: None if is_whole else _PER_MESSAGE] for m in self._draw(i)]
        if is_whole or not before:
            markers = [Marker(action=Marker.DELETEALL), *(m for m in markers if not m.action)]
        self.publisher.publish(MarkerArray(markers=markers))

    def _draw(self, object_id: str) -> list[Marker]:
        """Its markers, after those that delete what they do not replace."""
        self._changed.pop(object_id, None)
        self._again.pop(object_id, None)
        old, look = self._drawn.pop(object_id, None), self._looks.get(object_id)
        if look is None:
            return [_deleting(old.box), _deleting(old.label)] if old else []
        if old and old.look == look:
            new = old
        else:
            new = _drawn(old.box.id if old else next(self._numbers), object_id, look)
        self._drawn[object_id] = new
        stale = [_deleting(old.label)] if old and old.label.ns != new.label.ns else []
        return [*stale, new.box, new.label]


def _look(name: str, location: Location) -> _Look:
    place = location.place
    note = " (gone)" if location.gone else " (before a jump)" if location.doubtful else ""
    return _Look(name, note, place.frame_id, place.bounds)


def _drawn(number: int, object_id: str, look: _Look) -> _Drawn:
    name, note, frame_id, ((x, y, z), _, size) = look
    header = Header(frame_id=frame_id)  # With no stamp, RViz takes the latest transform.
    color = _UNSURE if note else _NAMED if name else _UNNAMED
    box = Marker(header=header, ns="places", id=number, type=Marker.CUBE, color=color)
    box.pose, box.scale = pose_and_size(look.box)
    label = Marker(header=header, ns="names" if name else "ids", id=number, color=_TEXT)
    label.type, label.text = Marker.TEXT_VIEW_FACING, (name or short(object_id)) + note
    label.pose.position = Point(x=x, y=y, z=z + size.z / 2 + _TEXT_HEIGHT)
    label.scale.x, label.scale.z = _SPACE_WIDTH, _TEXT_HEIGHT
    return _Drawn(look, box, label)


def _deleting(marker: Marker) -> Marker:
    return Marker(header=marker.header, ns=marker.ns, id=marker.id, action=Marker.DELETE)
