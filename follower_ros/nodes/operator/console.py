"""Joins the web console to the graph: topics feed its `Watch`, and its actions use the client."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import UInt64

from follower_ros import msg
from follower_ros.console.server import Server
from follower_ros.console.settings import ConsoleSettings
from follower_ros.console.watch import Watch
from follower_ros.errors import Unavailable
from follower_ros.nodes import replies
from follower_ros.nodes.calls import DEEP, LATCHED
from follower_ros.nodes.client import Client


class Console:
    """`act` and `picture` run on the web server's threads, and all else on the node's."""

    def __init__(self, node: Node, settings: ConsoleSettings) -> None:
        self._node = node
        self._prefix = node.get_namespace().rstrip("/") + "/"
        self._watch = watch = Watch(node.get_namespace())
        self._frames: Any = None
        self._shown: Sequence[msg.Question] = ()
        self._client = Client(node.get_namespace(), context=node.context)
        try:
            self._server = Server(self, watch, settings)
        except BaseException:
            self._client.close()
            raise
        self.url = self._server.url
        subscribe = node.create_subscription
        subscribe(msg.Recognition, "recognitions", self._on_recognition, DEEP)
        subscribe(UInt64, "changes", lambda _: watch.changed("objects"), LATCHED)
        subscribe(msg.Variability, "variability", lambda _: watch.changed("classes"), DEEP)
        subscribe(msg.SplitEvent, "split_events", lambda _: watch.changed("classes"), DEEP)
        subscribe(DiagnosticArray, "/diagnostics", self._on_diagnostics, DEEP)

    def close(self) -> None:
        self._client.close()  # first, so that no request is left waiting for a node
        self._server.close()

    def act(self, action: str, arguments: Mapping[str, Any]) -> object:
        self._require("get_status" if action == "status" else action)
        reply = getattr(self._client, action)(**arguments)
        if isinstance(reply, replies.Outcome):
            self._watch.changed("classes" if action.endswith("_class") else "objects")
        return dataclasses.asdict(reply)

    def picture(self, encounter_id: str, view: int) -> bytes:
        self._require("get_picture")
        return self._client.get_picture(encounter_id, view)

    def show_questions(self, questions: Sequence[msg.Question]) -> None:
        if questions != self._shown:
            self._shown = questions
            self._watch.set_questions([_record(replies.Question, q) for q in questions])

    def follow_viewers(self) -> None:
        """Subscribe to the live view only while a page shows it: drawing it takes time."""
        if self._watch.watched and self._frames is None:
            self._frames = self._node.create_subscription(
                CompressedImage, "annotated/compressed", self._on_frame, qos_profile_sensor_data
            )
        elif not self._watch.watched and self._frames is not None:
            self._node.destroy_subscription(self._frames)
            self._frames = None

    def _require(self, service: str) -> None:
        """A browser has six connections, and waiting for a stopped node would take them all."""
        if not self._node.count_services(self._prefix + service):
            raise Unavailable(f"Nothing serves {self._prefix}{service}. Is its node running?")

    def _on_frame(self, image: CompressedImage) -> None:
        self._watch.add_frame(image.header.frame_id, bytes(image.data))

    def _on_recognition(self, recognition: msg.Recognition) -> None:
        self._watch.add_recognition(_record(replies.Recognition, recognition))

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name.startswith(self._prefix):
                self._watch.add_health(
                    {
                        "name": status.name,
                        "level": ord(status.level),
                        "message": status.message,
                        "values": {pair.key: pair.value for pair in status.values},
                    }
                )


def _record(kind: type, message: Any) -> dict[str, Any]:
    return dataclasses.asdict(replies.from_message(kind, message))
