"""Publishes frames as a camera would, or in lock step with the nodes that take them."""

import array
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from follower_ros import msg, srv
from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.errors import Unavailable
from follower_ros.nodes.calls import DEEP, Caller
from follower_ros.nodes.convert import to_time
from follower_ros.nodes.spinner import Spinner
from follower_ros.sources.recording import Recording
from follower_ros.sources.synchronizer import Lookup
from follower_ros.tools.ros.relay import Relay

_PATIENCE = 60.0
"""Seconds that a node may take over one frame or encounter."""
_BETWEEN_LAPS = SECOND // 10
_QUIET_WAIT = 2.0
_LONG_SILENCE = 10.0
_CLOCK_PERIOD = 0.05
_MAX_CATCH_UP = 0.1
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Pace:
    rate: float = 1.0
    """Times as fast as it was recorded, at most; may be infinite."""
    clock: bool = False
    """Publish the frames' time on /clock."""
    lock_step: bool = False
    """Send no frame until the embedding node has handled the one before."""
    wait_for_answers: bool = False
    """In lock step, also none until recognition has decided and has no open question."""


class Player:
    """`pace.rate` may be changed between calls. `say` tells the user what a long wait is for."""

    def __init__(self, spinner: Spinner, pace: Pace, say: Callable[[str], None]) -> None:
        node = spinner.node
        self.pace = pace
        self.frames = 0
        self.topic = node.resolve_topic_name("image")
        self._spinner, self._say = spinner, say
        self._handled = self._sent = Header()
        self._stamp, self._due = 0, -math.inf
        """Of the frame sent last: its stamp, and when it was due on the monotonic clock."""
        self._relay: Relay | None = None
        self._finals: set[str] = set()
        self._decided: set[str] = set()
        if pace.lock_step:
            self._receipts = node.create_subscription(Header, "frames_handled", self._on_done, DEEP)
            self._capture = Caller(node, srv.Capture, "capture")
        if pace.wait_for_answers:
            node.create_subscription(msg.Encounter, "encounters", self._on_encounter, DEEP)
            node.create_subscription(msg.Recognition, "recognitions", self._on_recognition, DEEP)
            self._status = Caller(node, srv.GetStatus, "get_status")
        self._clock = node.create_publisher(Clock, "/clock", 1) if pace.clock else None
        self._images = node.create_publisher(Image, "image", QoSProfile(depth=10))

    def wait_for_nodes(self) -> None:
        """A model may take minutes to download, so this waits for as long as it takes."""
        self._await(self._images.get_subscription_count, f"a subscriber on {self.topic}")
        if self.pace.lock_step:
            self._await(self._embedding_listens, f"an embedding node that watches {self.topic}")
        if self.pace.wait_for_answers:
            self._await(self._status.client.service_is_ready, "the recognition node")

    def frames_of(self, recording: Recording) -> Iterator[Observation]:
        """Without /clock, frames that have no stamps of their own are stamped from now on."""
        shift = None
        for frame in recording.frames():
            if shift is None:
                keeps_stamps = recording.stamped or self.pace.clock
                shift = 0 if keeps_stamps else self.next_stamp() - frame.stamp
            yield replace(frame, stamp=frame.stamp + shift)

    def next_stamp(self) -> int:
        """The present, unless fast playing has taken the stamps past it."""
        return max(time.time_ns(), self._stamp + _BETWEEN_LAPS)

    def play(self, frames: Iterable[Observation]) -> None:
        for index, frame in enumerate(self._after_their_geometry(frames)):
            if not index:
                self._stamp = frame.stamp - _BETWEEN_LAPS
            message = _message(frame)
            self._catch_up()
            self._wait_until_due(frame.stamp)
            self._tell_time(frame.stamp)
            self._images.publish(message)
            self._sent, self._handled = message.header, Header()
            self.frames += 1

    def finish(self) -> None:
        """Return once all has arrived, and in lock step once the last encounter is stored."""
        if not self.pace.lock_step:
            self._images.wait_for_all_acked(Duration(seconds=_QUIET_WAIT))
            return
        self._catch_up()
        flush = srv.Capture.Request(action=srv.Capture.Request.FLUSH, seconds=_PATIENCE)
        self._spinner.call(self._capture, flush, 2 * _PATIENCE)
        if self.pace.wait_for_answers:
            self._wait_for_answers()

    def _after_their_geometry(self, frames: Iterable[Observation]) -> Iterator[Observation]:
        """Topics keep no order among themselves. So in lock step, a frame's depth and transforms
        go out one frame early, and the node has them by the time it has handled that one."""
        held: list[Observation] = []
        for frame in frames:
            if not (isinstance(frame.geometry, Lookup) or frame.camera or frame.pose):
                yield from (*held, frame)
                held = []
                continue
            self._relay = self._relay or Relay(self._spinner, self.pace.lock_step)
            self._relay.send(frame)
            if not self.pace.lock_step:
                yield frame
                continue
            self._relay.wait_until_received()
            yield from held
            held = [frame]
        yield from held

    def _embedding_listens(self) -> bool:
        node = self._spinner.node
        watchers = node.get_subscriptions_info_by_topic(self.topic)
        handlers = node.get_publishers_info_by_topic(self._receipts.topic_name)
        both = {one.node_name for one in watchers} & {one.node_name for one in handlers}
        return bool(both) and self._images.get_subscription_count() >= len(watchers)

    def _catch_up(self) -> None:
        if not self.pace.lock_step:
            return
        if not self._spinner.wait(lambda: self._handled == self._sent, _PATIENCE):
            raise Unavailable(f"The embedding node did not handle a frame in {_PATIENCE:g} s.")
        if self._finals:
            self._wait_for_answers()

    def _wait_for_answers(self) -> None:
        if not self._spinner.wait(lambda: self._finals <= self._decided, _PATIENCE):
            raise Unavailable(f"Recognition took no encounter in {_PATIENCE:g} s; see its log.")
        self._decided -= self._finals
        self._finals.clear()
        self._await(self._nothing_is_asked, "an answer")

    def _nothing_is_asked(self) -> bool:
        asked = self._spinner.call(self._status, srv.GetStatus.Request(), _PATIENCE).open_questions
        self._spinner.sleep(_POLL_SECONDS if asked else 0)
        return not asked

    def _wait_until_due(self, stamp: int) -> None:
        """A player that fell behind goes on from where it is, and sends no burst."""
        interval = max(stamp - self._stamp, 0) / SECOND / self.pace.rate
        due = max(self._due + interval, time.monotonic() - _MAX_CATCH_UP)
        if (silence := due - time.monotonic()) > _LONG_SILENCE:
            self._say(f"Waiting {silence:.0f} s for the next frame, as its stamp says.")
        while (left := due - time.monotonic()) > _CLOCK_PERIOD:
            self._tell_time(max(stamp - round(left * self.pace.rate * SECOND), self._stamp, 0))
            self._spinner.sleep(_CLOCK_PERIOD)
        self._spinner.sleep(left)
        self._stamp, self._due = stamp, due

    def _tell_time(self, stamp: int) -> None:
        if self._clock:
            self._clock.publish(Clock(clock=to_time(stamp)))

    def _await(self, condition: Callable[[], object], what: str) -> None:
        if not self._spinner.wait(condition, _QUIET_WAIT):
            self._say(f"Waiting for {what}.")
            self._spinner.wait(condition)

    def _on_done(self, header: Header) -> None:
        if header == self._sent:
            self._handled = header

    def _on_encounter(self, encounter: msg.Encounter) -> None:
        if encounter.final:
            self._finals.add(encounter.id)

    def _on_recognition(self, recognition: msg.Recognition) -> None:
        if recognition.final:
            self._decided.add(recognition.encounter_id)


def _message(frame: Observation) -> Image:
    height, width = frame.image.shape[:2]
    return Image(
        header=Header(stamp=to_time(frame.stamp), frame_id=frame.frame_id),
        height=height,
        width=width,
        encoding="rgb8",
        step=3 * width,
        data=array.array("B", frame.image.tobytes()),
    )
