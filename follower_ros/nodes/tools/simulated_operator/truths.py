"""What the picture of each encounter shows, going by labels and stamps."""

from collections.abc import Sequence

from rclpy.node import Node

from follower_ros import msg
from follower_ros.core.identity import name_key
from follower_ros.evaluation.simulated_operator import NOTHING
from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.convert import from_time
from follower_ros.sources.labels import Span, span_at
from follower_ros.sources.recording import Extent


class Truths:
    def __init__(self, node: Node) -> None:
        self.shown: dict[str, str] = {}
        """By encounter id, in the order of arrival: the label of its picture, or NOTHING."""
        self._categories: dict[str, str] = {}
        """By label."""
        self._labelled: list[tuple[Sequence[Span], Extent]] = []
        self._log = node.get_logger()
        node.create_subscription(msg.Encounter, "encounters", self._on_encounter, DEEP)

    def add(self, spans: Sequence[Span], extent: Extent) -> None:
        """The labels of the frames within `extent`."""
        self._labelled.append((spans, extent))
        self._categories |= {span.object: span.category for span in spans}

    def label(self, encounter_id: str, name: str = "") -> str | None:
        """An encounter that was taught, or stored earlier, is what its object's `name` says."""
        if encounter_id in self.shown:
            return self.shown[encounter_id]
        labels = (label for label in self._categories if name_key(label) == name_key(name))
        return next(labels, name or None)

    def category(self, encounter_id: str) -> str | None:
        return self._categories.get(self.shown.get(encounter_id, NOTHING)) or None

    def _on_encounter(self, encounter: msg.Encounter) -> None:
        if not (self._labelled and encounter.final and encounter.views):
            return
        stamp = from_time(encounter.views[0].stamp)
        for spans, extent in reversed(self._labelled):
            if extent.first <= stamp <= extent.last:
                span = span_at(spans, stamp)
                self.shown[encounter.id] = span.object if span else NOTHING
                return
        self._log.warning(
            "An encounter's stamp lies outside the labelled recording. Is it played with --clock?",
            throttle_duration_sec=60,
        )
