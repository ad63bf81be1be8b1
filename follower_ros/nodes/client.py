"""The Python client: a running robot's services as blocking methods.

    with Client() as robot:
        robot.teach("my mug")
        print(robot.find("my mug").last_seen.source)

Objects and classes are given by name or id. A refusal raises the matching error of
`follower_ros.errors`, and silence raises `Unavailable`. Methods may be called from any thread.
"""

import array
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from typing import Any

from rclpy.context import Context
from sensor_msgs.msg import CompressedImage, RegionOfInterest

from follower_ros import msg, srv
from follower_ros.action import Verify, WaitFor
from follower_ros.core.identity import new_id
from follower_ros.errors import Cancelled, InvalidInput, Unavailable
from follower_ros.nodes.connection import Connection, checked
from follower_ros.nodes.limits import (
    JOINING_SECONDS,
    LOCATE_SECONDS,
    LOOK_SECONDS,
    MAX_SECONDS,
    check_images,
    check_seconds,
)
from follower_ros.nodes.replies import (
    Box,
    Candidate,
    Captured,
    ClassTree,
    Event,
    Found,
    Learnt,
    Location,
    Match,
    Matches,
    ObjectDetail,
    ObjectInfo,
    ObjectPage,
    Outcome,
    Question,
    Recognized,
    Rejected,
    Scene,
    Sighting,
    Split,
    Status,
    Stay,
    Taught,
    Verified,
    from_message,
)

_SECONDS_PER_IMAGE = 1.0  # what a slow computer may need to embed one
_EVENTS_KEPT = 10_000
_LONGEST_SEARCH = 3600.0
_SECONDS_PER_SCENE = 10.0


