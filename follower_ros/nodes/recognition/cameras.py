"""Asking embedding nodes to watch or outline a thing, or to embed pictures."""

from dataclasses import replace

from rclpy.exceptions import InvalidServiceNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import RegionOfInterest

from follower_ros import srv
from follower_ros.core.encounter import PHOTOS, Encounter
from follower_ros.errors import InvalidInput
from follower_ros.nodes.calls import Caller
from follower_ros.nodes.convert import from_encounter_message
from follower_ros.nodes.limits import LOCATE_SECONDS, check_images
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.validation import check_embedder

_DEFAULT_CAMERA = "embedding"
_MAX_CAMERAS = 128
_SECONDS_TO_APPEAR = 4.0
_SECONDS_TO_REPLY = 20.0
_SECONDS_PER_IMAGE = 2.0


class Cameras:
    def __init__(self, node: Node, memory: Memory) -> None:
        self._node, self._memory = node, memory
        self._callers: dict[str, Caller] = {}
        # Made now so that they are matched with their servers by the first request.
        self._caller(srv.Capture, _DEFAULT_CAMERA, "capture")
        self._caller(srv.EmbedImages, _DEFAULT_CAMERA, "embed_images")
        self._caller(srv.Locate, _DEFAULT_CAMERA, "locate")

    async def watch(
        self, camera: str, seconds: float, track: str, box: RegionOfInterest | None = None
    ) -> Encounter:
        first, *others = cameras = [camera] if camera else self._running()
        if others:
            raise InvalidInput(f"Say which camera is to watch: {', '.join(cameras)}.")
        request = srv.Capture.Request(action=srv.Capture.Request.WATCH, seconds=seconds)
        request.track, request.box = track, box or RegionOfInterest()
        caller = self._caller(srv.Capture, first, "capture")
        timeout = seconds + _SECONDS_TO_REPLY
        reply = await caller.call(request, timeout, patience=_SECONDS_TO_APPEAR)
        return from_encounter_message(reply.encounter[0])

    async def embed(self, camera: str, request: srv.EmbedImages.Request) -> list[Encounter]:
        """The one thing that the pictures are of, or with `everything` each thing."""
        check_images(len(request.images))
        caller = self._caller(srv.EmbedImages, camera or self._running()[0], "embed_images")
        timeout = _SECONDS_PER_IMAGE * len(request.images) + _SECONDS_TO_REPLY
        reply = await caller.call(request, timeout, patience=_SECONDS_TO_APPEAR)
        things = reply.things if request.everything else [reply.encounter]
        now = self._node.get_clock().now().nanoseconds  # for files, which have no stamps
        found = []
        for seen in map(from_encounter_message, things):
            check_embedder(self._memory.fingerprint, seen.fingerprint, seen.source)
            found.append(replace(seen, source=PHOTOS, start=seen.start or now, end=seen.end or now))
        return found

    async def locate(self, camera: str, track: str) -> srv.Locate.Response:
        caller, request = (
            self._caller(srv.Locate, camera, "locate"),
            srv.Locate.Request(track=track),
        )
        return await caller.call(request, LOCATE_SECONDS, patience=_SECONDS_TO_APPEAR)

    def _running(self) -> list[str]:
        """What a request that names none may mean: `embedding`, or else those that are running."""
        node = self._node
        running = {
            name
            for name, namespace in node.get_node_names_and_namespaces()
            if namespace == node.get_namespace()
            and node.count_services(node.resolve_service_name(f"{name}/embed_images"))
        }
        return sorted(running) if running and _DEFAULT_CAMERA not in running else [_DEFAULT_CAMERA]

    def full_name(self, camera: str) -> str:
        """As a sighting's source gives it."""
        try:
            validate_topic_name(camera, is_service=True)
            return str(self._node.resolve_service_name(camera, only_expand=True))
        except (InvalidServiceNameException, RuntimeError) as error:
            raise InvalidInput(f"{camera[:100]!r} is not the name of a node.") from error

    def _caller(self, kind: type, camera: str, service: str) -> Caller:
        path = self._node.resolve_service_name(f"{self.full_name(camera)}/{service}")
        if path not in self._callers:
            if len(self._callers) >= 3 * _MAX_CAMERAS:
                raise InvalidInput(f"Over {_MAX_CAMERAS} cameras were named since the start.")
            self._callers[path] = Caller(self._node, kind, path)
        return self._callers[path]
