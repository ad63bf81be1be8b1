"""The embedding node's figures, and what is wrong with it in a sentence."""

import time
from typing import TYPE_CHECKING

import numpy as np

from follower_ros.errors import Unavailable
from follower_ros.nodes.diagnostics import ERROR, OK, WARN, Health
from follower_ros.nodes.embedding.delivery import Delivery
from follower_ros.nodes.embedding.feeds import Feed
from follower_ros.nodes.embedding.geometry import GeometryFeeds
from follower_ros.nodes.embedding.pipeline import Pipeline

if TYPE_CHECKING:
    from follower_ros.nodes.embedding.detector import Detector

_SILENT_SECONDS = 5.0
_RECENT_SECONDS = 5.0
_UNPAIRED = 10
NO_FRAMES = "No frames"


class Monitor:
    def __init__(
        self,
        camera: Feed,
        geometry: GeometryFeeds,
        detector: "Detector | None",
        pipeline: Pipeline,
        delivery: Delivery,
    ) -> None:
        self._camera, self._geometry, self._detector = camera, geometry, detector
        self._pipeline, self._delivery = pipeline, delivery
        self._before = np.array([time.monotonic(), 0, 0, 0])

    def why_no_frames(self) -> str:
        """For a capture that got none."""
        if trouble := self._input_trouble(silence=1.0):
            return trouble
        return "The detector reported no box." if self._detector else self._camera.diagnosis()

    def troubles(self, active: bool) -> dict[str, tuple[bytes, str]]:
        """Levels and sentences, each by a key that stays while the trouble does."""
        outbox, obstacle = self._delivery.outbox, self._delivery.obstacle
        found = {}
        if active and (trouble := self._input_trouble(_SILENT_SECONDS)):
            found[f"input {trouble[:8]}"] = WARN, trouble
        if active and (intake := self._pipeline.intake) and (trouble := intake.stamp_warning):
            found["stamps"] = WARN, trouble
        watching = active and self._camera.received and self._camera.silence < _SILENT_SECONDS / 2
        if watching and (trouble := self._geometry.trouble(_SILENT_SECONDS)):
            found[f"geometry {trouble[:8]}"] = WARN, f"Things get no place in the map. {trouble}"
        elif watching and (doubt := self._geometry.synchronizer.doubt):
            found["depth units"] = WARN, doubt
        if active and self._detector and (problem := self._detector.reader.problem):
            found["boxes"] = WARN, problem
        if outbox.problem:
            found["disk"] = ERROR, f"{outbox.problem} New encounters wait in memory only."
        if outbox and obstacle:
            level = WARN if isinstance(obstacle, Unavailable) else ERROR
            full = outbox.overflowed > 0 and len(outbox) >= self._pipeline.settings.outbox_limit
            state = "is full, and drops the oldest" if full else f"holds {len(outbox)}"
            found[f"outbox {obstacle.code} {full}"] = level, f"{obstacle} The outbox {state}."
        return found

    def report(self, state: str, capturing: str) -> Health:
        camera, pipeline, delivery = self._camera, self._pipeline, self._delivery
        totals = (camera.received, pipeline.embedded, pipeline.drops)
        now = np.array([time.monotonic(), *totals])
        (seconds, *counts), self._before = now - self._before, now
        frame_rate, embed_rate, drop_rate = (float(count / seconds) for count in counts)
        latencies = list(pipeline.latencies.copy()) or [0.0]
        values = {
            "state": state,
            "model": pipeline.description,
            "fingerprint": pipeline.fingerprint,
            "topic": camera.topic,
            "reliability": camera.reliability,
            "depth_topic": self._geometry.depth.topic if self._geometry.wanted else "",
            "camera_info_topic": self._geometry.info.topic if self._geometry.wanted else "",
            "frame_rate": frame_rate,
            "embed_rate": embed_rate,
            "latency_p95_ms": 1000 * float(np.percentile(latencies, 95)),
            "frames_received": camera.received,
            "frames_embedded": pipeline.embedded,
            "frames_dropped": pipeline.drops,
            "frames_corrupt": pipeline.skipped,
            "outbox": len(delivery.outbox),
            "encounters_delivered": delivery.delivered,
            "encounters_lost": delivery.discarded + delivery.outbox.overflowed,
        }
        if troubles := self.troubles(state == "active"):
            level, message = max(troubles.values(), key=lambda trouble: trouble[0])
            return Health(level, message, values)
        if state != "active":
            return Health(WARN, f"The node is {state}.", values)
        if drop_rate > frame_rate / 2:
            return Health(WARN, "Most frames are dropped; lower max_rate.", values)
        if camera.silence > 1 or not camera.received:
            return Health(OK, "Waiting for frames.", values)
        return Health(OK, "Capturing by hand." if capturing else "Watching.", values)

    def _input_trouble(self, silence: float) -> str:
        camera, detector, pipeline = self._camera, self._detector, self._pipeline
        if camera.silence > silence:
            return f"{NO_FRAMES} for {camera.silence:.0f} s. {camera.diagnosis()}"
        if detector and detector.feed.silence > silence:
            return f"No detections for {detector.feed.silence:.0f} s. {detector.feed.diagnosis()}"
        if detector and detector.unpaired >= _UNPAIRED:
            return (
                f"The last {detector.unpaired} detections matched no frame. The detector must copy"
                " the frame's stamp (or raise detector_slop) and lag less than detector_queue."
            )
        if pipeline.intake and (warning := pipeline.intake.warning):
            return f"{warning} The topic is {camera.topic}."
        if time.monotonic() - pipeline.problem_at < _RECENT_SECONDS:
            return (
                f"Skipped a frame of {camera.topic} ({pipeline.skipped} so far). {pipeline.problem}"
            )
        return ""
