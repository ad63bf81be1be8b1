"""What recognition last said about this camera's encounters."""

from rclpy.node import Node

from follower_ros.msg import Recognition
from follower_ros.nodes.calls import DEEP

_KEPT = 512


class Labels:
    """Written by the executor and read by the worker, one dictionary operation at a time."""

    def __init__(self, node: Node) -> None:
        self._source = node.get_fully_qualified_name()
        self._latest: dict[str, Recognition] = {}
        self._shown: set[str] = set()
        node.create_subscription(Recognition, "recognitions", self._note, DEEP)

    def of(self, encounter_ids: list[str]) -> list[Recognition | None]:
        """The recognitions of what one frame shows. Of two that claim one object, the surer."""
        self._shown = set(encounter_ids)
        found = [self._latest.get(encounter_id) for encounter_id in encounter_ids]
        by_confidence = sorted(filter(None, found), key=lambda r: r.confidence)
        surest = {recognition.object_id: recognition for recognition in by_confidence}
        return [r if r and (not r.object_id or surest[r.object_id] is r) else None for r in found]

    def _note(self, recognition: Recognition) -> None:
        known = self._latest.get(recognition.encounter_id)
        # After a restart, recognition may count an open encounter's revisions from lower down.
        if recognition.source != self._source or (known and known.final > recognition.final):
            return
        self._latest[recognition.encounter_id] = recognition
        if len(self._latest) > _KEPT:
            # Something that stands still keeps its encounter for as long as it is in view.
            del self._latest[next(i for i in self._latest if i not in self._shown)]