class Client:
    """A connection to the robot in one namespace. Close it, or use it in a `with` block.

    `timeout` is the longest wait for a reply, in seconds, on top of the time that watching or
    embedding takes. Without a `context` the client makes its own, from the environment.
    """

    def __init__(
        self, namespace: str = "/follower", timeout: float = 10.0, *, context: Context | None = None
    ) -> None:
        if not timeout > 0:
            raise InvalidInput(f"The timeout must be above 0 seconds, not {timeout}.")
        self.timeout = timeout
        self._connection = Connection(namespace, context)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def teach(
        self,
        name: str,
        images: Sequence[bytes] = (),
        *,
        class_name: str = "",
        seconds: float = 0.0,
        camera: str = "",
        track: str = "",
        box: Box | Sequence[int] | None = None,
    ) -> Taught:
        """Name what the JPEG or PNG `images` show, or else what the camera sees for `seconds`.

        Of several things, `track` picks one that is in view, and `box` the one at x, y, width and
        height, in pixels. With neither it is what is held up or nearest the middle.
        """
        check_seconds(seconds)
        work = len(images) * _SECONDS_PER_IMAGE or seconds or self.status().teach_seconds
        work += JOINING_SECONDS
        request = checked(
            srv.Teach.Request,
            name=name,
            class_name=class_name,
            seconds=float(seconds),
            camera=camera,
            images=_compressed(images),
            request_id=new_id(),
            track=track,
            box=_region(box),
        )
        reply = self._connection.call("teach", srv.Teach, request, self.timeout + work, False)
        return from_message(Taught, reply)

    def recognize(self, images: Sequence[bytes]) -> Recognized:
        """Say what JPEG or PNG pictures of one thing show. Nothing is changed."""
        request = checked(srv.Recognize.Request, images=_compressed(images))
        timeout = self.timeout + len(images) * _SECONDS_PER_IMAGE
        reply = self._connection.call("recognize", srv.Recognize, request, timeout, False)
        return from_message(Recognized, reply)

    def recognize_all(self, image: bytes) -> Scene:
        """List every thing in one JPEG or PNG picture, with its box. Nothing is changed."""
        request = checked(srv.Recognize.Request, images=_compressed([image]), everything=True)
        timeout = self.timeout + _SECONDS_PER_SCENE
        reply = self._connection.call("recognize", srv.Recognize, request, timeout, False)
        return from_message(Scene, reply)

    def verify(
        self,
        object: str,
        images: Sequence[bytes] = (),
        *,
        seconds: float = 0.0,
        camera: str = "",
        track: str = "",
    ) -> Verified:
        """Say whether the `images`, or else a fresh look, show the object. Nothing is learnt.

        The camera looks at `track`, or else at the thing in view that is likeliest to be it.
        """
        check_seconds(seconds)
        goal = checked(
            Verify.Goal,
            object=object,
            images=_compressed(images),
            seconds=float(seconds),
            camera=camera,
            track=track,
        )
        work = len(images) * _SECONDS_PER_IMAGE or seconds or LOOK_SECONDS
        watcher = self._connection.watcher
        reply = self._connection.run(lambda: watcher.verify(goal, work, self.timeout))
        return from_message(Verified, reply)

    def reject(
        self, object: str, images: Sequence[bytes] = (), *, encounter_id: str = ""
    ) -> Rejected:
        """Say that the `images`, or a sighting's encounter, or else its latest, are not it."""
        request = checked(
            srv.Reject.Request, object=object, encounter_id=encounter_id, images=_compressed(images)
        )
        timeout = self.timeout + (len(images) * _SECONDS_PER_IMAGE or LOOK_SECONDS)
        reply = self._connection.call("reject", srv.Reject, request, timeout, False)
        return from_message(Rejected, reply)

    def locate(self, object: str = "", *, track: str = "", camera: str = "") -> Location:
        """The mask, points and oriented box of an object that is in view, or of a `track`."""
        request = checked(srv.Locate.Request, object=object, track=track, camera=camera)
        timeout = self.timeout + LOCATE_SECONDS
        return Location.of(
            self._connection.call("locate", srv.Locate, request, timeout, False, self.timeout)
        )

    def find(
        self, object: str, *, brief: bool = False, region: str = "", near: Sequence[float] = ()
    ) -> Found:
        """An object, with its latest sighting, how long ago that was, and whether it is in view.

        Where no object has that name, a class may. `brief` leaves the candidates out.
        A `region`, or `near` as x, y and a radius, limits it to what lies there.
        """
        area = _area(region, near)
        reply = self._repeated("find", srv.Find, object=object, brief=brief, area=area)
        members = [from_message(ObjectInfo, member) for member in reply.members]
        candidates = [from_message(Candidate, candidate) for candidate in reply.candidates]
        info = vars(from_message(ObjectInfo, reply.object))
        usual = [from_message(Stay, stay) for stay in reply.usual_places]
        return Found(**info, members=members, candidates=candidates, usual_places=usual)

    def wait_for(
        self,
        object: str = "",
        timeout: float | None = None,
        *,
        class_name: str = "",
        min_confidence: float = 0.0,
        on_feedback: Callable[[str], object] = bool,
        cancel: threading.Event | None = None,
    ) -> Sighting:
        """Wait until a camera has the object, or any of a class, in view. Raises `TimedOut`.

        With a `min_confidence` below the robot's `name_confidence`, a maybe will do.
        `on_feedback` is told, on the client's thread, if nothing has that name yet.
        Another thread may set `cancel`, which raises `Cancelled` here.
        """
        seconds = _seconds(timeout)
        goal = checked(
            WaitFor.Goal, object=object, class_name=class_name, min_confidence=float(min_confidence)
        )
        watcher = self._connection.watcher
        seen = self._connection.run(
            lambda: watcher.wait_for(goal, seconds, self.timeout, on_feedback), cancel
        )
        return from_message(Sighting, seen)

    def events(
        self, timeout: float | None = None, *, cancel: threading.Event | None = None
    ) -> Iterator[Event]:
        """From now on, each time that a named object appears, moves or is gone.

        It ends after `timeout` seconds, or when another thread sets `cancel`.
        """
        deadline, heard = (
            time.monotonic() + _seconds(timeout),
            deque[msg.Event](maxlen=_EVENTS_KEPT),
        )
        run, watcher = self._connection.run, self._connection.watcher
        subscription = run(lambda: watcher.listen(heard, self.timeout))

        def follow() -> Iterator[Event]:
            try:
                with suppress(Cancelled):
                    while not (cancel and cancel.is_set()) and (
                        event := run(lambda: watcher.next_event(heard, deadline), cancel)
                    ):
                        yield from_message(Event, event)
            finally:
                with suppress(Unavailable):  # The client is closed.
                    run(lambda: watcher.stop_listening(subscription))

        return follow()

    def in_view(self) -> list[Sighting]:
        """All that the robot's cameras see now, the surest first."""
        seen = self._connection.run(lambda: self._connection.watcher.in_view(self.timeout))
        return [from_message(Sighting, sighting) for sighting in seen]

    def list_objects(
        self,
        query: str = "",
        *,
        named_only: bool = False,
        ignored_only: bool = False,
        offset: int = 0,
        limit: int = 100,
        region: str = "",
        near: Sequence[float] = (),
    ) -> ObjectPage:
        """Up to 1000 of the objects whose name holds `query`'s words, the most recently seen first.

        `region` and `near` are as for `find`.
        """
        page = {"query": query, "named_only": named_only, "offset": offset, "limit": limit}
        page |= {"area": _area(region, near), "ignored_only": ignored_only}
        return from_message(ObjectPage, self._repeated("list_objects", srv.ListObjects, **page))

    def search(self, query: str, *, limit: int = 10, timeout: float | None = None) -> Matches:
        """The objects that fit a description such as "red mug", named or not.

        It waits `timeout` seconds, by default the client's, for pictures that are not read yet.
        """
        wait = float(min(self.timeout, _LONGEST_SEARCH) if timeout is None else timeout)
        request = checked(srv.Search.Request, query=query, limit=limit, timeout=wait)
        reply = self._connection.call("search", srv.Search, request, wait + self.timeout, False)
        pairs = zip(reply.objects, reply.scores, strict=True)
        found = [Match(**vars(from_message(ObjectInfo, o)), score=score) for o, score in pairs]
        return Matches(reply.result.message, found)

    def get_object(self, object: str) -> ObjectDetail:
        """An object, its kept encounters with the newest first, and where it has lain."""
        return from_message(
            ObjectDetail, self._repeated("get_object", srv.GetObject, object=object)
        )

    def get_picture(self, encounter_id: str, view: int = 0) -> bytes:
        """One view of an encounter, as a JPEG."""
        reply = self._repeated("get_picture", srv.GetPicture, encounter_id=encounter_id, view=view)
        return bytes(reply.picture.data)

    def rename(self, object: str, name: str) -> Outcome:
        return self._change("rename", srv.Rename, target=object, name=name)

    def merge(self, object: str, into: str) -> Outcome:
        """Say that two objects are one. `into` stays."""
        return self._change("merge", srv.Merge, object=object, into=into)

    def reassign(self, encounter_id: str, object: str = "") -> Outcome:
        """Move an encounter to the object that it really shows, or to a new one."""
        return self._change("reassign", srv.Reassign, encounter_id=encounter_id, object=object)

    def clear_places(self, object: str = "") -> Outcome:
        """Erase where one object is, or where all are, and nothing else."""
        return self._change("clear_places", srv.ClearPlaces, object=object, all=not object)

    def ignore(self, object: str, *, restore: bool = False) -> Outcome:
        """Stop reporting and asking about an object, or with `restore` start again."""
        return self._change("ignore", srv.Ignore, object=object, restore=restore)

    def forget(self, object: str = "", *, all: bool = False, confirm: bool = False) -> Outcome:
        """Erase an object, or all, for good. Without `confirm`, raises `NeedsConfirmation`."""
        return self._change("forget", srv.Forget, object=object, all=all, confirm=confirm)

    def undo(self, operation_id: str = "") -> Outcome:
        """Take back a change to objects; by default the latest."""
        return self._change("undo", srv.Undo, operation_id=operation_id)

    def pause(self, paused: bool = True) -> Outcome:
        """Pause learning, or with `False` resume it."""
        return self._change("pause", srv.Pause, paused=paused)

    def set_effort(self, effort: float) -> Outcome:
        """Change how much the robot may ask, from 0 to 1."""
        return self._change("set_effort", srv.SetEffort, effort=float(effort))

    def status(self) -> Status:
        return from_message(Status, self._repeated("get_status", srv.GetStatus))

    def capture(self, action: str, *, camera: str = "") -> Captured:
        """With "start" open an encounter by hand, and with "stop" send it to recognition.

        "flush" closes the automatic encounters, and waits until recognition has them all.
        """
        action = action.strip().lower()
        if action not in ("start", "stop", "flush"):
            raise InvalidInput(f"A capture can start, stop or flush, not {action!r}.")
        wait = float(min(self.timeout, MAX_SECONDS)) if action == "flush" else 0.0
        request = checked(srv.Capture.Request, action=action, seconds=wait)
        service = f"{camera}/capture" if camera else "capture"
        reply = self._connection.call(service, srv.Capture, request, self.timeout + wait, False)
        return from_message(Captured, reply)

    def list_questions(self) -> list[Question]:
        """The open questions, the oldest first."""
        reply = self._repeated("list_questions", srv.ListQuestions)
        return [from_message(Question, question) for question in reply.questions]

    def answer(
        self,
        question_id: str,
        verdict: str,
        object_ids: Sequence[str] = (),
        names: Sequence[str] = (),
        shown: Sequence[str] = (),
    ) -> Outcome:
        """Answer a question; see msg/Answer.msg. Raises `Conflict` if another answer came first."""
        answer = checked(
            msg.Answer,
            question_id=question_id,
            verdict=verdict,
            object_ids=_texts(object_ids),
            names=_texts(names),
            shown=_texts(shown),
        )
        return from_message(Outcome, self._repeated("answer", srv.AnswerQuestion, answer=answer))

    def get_classes(self, *, with_history: bool = False) -> ClassTree:
        reply = self._repeated("get_classes", srv.GetClasses, with_history=with_history)
        return from_message(ClassTree, reply)

    def assign_class(self, object: str, class_name: str) -> Outcome:
        """Put an object in a class, which is made if it is new."""
        return self._change("assign_class", srv.AssignClass, object=object, class_name=class_name)

    def rename_class(self, class_name: str, name: str) -> Outcome:
        return self._change("rename_class", srv.Rename, target=class_name, name=name)

    def delete_class(self, class_name: str) -> Outcome:
        """Delete a class that holds no object."""
        return self._change("delete_class", srv.DeleteClass, class_name=class_name)

    def split_class(
        self, class_name: str, *, parts: int = 0, apply: bool = False, names: Sequence[str] = ()
    ) -> Split:
        """Look for sub-groups in a class, and ask about them or, with `apply`, split at once."""
        request = checked(
            srv.SplitClass.Request,
            class_name=class_name,
            parts=parts,
            apply=apply,
            names=_texts(names),
        )
        reply = self._connection.call("split_class", srv.SplitClass, request, self.timeout, False)
        return from_message(Split, reply)

    def learn_classes(self, images: Mapping[str, Sequence[bytes]], *, camera: str = "") -> Learnt:
        """Give each named class these JPEG or PNG pictures as its examples. None is stored."""
        service = f"{camera}/embed_images" if camera else "embed_images"
        names, examples = [], []
        for name, own in images.items():
            check_images(len(own))
            for image in _compressed(own):
                request, timeout = (
                    srv.EmbedImages.Request(images=[image]),
                    self.timeout + _SECONDS_PER_IMAGE,
                )
                made = self._connection.call(service, srv.EmbedImages, request, timeout, False)
                made.encounter.views = []
                names.append(name)
                examples.append(made.encounter)
        request = checked(srv.LearnClasses.Request, class_names=names, examples=examples)
        reply = self._connection.call(
            "learn_classes", srv.LearnClasses, request, self.timeout, False
        )
        return from_message(Learnt, reply)

    def undo_class(self, operation_id: str = "") -> Outcome:
        """Take back a change to classes; by default the latest."""
        return self._change("undo_class", srv.Undo, operation_id=operation_id)

    def _repeated(self, service: str, kind: Any, /, **fields: object) -> Any:
        """A call that is harmless to make twice, and so is made again until a reply comes."""
        request = checked(kind.Request, **fields)
        return self._connection.call(service, kind, request, self.timeout, True)

    def _change(self, service: str, kind: Any, /, **fields: object) -> Outcome:
        request = checked(kind.Request, **fields)
        reply = self._connection.call(service, kind, request, self.timeout, False)
        return from_message(Outcome, reply)


