"""The class of each recognised encounter, on `classifications`."""

import numpy as np
from rclpy.node import Node

from follower_ros import msg
from follower_ros.classes.restructurer import Restructurer
from follower_ros.classes.summary import ObjectSummary
from follower_ros.core.encounter import CLASS, SHAPE
from follower_ros.core.recent import Recent
from follower_ros.nodes.calls import DEEP

_KEPT = 128


class Classifications:
    """A recognition may come before its object's change or its features, and then waits.

    A recent encounter is published again when its class changes.
    """

    def __init__(self, node: Node, core: Restructurer) -> None:
        self._core = core
        self._recognitions: Recent[str, msg.Recognition] = Recent(_KEPT)
        self._blocks: Recent[str, ObjectSummary] = Recent(_KEPT)
        self._published: Recent[str, tuple[object, ...]] = Recent(_KEPT)
        self._publisher = node.create_publisher(msg.Classification, "classifications", DEEP)
        node.create_subscription(msg.Recognition, "recognitions", self._on_recognition, DEEP)
        node.create_subscription(msg.Encounter, "encounters", self._on_encounter, 10)

    def refresh(self) -> None:
        for recognition in self._recognitions.values():
            if recognition.object_id:
                self._publish(recognition)

    def _on_recognition(self, recognition: msg.Recognition) -> None:
        before = self._recognitions.get(recognition.encounter_id)
        if before is None or before.revision <= recognition.revision:
            self._recognitions[recognition.encounter_id] = recognition
            self._publish(recognition)

    def _on_encounter(self, encounter: msg.Encounter) -> None:
        """Its own features classify an encounter that has no object yet."""
        if encounter.fingerprint != self._core.taxonomy.position.fingerprint:
            return
        blocks = {block.name: np.array(block.values, np.float32) for block in encounter.blocks}
        seen = ObjectSummary("", blocks.get(CLASS), shape=blocks.get(SHAPE))
        self._blocks[encounter.id] = seen
        if encounter.id in self._recognitions:
            self._publish(self._recognitions[encounter.id])

    def _publish(self, recognition: msg.Recognition) -> None:
        core = self._core
        if recognition.status == msg.Recognition.IGNORED or not core.restored:
            return
        if recognition.object_id:
            class_id, distance = core.classifier.class_of(recognition.object_id)
        elif recognition.encounter_id in self._blocks:
            class_id, distance = core.classifier.classify(self._blocks[recognition.encounter_id])
        else:
            return
        path = [record.name for record in core.taxonomy.path(class_id)]
        said = (recognition.revision, *path)
        if path and self._published.get(recognition.encounter_id) != said:
            self._published[recognition.encounter_id] = said
            self._publisher.publish(
                msg.Classification(
                    header=recognition.header,
                    encounter_id=recognition.encounter_id,
                    object_id=recognition.object_id,
                    class_id=class_id,
                    class_name=path[-1],
                    path=path,
                    distance=distance,
                )
            )
