"""The embedding node's parts, and its lifecycle."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from lifecycle_msgs.msg import Transition
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from follower_ros.errors import FollowerError, Unavailable
from follower_ros.msg import Encounter
from follower_ros.nodes.calls import every, raising
from follower_ros.nodes.diagnostics import ERROR, Diagnostics
from follower_ros.nodes.embedding.decoders import Arrival, Receiver
from follower_ros.nodes.embedding.delivery import Delivery
from follower_ros.nodes.embedding.feeds import Feed, camera_feed
from follower_ros.nodes.embedding.geometry import GeometryFeeds
from follower_ros.nodes.embedding.health import NO_FRAMES, Monitor
from follower_ros.nodes.embedding.pipeline import Pipeline
from follower_ros.nodes.embedding.requests import Requests
from follower_ros.nodes.embedding.worker import Worker
from follower_ros.nodes.parameters import declare
from follower_ros.sources.timeline import Playhead
from follower_ros.vision.camera_settings import EmbeddingSettings

if TYPE_CHECKING:
    from follower_ros.nodes.embedding.detector import Detector

_TICK_SECONDS = 0.25
_SHORTEST_SILENCE = 3.0
_REMINDER_SECONDS = 60.0


class EmbeddingNode(LifecycleNode):
    """Configuring loads the model and activating subscribes. The outbox drains in every state."""

    def __init__(self, **options: Any) -> None:
        super().__init__("embedding", **options)
        self._parts = ExitStack()
        try:
            settings = declare(self, EmbeddingSettings(), self._apply)
            self._build(settings)
            if settings.autostart:
                self._pipeline.load()
                self.trigger_configure()
                self.trigger_activate()
        except BaseException:
            self.destroy_node()
            raise

    @property
    def settings(self) -> EmbeddingSettings:
        return self._pipeline.settings

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        if not self._pipeline.description:
            return TransitionCallbackReturn.FAILURE
        self._delivery.fingerprint = self._pipeline.fingerprint
        if self._detector:
            self._detector.announce(self._pipeline.fingerprint)
        self.get_logger().info(f"Embedding with {self._pipeline.description}.")
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._requests.activate()
        for feed in self._feeds:
            feed.listen()
        self.get_logger().info(f"Watching {self._camera.topic}.")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop_watching()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop_watching()
        self._worker.submit(self._pipeline.unload)
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self._parts.close()
        super().destroy_node()

    @property
    def _state(self) -> str:
        return str(self._state_machine.current_state[1])

    def _build(self, settings: EmbeddingSettings) -> None:
        self._detector = self._open_detector(settings) if settings.detector else None
        on_frame = self._detector.add_frame if self._detector else self._enqueue
        geometry = GeometryFeeds(self, settings)
        receiver = Receiver(settings.decoder, geometry.synchronizer, on_frame)

        def receive(message: Any) -> None:
            geometry.catch_up()
            receiver(message)

        self._camera = camera = camera_feed(self, settings.transport, receive)
        self._feeds: list[Feed | GeometryFeeds] = [geometry, camera]
        self._feeds += [self._detector.feed] if self._detector else []
        self._delivery = Delivery(self, settings.store, settings.outbox_limit)
        self._parts.callback(self._delivery.outbox.close)
        playhead = self._delivery.outbox.playhead
        self._pipeline = Pipeline(
            self, settings, playhead, self._detector, self._deliver, self._on_result
        )
        self._parts.callback(self._pipeline.unload)
        self._worker = Worker(self, self._fall_silent, self._silence_that_ends_encounters)
        self._parts.callback(self._worker.stop)
        self._delivery.follow_learning(self._after_closing)
        self._monitor = Monitor(camera, geometry, self._detector, self._pipeline, self._delivery)
        self._requests = Requests(
            self, self._worker, self._pipeline, self._delivery, self._monitor.why_no_frames
        )
        self._parts.callback(self._stop_watching)
        self._logged: dict[str, float] = {}
        Diagnostics(self, lambda: self._monitor.report(self._state, self._requests.capturing))
        every(self, _TICK_SECONDS, self._tick)
        # rclpy has no public hook before a transition.
        service = self._service_change_state
        service.callback = raising(self, partial(self._change_state, service.callback))

    def _open_detector(self, settings: EmbeddingSettings) -> "Detector":
        try:
            from follower_ros.nodes.embedding.detector import Detector
        except ModuleNotFoundError as error:
            raise Unavailable(
                f"Parameter detector needs the ROS package {error.name}, which is not installed."
            ) from error
        return Detector(self, settings, self._enqueue)

    async def _change_state(self, change: Callable[..., Any], request: Any, response: Any) -> Any:
        """Refuse what would make rclpy raise out of spin, and load the model off the executor."""
        asked = request.transition
        possible = [
            number
            for number, label, *_ in self._state_machine.available_transitions
            if (label == asked.label if asked.label else number == asked.id)
        ]
        if not possible:
            self.get_logger().warning(f"That transition is not possible while {self._state}.")
            return response
        if Transition.TRANSITION_CONFIGURE in possible:
            try:
                await self._worker.run(self._pipeline.load)
            except FollowerError as error:
                self.get_logger().error(str(error))
        return change(request, response)

    def _apply(self, settings: EmbeddingSettings) -> None:
        self._pipeline.settings = settings

    def _enqueue(self, frame: Arrival, detections: Any = None) -> None:
        work = partial(self._pipeline.handle, frame, detections, time.monotonic())
        self._worker.offer(work, partial(self._pipeline.dropped, frame))

    def _on_result(self) -> None:
        self._worker.submit(self._pipeline.collect)

    def _deliver(self, encounter: Encounter, playhead: Playhead) -> None:
        self._worker.hand_back(partial(self._delivery.add, encounter, playhead))

    @property
    def _in_lock_step(self) -> bool:
        """Such a player may stall for any time, and says itself when its frames end."""
        players = self.get_publishers_info_by_topic(self._camera.topic)
        waiting = self.get_subscriptions_info_by_topic(self.resolve_topic_name("frames_handled"))
        return bool({one.node_name for one in players} & {one.node_name for one in waiting})

    def _fall_silent(self) -> None:
        self._pipeline.overrun = False
        if not self._in_lock_step:
            self._pipeline.close()

    def _after_closing(self, call: Callable[[], None]) -> None:
        self._worker.submit(self._pipeline.close)
        self._worker.submit(partial(self._worker.hand_back, call))

    def _silence_that_ends_encounters(self) -> float:
        return max(2 * self.settings.gap_seconds, _SHORTEST_SILENCE)

    def _stop_watching(self) -> None:
        for feed in self._feeds:
            feed.stop()
        self._requests.deactivate()
        self._worker.submit(self._pipeline.close)

    def _tick(self) -> None:
        active = self._state == "active"
        for feed in self._feeds if active else ():
            feed.listen()
        self._delivery.send()
        now = time.monotonic()
        for key, (level, text) in self._monitor.troubles(active).items():
            expected = text.startswith(NO_FRAMES) and self._in_lock_step
            if now >= self._logged.get(key, now) and not expected:
                self._logged[key] = now + _REMINDER_SECONDS
                if level == ERROR:
                    self.get_logger().error(text)
                else:
                    self.get_logger().warning(text)
