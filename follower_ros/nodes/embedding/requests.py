"""The services `capture`, `embed_images` and `~/locate`."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from rclpy.node import Node

from follower_ros.core.encounter import Box, Encounter
from follower_ros.core.identity import new_id
from follower_ros.core.text import count
from follower_ros.errors import Conflict, FollowerError, InvalidInput, NotFound, Unavailable
from follower_ros.nodes.calls import serve, until
from follower_ros.nodes.convert import from_region, to_encounter_message
from follower_ros.nodes.embedding.delivery import Delivery
from follower_ros.nodes.embedding.location import location_of, wording
from follower_ros.nodes.embedding.pipeline import Pipeline
from follower_ros.nodes.embedding.worker import Worker
from follower_ros.nodes.limits import check_images, check_seconds
from follower_ros.sources.rasters import BadFrame
from follower_ros.srv import Capture, EmbedImages, Locate
from follower_ros.vision.capture import Pointer
from follower_ros.vision.pooling import EncounterBuilder

T = TypeVar("T")


class Requests:
    def __init__(
        self,
        node: Node,
        worker: Worker,
        pipeline: Pipeline,
        delivery: Delivery,
        why_no_frames: Callable[[], str],
    ) -> None:
        self.capturing = ""
        """The action that opened a capture, while it is open."""
        self._node, self._worker, self._pipeline, self._delivery = node, worker, pipeline, delivery
        self._why_no_frames = why_no_frames
        self._active = False
        self._encounter_id = ""
        # Of several cameras in a namespace, only one can have the plain names.
        for prefix in ("~/", "") if node.get_name() == "embedding" else ("~/",):
            serve(node, Capture, f"{prefix}capture", self._capture)
            serve(node, EmbedImages, f"{prefix}embed_images", self._embed_images)
        serve(node, Locate, "~/locate", self._locate)

    def activate(self) -> None:
        self._active = True

    def deactivate(self) -> None:
        if self.capturing:
            send = self.capturing == Capture.Request.START
            self._worker.submit(partial(self._pipeline.stop_capture, send))
        self._active, self.capturing, self._encounter_id = False, "", ""

    async def _capture(self, request: Any, response: Any) -> None:
        actions = {
            "start": self._start,
            "stop": self._stop,
            "watch": self._watch,
            "flush": self._flush,
        }
        action = actions.get(request.action.strip().lower())
        if action is None:
            given = request.action[:60]
            raise InvalidInput(f"The action must be one of {', '.join(actions)}, not {given!r}.")
        check_seconds(request.seconds)
        self._check_active()
        await action(request, response)

    async def _start(self, request: Any, response: Any) -> None:
        if self.capturing != Capture.Request.START:
            await self._open(Capture.Request.START, request)
        response.encounter_id = self._encounter_id
        response.result.message = "Capturing, until the action stop."

    async def _stop(self, _: Any, response: Any) -> None:
        await self._let_the_models_finish()
        if self.capturing != Capture.Request.START:
            raise Conflict("No capture was started.")
        encounter = await self._finish(send=True)
        response.encounter_id = encounter.id
        response.result.message = f"Captured {count(encounter.frames, 'unlike frame')}."

    async def _watch(self, request: Any, response: Any) -> None:
        if not request.seconds:
            raise InvalidInput("Say for how many seconds to watch.")
        encounter_id = await self._open(Capture.Request.WATCH, request)
        deadline = time.monotonic() + request.seconds
        await until(self._node, lambda: self._encounter_id != encounter_id, deadline)
        await self._let_the_models_finish()
        if self._encounter_id != encounter_id:
            raise Unavailable("The embedding node was deactivated while it watched.")
        encounter = await self._finish(send=False)
        response.encounter_id, response.encounter = encounter.id, [await self._as_lesson(encounter)]
        response.result.message = f"Watched {count(encounter.frames, 'unlike frame')}."

    async def _flush(self, request: Any, response: Any) -> None:
        await self._worker.run(self._pipeline.close)
        outbox, seconds = self._delivery.outbox, request.seconds
        if seconds and not await until(self._node, lambda: not outbox, time.monotonic() + seconds):
            reason = self._delivery.obstacle or "recognition has not replied yet."
            raise Unavailable(f"The outbox still holds {len(outbox)}: {reason}")
        response.result.message = "The open encounters were closed."

    async def _embed_images(self, request: Any, response: Any) -> None:
        check_images(len(request.images))
        self._check_active()
        if request.everything:
            response.things = await self._things_in(request.images)
            return
        subject_of = partial(self._pipeline.subject_of, box=_box(request))
        source = self._node.get_fully_qualified_name()
        builder = EncounterBuilder(new_id(), source, self._pipeline.fingerprint)
        # One job each, so that the camera's keyframes get their turns in between.
        for number, image in enumerate(request.images, 1):
            try:
                builder.add(await self._in_models(partial(subject_of, image)))
            except BadFrame as error:
                raise InvalidInput(f"Picture {number} of {len(request.images)}: {error}") from error
        encounter = await self._worker.run(partial(builder.encounter, final=True))
        response.encounter = await self._as_lesson(encounter)

    async def _locate(self, request: Any, response: Any) -> None:
        self._check_active()
        snapshot = partial(self._pipeline.snapshot, request.track)
        await self._worker.run(snapshot)  # A thing that is not there is worth no download.
        loading = await self._worker.run(self._pipeline.segmenter)
        await self._worker.wait_for(loading)
        frame, sightings = await self._worker.run(snapshot)
        work = partial(location_of, loading.result(), frame, sightings, request.track)
        response.location = await self._in_models(work)
        response.result.message = wording(response.location)

    async def _as_lesson(self, encounter: Encounter) -> Any:
        return to_encounter_message(
            await self._in_models(partial(self._pipeline.turned, encounter))
        )

    async def _things_in(self, images: Sequence[Any]) -> list[Any]:
        if len(images) > 1:
            raise InvalidInput(f"Give one picture to list all that it holds, not {len(images)}.")
        try:
            things = await self._in_models(partial(self._pipeline.things_in, images[0]))
        except BadFrame as error:
            raise InvalidInput(str(error)) from error
        return [to_encounter_message(thing) for thing in things]

    async def _in_models(self, work: Callable[[], T]) -> T:
        outcome = await self._worker.run(lambda: self._pipeline.stream.models.submit(work))
        await self._worker.wait_for(outcome)
        return outcome.result()

    async def _let_the_models_finish(self) -> None:
        """The frame that they are on belongs to the capture that is about to end."""
        for _ in ("its detections", "its crops"):
            if job := await self._worker.run(lambda: self._pipeline.stream.job):
                await self._worker.wait_for(job.result)
        await self._worker.run(self._pipeline.collect)

    def _check_active(self) -> None:
        if not self._active:
            raise Unavailable(f"{self._node.get_fully_qualified_name()} is not active.")

    async def _open(self, action: str, request: Any) -> str:
        if self.capturing:
            if self.capturing == Capture.Request.START:
                raise Conflict("The camera is busy with a capture that was started by hand.")
            raise Conflict("The camera is busy with a lesson or a close look. Try again shortly.")
        self.capturing = action
        self._encounter_id = encounter_id = new_id()
        pointer = Pointer(request.track, _box(request))
        try:
            await self._worker.run(partial(self._pipeline.start_capture, encounter_id, pointer))
        except FollowerError:
            self.capturing = ""
            raise
        return encounter_id

    async def _finish(self, send: bool) -> Encounter:
        self.capturing = ""
        encounter = await self._worker.run(partial(self._pipeline.stop_capture, send))
        if encounter is None and self._pipeline.found_nothing:
            raise NotFound(
                "No such thing was found in view. Hold it up near the middle of the picture, or"
                " give a box around it."
            )
        if encounter is None:
            raise Unavailable(f"No fresh frames were captured. {self._why_no_frames()}")
        return encounter


def _box(request: Any) -> Box | None:
    box = from_region(request.box)
    if any(box) and not (box.width and box.height):
        raise InvalidInput("A box needs a width and a height.")
    return box if any(box) else None
