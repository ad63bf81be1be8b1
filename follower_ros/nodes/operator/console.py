"""Joins the web console to the graph: topics feed its state, and its actions use the client."""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import UInt64

from follower_ros import msg
from follower_ros.console.server import Server
from follower_ros.console.settings import ConsoleSettings
from follower_ros.console.state import LiveState
from follower_ros.core.identity import name_key
from follower_ros.errors import Conflict, Unavailable
from follower_ros.nodes import replies
from follower_ros.nodes.calls import DEEP, LATCHED
from follower_ros.nodes.client import Client

# What must be served for an action, unless it is the service of that name.
_SERVICES = {"status": "get_status", "accept_suggestion": "rename", "verify": "reject"}

# A reply may relay another node's failed call, and then only its sentence says which call it was.
_FAILED_CALL = re.compile(r"Nothing serves (?P<absent>/\S+)\.|(?P<silent>/\S+) did not reply")


class Console:
    """`act` and `picture` run on the web server's threads, and all else on the node's."""

    def __init__(self, node: Node, settings: ConsoleSettings) -> None:
        self._node = node
        self._prefix = node.get_namespace().rstrip("/") + "/"
        self._live = live = LiveState(node.get_namespace())
        self._views: dict[str, Any] = {}
        self._in_view: Any = None
        self._shown: Sequence[msg.Question] = ()
        self._closing = False
        self._client = Client(node.get_namespace(), context=node.context)
        try:
            self._server = Server(self, live, settings)
        except BaseException:
            self._client.close()
            raise
        self.url = self._server.url
        subscribe = node.create_subscription
        subscribe(msg.Recognition, "recognitions", self._on_recognition, DEEP)
        subscribe(UInt64, "changes", lambda _: live.changed("objects"), LATCHED)
        subscribe(msg.Suggestions, "suggestions", lambda _: live.changed("objects"), LATCHED)
        subscribe(msg.Variability, "variability", lambda _: live.changed("classes"), DEEP)
        subscribe(msg.SplitEvent, "split_events", lambda _: live.changed("classes"), DEEP)
        subscribe(DiagnosticArray, "/diagnostics", self._on_diagnostics, DEEP)

    def close(self) -> None:
        self._closing = True
        self._client.close()  # first, so that no request is left waiting for a node
        self._server.close()

    def act(self, action: str, arguments: Mapping[str, Any]) -> object:
        with self._calling(_SERVICES.get(action, action)):
            actor = self if action == "accept_suggestion" else self._client
            reply = getattr(actor, action)(**arguments)
        if isinstance(reply, replies.Outcome):
            self._live.changed("classes" if action.endswith("_class") else "objects")
        if isinstance(reply, replies.Location):
            return reply.summary()
        # The page fetches every picture by its encounter.
        return {k: v for k, v in dataclasses.asdict(reply).items() if not isinstance(v, bytes)}

    def accept_suggestion(self, object: str, suggestion: str) -> replies.Outcome:
        """Name an object by the word that the page showed. A second mug becomes "mug 2"."""
        if name := self._client.find(object, brief=True).name:
            raise Conflict(f'It has been named "{name}" meanwhile.')
        namesakes = self._client.list_objects(suggestion, named_only=True, limit=1000).objects
        taken = {name_key(namesake.name) for namesake in namesakes}
        names = itertools.chain([suggestion], (f"{suggestion} {n}" for n in itertools.count(2)))
        return self._client.rename(object, next(n for n in names if name_key(n) not in taken))

    def picture(self, encounter_id: str, view: int) -> bytes:
        with self._calling("get_picture"):
            return self._client.get_picture(encounter_id, view)

    def show_questions(self, questions: Sequence[msg.Question]) -> None:
        if questions != self._shown:
            self._shown = questions
            self._live.set_questions([_record(replies.Question, q) for q in questions])

    def follow_viewers(self) -> None:
        """Subscribe to a camera's live view only while a page shows it: making it takes time."""
        node, viewed = self._node, self._live.viewed_cameras()
        for camera in self._views.keys() - viewed:
            node.destroy_subscription(self._views.pop(camera))
        for camera in viewed - self._views.keys():
            try:
                self._views[camera] = node.create_subscription(
                    CompressedImage,
                    f"{camera}/live_view/compressed",
                    partial(self._on_frame, camera),
                    qos_profile_sensor_data,
                )
            except InvalidTopicNameException:
                continue  # another program's diagnostics, which need not bear a node's name
        if self._views and self._in_view is None:
            self._in_view = node.create_subscription(
                msg.InView, "in_view", self._on_in_view, qos_profile_sensor_data
            )
        elif not self._views and self._in_view is not None:
            node.destroy_subscription(self._in_view)
            self._in_view = None

    @contextmanager
    def _calling(self, service: str) -> Iterator[None]:
        try:
            self._require(service)
            yield
        except Unavailable as error:
            if self._closing:
                raise Unavailable("The console is shutting down. Try again later.") from error
            raise Unavailable(in_plain_words(str(error))) from error

    def _require(self, service: str) -> None:
        """A browser has six connections, and waiting for a stopped node would take them all."""
        if not self._node.count_services(self._prefix + service):
            raise Unavailable(f"Nothing serves {self._prefix}{service}. Is its node running?")

    def _on_frame(self, camera: str, image: CompressedImage) -> None:
        self._live.add_frame(camera, bytes(image.data))

    def _on_in_view(self, in_view: msg.InView) -> None:
        boxes = [_box(seen) for seen in in_view.sightings if seen.frame_width and seen.frame_height]
        self._live.set_sightings(in_view.source, boxes)

    def _on_recognition(self, recognition: msg.Recognition) -> None:
        record = _record(replies.Recognition, recognition)
        self._live.add_recognition(record | {"revised": recognition.revised})

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name.startswith(self._prefix):
                self._live.add_health(
                    {
                        "name": status.name,
                        "level": ord(status.level),
                        "message": status.message,
                        "values": {pair.key: pair.value for pair in status.values},
                    }
                )


def in_plain_words(problem: str) -> str:
    """A failed call's sentence for an operator, who knows the Health page but no service names."""
    failed = _FAILED_CALL.search(problem)
    if not failed:
        return problem
    node = _node_of(failed["absent"] or failed["silent"])
    if failed["absent"]:
        return f"The robot's {node} node is not running. See the Health page."
    return f"The robot's {node} node did not reply in time. Check the result before you try again."


def _node_of(service: str) -> str:
    *_, owner, name = service.split("/")
    if name == "commit_answer":
        return owner
    if name in ("capture", "embed_images"):
        return "embedding"
    if name == "search":
        return "naming"
    return "restructuring" if "class" in name else "recognition"


def _box(seen: msg.Sighting) -> dict[str, Any]:
    """A sighting with its box as shares of the frame, so that it fits a picture of any size."""
    box, width, height = seen.box, seen.frame_width, seen.frame_height
    return {
        "track": seen.track,
        "object_id": seen.object_id,
        "encounter_id": seen.encounter_id,
        "status": seen.status,
        "confidence": seen.confidence if math.isfinite(seen.confidence) else None,
        "maybe": seen.maybe,
        "maybe_confidence": seen.maybe_confidence if math.isfinite(seen.maybe_confidence) else None,
        "box": [
            box.x_offset / width,
            box.y_offset / height,
            box.width / width,
            box.height / height,
        ],
    }


def _record(kind: type, message: Any) -> dict[str, Any]:
    return dataclasses.asdict(replies.from_message(kind, message))
