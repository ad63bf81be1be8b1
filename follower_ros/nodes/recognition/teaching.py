"""The services that need an embedding node: `teach` and `recognize`."""

import array
import io
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage

from follower_ros import msg, srv
from follower_ros.core.identity import clean_name, derived_id, new_id
from follower_ros.core.settings import expanded
from follower_ros.core.text import count
from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.nodes.calls import serve, until
from follower_ros.nodes.convert import to_sighting_message
from follower_ros.nodes.limits import JOINING_SECONDS, check_seconds
from follower_ros.nodes.recognition import messages
from follower_ros.nodes.recognition.cameras import Cameras
from follower_ros.nodes.recognition.classes import Classes
from follower_ros.nodes.recognition.verification import Verification
from follower_ros.recognition import outcomes, teaching
from follower_ros.recognition.in_view import worth_reporting
from follower_ros.recognition.outcomes import MemoryUpdate
from follower_ros.recognition.recognizer import Recognizer

_SECONDS_TO_READ = 20.0


class Teaching:
    def __init__(
        self,
        node: Node,
        recognizer: Recognizer,
        cameras: Cameras,
        classes: Classes,
        announce: Callable[[MemoryUpdate], msg.Result],
        verification: Verification,
    ) -> None:
        self._settled, self._expect_lesson = verification.settled, verification.expect_lesson
        self._node, self._recognizer, self._announce = node, recognizer, announce
        self._cameras, self._classes = cameras, classes
        self._reader = ThreadPoolExecutor(1, "photos")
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
            if recognizer.settings.method != "paper":
                self._expect_lesson()
            camera = request.camera.strip()
            if request.images:
                pictures = srv.EmbedImages.Request(images=request.images, box=request.box)
                [seen], seen_as = await self._cameras.embed(camera, pictures), ""
            else:
                seconds = request.seconds or recognizer.settings.teach_seconds
                seen = await self._cameras.watch(camera, seconds, request.track, request.box)
                seen_as = seen.id
            seen = replace(seen, id=encounter_id, final=True)
            await self._settled(lambda: teaching.rehearse(recognizer, seen), JOINING_SECONDS)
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
        seen = await self._cameras.embed("", pictures)
        recognizer = self._recognizer
        if request.everything:
            _list(await self._settled(lambda: recognizer.recognize_together(seen)), response)
            return
        outcome = await self._settled(lambda: recognizer.recognize(seen[0]))
        assert outcome.judgement is not None
        candidates = outcome.judgement.candidates
        response.recognition = messages.recognition(outcome.recognitions[0])
        response.closest = [messages.object_info(recognizer, c.object_id) for c in candidates]
        response.scores = [float(c.probability) for c in candidates]
        response.result.message = outcomes.wording(recognizer.memory, outcome.judgement)
        response.class_names = await self._classes.names([c.object_id for c in candidates])

    async def _read(self, path: str) -> CompressedImage:
        """On a thread, since a large photo or a slow disk would hold up every other request."""
        reading = self._reader.submit(_photo, path, self._recognizer.settings.photo_folders)
        if not await until(self._node, reading.done, time.monotonic() + _SECONDS_TO_READ):
            reading.cancel()
            raise Unavailable(f"{path[:200]} could not be read in {_SECONDS_TO_READ:g} s.")
        return reading.result()


def _list(found: list[MemoryUpdate], response: srv.Recognize.Response) -> None:
    things = worth_reporting([outcomes.as_sighting(one.recognitions[0]) for one in found])
    things.sort(key=lambda t: (not t.name, -t.maybe_confidence, not t.object_id, -t.confidence))
    response.things = list(map(to_sighting_message, things))
    names = ", ".join(f'"{thing.name}"' for thing in things if thing.name)
    among = f", among them {names}" if names else ", none with a name" * bool(things)
    response.result.message = f"The picture holds {count(len(things), 'thing')}{among}."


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