def _seconds(timeout: float | None) -> float:
    seconds = math.inf if timeout is None else float(timeout)
    if not seconds >= 0:
        raise InvalidInput(f"The timeout must be 0 or more seconds, not {timeout}.")
    return seconds


def _area(region: str, near: Sequence[float]) -> Any:
    try:
        x, y, radius = map(float, near if len(near) else (0, 0, 0))
    except (TypeError, ValueError):
        raise InvalidInput("`near` is three numbers: x, y and a radius, in metres.") from None
    if len(near) and not radius > 0:
        raise InvalidInput("A point needs a radius above 0.")
    return checked(msg.Area, region=region, x=x, y=y, radius=radius)


def _texts(texts: Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _region(box: Box | Sequence[int] | None) -> RegionOfInterest:
    if box is None:
        return RegionOfInterest()
    try:
        x, y, width, height = (round(n) for n in (astuple(box) if isinstance(box, Box) else box))
    except (TypeError, ValueError, OverflowError):
        raise InvalidInput("A box is four numbers: x, y, width and height.") from None
    # A box that reaches over the top or the left edge is cut there.
    width, height, x, y = width + min(x, 0), height + min(y, 0), max(x, 0), max(y, 0)
    if min(width, height) < 1 or max(x, y, width, height) >= 1 << 31:
        raise InvalidInput("The box covers no pixel of the picture.")
    return RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height)


def _compressed(images: Sequence[bytes]) -> list[CompressedImage]:
    if not all(isinstance(image, bytes) for image in images):
        raise InvalidInput("Give images as a list with the bytes of each JPEG or PNG file.")
    return [
        CompressedImage(
            format="png" if image.startswith(b"\x89PNG") else "jpeg", data=array.array("B", image)
        )
        for image in images
    ]
