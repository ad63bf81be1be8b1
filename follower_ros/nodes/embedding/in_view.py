"""What the camera sees now, under the names that recognition gave, on `in_view`."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from rclpy.node import Node
from std_msgs.msg import Header

from follower_ros import msg
from follower_ros.core.free_space import FreeSpace
from follower_ros.core.sighting import Sighting
from follower_ros.nodes.calls import DEEP, LATEST
from follower_ros.nodes.convert import to_free_space_message, to_sighting_message
from follower_ros.recognition.in_view import InView, Verdict, worth_reporting

if TYPE_CHECKING:
    from follower_ros.nodes.embedding.objects import Objects3dPublisher, ObjectsPublisher


class InViewPublisher:
    """The executor feeds it recognitions, and the worker sightings."""

    def __init__(self, node: Node, with_objects: bool, on_name: Callable[[], None]) -> None:
        """`with_objects` says the same on `objects`, if vision_msgs is installed."""
        self._source = node.get_fully_qualified_name()
        self._in_view, self._on_name = InView(), on_name
        self.has_news = False
        """A name has changed since the last message."""
        self._header: Header | None = None
        self._publisher = node.create_publisher(msg.InView, "in_view", LATEST)
        self._publisher.publish(msg.InView(source=self._source))
        self._others: list[ObjectsPublisher | Objects3dPublisher] = []
        if find_spec("vision_msgs"):
            from follower_ros.nodes.embedding import objects

            self._others = [objects.Objects3dPublisher(node)]
            self._others += [objects.ObjectsPublisher(node)] if with_objects else []
        node.create_subscription(msg.Recognition, "recognitions", self._note, DEEP)

    def named(self, sightings: Sequence[Sighting]) -> list[Sighting]:
        return self._in_view.named(sightings)

    def publish(
        self, header: Header, named: Sequence[Sighting], space: FreeSpace | None = None
    ) -> None:
        self._header, shown = header, worth_reporting(named)
        view = msg.InView(header=header, source=self._source)
        view.sightings = [to_sighting_message(sighting) for sighting in shown]
        view.free_space = [to_free_space_message(space)] if space else []
        self._publisher.publish(view)
        for other in self._others:
            other.publish(header, shown)

    def clear(self) -> None:
        """The frames have ended, so nothing is in view."""
        if self._header:
            self.publish(self._header, [])
            self._header = None

    def _note(self, heard: msg.Recognition) -> None:
        verdict = Verdict(*(getattr(heard, field) for field in Verdict._fields))
        is_news = self._in_view.is_news(verdict)
        self._in_view.note(verdict)
        if is_news:
            self.has_news = True
            self._on_name()
