"""The services that need an embedding node: `teach` and `recognize`."""

import array
import io
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from rclpy.exceptions import InvalidServiceNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CompressedImage

from follower_ros import msg, srv
from follower_ros.core.encounter import PHOTOS, Encounter
from follower_ros.core.identity import clean_name, derived_id, new_id
from follower_ros.core.settings import expanded
from follower_ros.core.text import count
from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.nodes.calls import Caller, serve, until
from follower_ros.nodes.convert import from_encounter_message, to_sighting_message
from follower_ros.nodes.limits import check_images, check_seconds
from follower_ros.nodes.recognition import messages
from follower_ros.nodes.recognition.classes import Classes
from follower_ros.nodes.recognition.verification import Verification
from follower_ros.recognition import outcomes, teaching
from follower_ros.recognition.in_view import worth_reporting
from follower_ros.recognition.outcomes import MemoryUpdate
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.validation import check_embedder

_DEFAULT_CAMERA = "embedding"
_MAX_CAMERAS = 128
_SECONDS_TO_APPEAR = 4.0
_SECONDS_TO_REPLY = 20.0
_SECONDS_PER_IMAGE = 2.0


class Teaching:
    def __init__(
        self,
        node: Node,
        recognizer: Recognizer,
        classes: Classes,
        announce: Callable[[MemoryUpdate], msg.Result],
        verification: Verification,
    ) -> None:
        self._settled = verification.settled
        self._node, self._recognizer, self._announce = node, recognizer, announce
        self._classes = classes
        self._reader = ThreadPoolExecutor(1, "photos")
        self._callers: dict[str, Caller] = {}
        # Made now so that they are matched with their servers by the first request.
        self._caller(srv.Capture, _DEFAULT_CAMERA, "capture")
        self._caller(srv.EmbedImages, _DEFAULT_CAMERA, "embed_images")
        serve(node, srv.Teach, "teach", self._teach)
        serve(node, srv.Recognize, "recognize", self._recognize)

    async def _teach(self, request: srv.Teach.Request, response: srv.Teach.Response) -> None:
        recognizer = self._recognizer
        # Refuse a bad name before the operator has held the object up in vain.
        for name in [request.name, request.class_name.strip() or request.name]:
            clean_name(name)
        check_seconds(request.seconds)
        if bool(request.box.width) != bool(request.box.height):
            raise InvalidInput("A box needs both a width and a height.")
        if request.track and request.images:
            raise InvalidInput("A track is a thing in a camera's view. For images, give a box.")
        encounter_id = derived_id("teach", request.request_id) if request.request_id else new_id()
        outcome = teaching.already_taught(recognizer, encounter_id)
        if outcome is None:
            camera = request.camera.strip()
            if request.images:
                pictures = srv.EmbedImages.Request(images=request.images, box=request.box)
                [seen], seen_as = await self._embed(camera, pictures), ""
            else:
                seen = await self._watch(camera, request)
                seen_as = seen.id
            seen = replace(seen, id=encounter_id, final=True)
            await self._settled(lambda: teaching.rehearse(recognizer, seen))
            outcome = teaching.teach(recognizer, seen, request.name, request.class_name, seen_as)
        response.result = self._announce(outcome)
        response.object = messages.object_info(recognizer, outcome.object_id)
        response.encounter_id = encounter_id
        response.resembles = [messages.object_info(recognizer, i) for i in outcome.resembles]
        response.joined = list(outcome.joined)

    async def _recognize(
        self, request: srv.Recognize.Request, response: srv.Recognize.Response
    ) -> None:
        if bool(request.images) == bool(request.path):
            raise InvalidInput("Give either images or a path.")
        images = request.images or [await self._read(request.path)]
        if request.everything and len(images) > 1:
            raise InvalidInput(f"Everything is listed for one picture, not for {len(images)}.")
        pictures = srv.EmbedImages.Request(images=images, everything=request.everything)
        seen = await self._embed("", pictures)
        if request.everything:
            await self._list(seen, response)
            return
        recognizer = self._recognizer
        outcome = await self._settled(lambda: recognizer.recognize(seen[0]))
        assert outcome.judgement is not None
        candidates = outcome.judgement.candidates
        response.recognition = messages.recognition(outcome.recognitions[0])
        response.closest = [messages.object_info(recognizer, c.object_id) for c in candidates]
        response.scores = [float(c.probability) for c in candidates]
        response.result.message = outcomes.wording(recognizer.memory, outcome.judgement)
        response.class_names = await self._classes.names([c.object_id for c in candidates])

    async def _list(self, seen: list[Encounter], response: srv.Recognize.Response) -> None:
        found = await self._settled(lambda: self._recognizer.recognize_together(seen))
        things = worth_reporting([outcomes.as_sighting(one.recognitions[0]) for one in found])
        things.sort(key=lambda thing: (not thing.name, not thing.object_id, -thing.confidence))
        response.things = list(map(to_sighting_message, things))
        names = ", ".join(f'"{thing.name}"' for thing in things if thing.name)
        among = f", among them {names}" if names else ", none with a name" * bool(things)
        response.result.message = f"The picture holds {count(len(things), 'thing')}{among}."

    async def _read(self, path: str) -> CompressedImage:
        """On a thread, since a large photo or a slow disk would hold up every other request."""
        reading = self._reader.submit(_photo, path, self._recognizer.settings.photo_folders)
        if not await until(self._node, reading.done, time.monotonic() + _SECONDS_TO_REPLY):
            reading.cancel()
            raise Unavailable(f"{path[:200]} could not be read in {_SECONDS_TO_REPLY:g} s.")
        return reading.result()

    async def _watch(self, camera: str, lesson: srv.Teach.Request) -> Encounter:
        first, *others = cameras = [camera] if camera else self._cameras()
        if others:
            raise InvalidInput(f"Say which camera is to watch: {', '.join(cameras)}.")
        seconds = lesson.seconds or self._recognizer.settings.teach_seconds
        request = srv.Capture.Request(
            action=srv.Capture.Request.WATCH, seconds=seconds, track=lesson.track, box=lesson.box
        )
        caller = self._caller(srv.Capture, first, "capture")
        timeout = seconds + _SECONDS_TO_REPLY
        reply = await caller.call(request, timeout, patience=_SECONDS_TO_APPEAR)
        return from_encounter_message(reply.encounter[0])

    async def _embed(self, camera: str, request: srv.EmbedImages.Request) -> list[Encounter]:
        """The one thing that the pictures are of, or with `everything` each thing."""
        check_images(len(request.images))
        caller = self._caller(srv.EmbedImages, camera or self._cameras()[0], "embed_images")
        timeout = _SECONDS_PER_IMAGE * len(request.images) + _SECONDS_TO_REPLY
        reply = await caller.call(request, timeout, patience=_SECONDS_TO_APPEAR)
        things = reply.things if request.everything else [reply.encounter]
        now = self._node.get_clock().now().nanoseconds  # for files, which have no stamps
        found = []
        for seen in map(from_encounter_message, things):
            check_embedder(self._recognizer.memory.fingerprint, seen.fingerprint, seen.source)
            found.append(replace(seen, source=PHOTOS, start=seen.start or now, end=seen.end or now))
        return found

    def _cameras(self) -> list[str]:
        """What a request that names none may mean: `embedding`, or else those that are running."""
        node = self._node
        running = {
            name
            for name, namespace in node.get_node_names_and_namespaces()
            if namespace == node.get_namespace()
            and node.count_services(node.resolve_service_name(f"{name}/embed_images"))
        }
        return sorted(running) if running and _DEFAULT_CAMERA not in running else [_DEFAULT_CAMERA]

    def _caller(self, kind: type, camera: str, service: str) -> Caller:
        name = f"{camera}/{service}"
        if name not in self._callers:
            try:
                validate_topic_name(name, is_service=True)
                path = self._node.resolve_service_name(name)
            except (InvalidServiceNameException, RuntimeError) as error:
                raise InvalidInput(f"{camera[:100]!r} is not the name of a node.") from error
            if len(self._callers) >= 2 * _MAX_CAMERAS:
                raise InvalidInput(f"Over {_MAX_CAMERAS} cameras were named since the start.")
            self._callers[name] = Caller(self._node, kind, path)
        return self._callers[name]


def _photo(path: str, folders: str) -> CompressedImage:
    # Imported here, since their libraries would slow every start.
    from PIL import Image

    from follower_ros.sources.photos import read_photo

    # Links are followed first, and the refusal is the same whether or not the file exists.
    file = _real(path)
    allowed = (_real(folder.strip()) for folder in folders.split(",") if folder.strip())
    if not any(file.is_relative_to(folder) for folder in allowed):
        raise InvalidInput(
            f"{path[:200]} is not in a folder that recognition's parameter photo_folders lists. "
            "Add its folder there, or send the picture in images."
        )
    if not os.path.isfile(file):  # noqa: PTH113 (pathlib raises for a name that is too long)
        raise InvalidInput(f"There is no file {path[:200]} on recognition's machine.")
    jpeg = io.BytesIO()
    Image.fromarray(read_photo(file)).save(jpeg, "JPEG", quality=95)
    return CompressedImage(format="jpeg", data=array.array("B", jpeg.getvalue()))


def _real(path: str) -> Path:
    return Path(os.path.realpath(expanded(path)))
