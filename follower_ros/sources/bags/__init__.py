"""ROS 1 and ROS 2 bags, read without ROS."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.core.text import plain
from follower_ros.errors import InvalidInput
from follower_ros.sources.bags.files import bag_files, missing_files, open_storage
from follower_ros.sources.bags.messages import deserialize
from follower_ros.sources.bags.storage import Message, Storage, Topic
from follower_ros.sources.bags.topics import Contents, tells_by_its_first_message
from follower_ros.sources.decoding import Decoder, video_codec
from follower_ros.sources.one_camera import OneCamera
from follower_ros.sources.packets import PacketDecoder
from follower_ros.sources.pairing import Pairing
from follower_ros.sources.rasters import BadFrame
from follower_ros.sources.recording import Recording
from follower_ros.sources.settings import SourceSettings
from follower_ros.sources.synchronizer import PATIENCE, Lookup, Synchronizer
from follower_ros.sources.tables import listed
from follower_ros.sources.timeline import Moment, first_moment, moment_after, stamp_of

__all__ = ["Bag", "bag_files"]

_FIRST_FRAMES = 300
"""So many decide where the time line begins."""
_MAX_BACKWARD_JUMP = 1.5
"""Seconds. Stamps that go back further, in a bag that was not recorded in real time, are a loop."""
_READ_AHEAD = (SECOND // 2, 60)
"""Depth and transforms are recorded a little after their frame: this long, or this many frames."""


class Bag(Recording):
    """One camera of a bag, which may be split into several files, with what belongs to it."""

    stamped = True

    def __init__(self, path: Path, files: list[Path], topic: str, settings: SourceSettings) -> None:
        super().__init__(path, files, None)
        if path not in files and (missing := missing_files(files[0].parent)):
            self.warn_of_damage(f"{path} lacks {listed(missing)}; using the rest.")
        self._settings, self._topics = settings, self._read_topics()
        contents = Contents(path, self._topics.values(), self._first_messages(), self.damaged)
        self._chosen = contents.choose(topic, settings.detector, self.warn)
        self.topic, self.expected_frames = (
            self._chosen.image,
            self._topics[self._chosen.image].count,
        )
        self.has_detections = bool(self._chosen.detections)
        self.reading = (
            *self._chosen.names,
            *(getattr(settings, n) for n in SourceSettings.specs()),
        )

    def observations(self) -> Iterator[Observation]:
        chosen = self._chosen
        if chosen.names == [chosen.image]:
            yield from self._in_steady_time(self._frames(self._messages({chosen.image})))
            return
        synchronizer = Synchronizer(self._settings, chosen.image, relay=True)
        pairing = Pairing(self._settings) if chosen.detections else None
        images = self._feed(self._messages(chosen.names), synchronizer, pairing)
        attached = map(synchronizer.attach, self._frames(images))
        frames = _read_ahead(pairing.paired(attached) if pairing else attached)
        frames = self._checking_geometry(frames, synchronizer) if chosen.depth else frames
        yield from self._in_steady_time(frames)
        if pairing and pairing.problem:
            self.warn(f"{plain(chosen.detections)} in {self.path}: {pairing.problem}")

    def _checking_geometry(
        self, frames: Iterable[Observation], synchronizer: Synchronizer
    ) -> Iterator[Observation]:
        """Pass the frames on, and in the end warn if most could not be placed in their time."""
        waiting: deque[Lookup] = deque()
        problems: deque[str] = deque(maxlen=_FIRST_FRAMES)
        outcomes: Counter[bool] = Counter()

        def judge() -> None:
            refusal = (
                synchronizer.refusal and f"{plain(self._chosen.depth)}: {synchronizer.refusal}"
            )
            problem = waiting.popleft().problem()[0] or refusal
            outcomes[not problem] += 1
            problems.extend(filter(None, [problem]))

        for frame in frames:
            yield frame
            if isinstance(frame.geometry, Lookup):
                waiting.append(frame.geometry)
            while waiting and (
                abs(frame.stamp - waiting[0].stamp) >= PATIENCE or len(waiting) > _READ_AHEAD[1]
            ):
                judge()
        while waiting:
            judge()
        if outcomes[False] > outcomes[True]:
            problem = Counter(problems).most_common(1)[0][0]
            hint = self._split_hint() if synchronizer.is_apart else ""
            self.warn(f"Things in {self} get no place in the map. {problem}{hint}")
        elif synchronizer.doubt:
            self.warn(f"{plain(self._chosen.depth)} in {self.path}: {synchronizer.doubt}")

    def _split_hint(self) -> str:
        part = re.fullmatch(r"(.*_)[0-9]+(\..*)", self.paths[0].name)
        first = self.paths[0].with_name(f"{part[1]}0{part[2]}") if part else self.paths[0]
        if first == self.paths[0]:
            return ""
        return (
            f" This is a later part of a split bag, and /tf_static is in the first file,"
            f" {first.name}; give the folder with all its files."
        )

    def _feed(
        self, messages: Iterable[Message], synchronizer: Synchronizer, pairing: Pairing | None
    ) -> Iterator[Message]:
        """Pass the images on, and give each other message to what keeps its kind."""
        chosen, origins = self._chosen, dict(self._chosen.transforms)
        for one in messages:
            if one.topic == chosen.image:
                yield one
            elif (message := deserialize(self._topics[one.topic], one.data)) is None:
                self.warn(f"{plain(one.topic)} in {self.path} has messages that cannot be read.")
            elif one.topic == chosen.depth:
                synchronizer.add_depth(message)
            elif one.topic == chosen.camera_info:
                synchronizer.add_camera_info(message)
            elif one.topic == chosen.depth_info:
                synchronizer.add_depth_info(message)
            elif pairing and one.topic == chosen.detections:
                pairing.add(message)
            else:
                synchronizer.add_transforms(
                    message, one.topic.endswith("static"), origins[one.topic]
                )

    def _frames(self, images: Iterable[Message]) -> Iterator[Observation]:
        """Those of one camera, with the stamps of their headers."""
        camera, passed_over = OneCamera(self._settings.camera_frame), 0
        for frame in self._decodable(images):
            if frame.decode is _malformed or camera.admits(frame):
                yield frame
            else:
                passed_over += 1
            if passed_over and camera.warning:
                self.warn(f"{self}: {camera.warning}")
        if passed_over and camera.warning and self._settings.camera_frame:
            raise InvalidInput(f"{self}: {camera.warning}")

    def _decodable(self, images: Iterable[Message]) -> Iterator[Observation]:
        decode, packets = Decoder(), PacketDecoder()
        for _, received, data in images:
            if (message := deserialize(self._topics[self.topic], data)) is None:
                yield Observation(0, _malformed, arrived=received)
            elif video_codec(message):
                yield from packets.feed(message, received)
            else:
                header = (stamp_of(message), partial(decode, message), message.header.frame_id)
                yield Observation(*header, arrived=received)
        yield from packets.flush()

    def _in_steady_time(self, frames: Iterable[Observation]) -> Iterator[Observation]:
        now, warned = self._beginning, False
        for number, frame in enumerate(frames):
            if number or frame.stamp != now.playhead.stamp:
                now = moment_after(now, frame.stamp, _MAX_BACKWARD_JUMP, False, frame.arrived)
            if now.fault and not warned and frame.decode is not _malformed:
                warned, seconds = True, (now.time - self._beginning.time) / SECOND
                self.warn(
                    f"The stamps of {self} {now.fault}, first at {seconds:.1f} s; the time of"
                    " recording is used where they are wrong."
                )
            yield replace(frame, stamp=now.time, arrived=None)

    @cached_property
    def _beginning(self) -> Moment:
        frames = islice(self._frames(self._messages({self.topic})), _FIRST_FRAMES)
        times = [(frame.stamp, frame.arrived or 0) for frame in frames]
        return first_moment(times or [(0, 0)], _MAX_BACKWARD_JUMP)

    def _storages(self) -> Iterator[Storage]:
        for file in self.paths:
            damaged = partial(
                self.warn_of_damage, f"{file} is cut short or damaged; using what can be read."
            )
            with open_storage(file, damaged) as storage:
                if storage:
                    yield storage
                elif len(self.paths) > 1:
                    damaged()
                else:
                    what = "not a ROS 1, sqlite3 or MCAP bag" if file.stat().st_size else "empty"
                    raise InvalidInput(f"{file} is {what}.")

    def _messages(self, topics: Collection[str]) -> Iterator[Message]:
        for storage in self._storages():
            yield from storage.messages(topics)

    def _read_topics(self) -> dict[str, Topic]:
        topics: dict[str, Topic] = {}
        for storage in self._storages():
            for topic in storage.topics():
                if topics.setdefault(topic.name, topic) is not topic:
                    topics[topic.name].count += topic.count
        return topics

    def _first_messages(self) -> dict[str, Any]:
        wanted = {name for name, topic in self._topics.items() if tells_by_its_first_message(topic)}
        first: dict[str, Any] = {}
        messages = self._messages(wanted)
        while len(first) < len(wanted) and (message := next(messages, None)):
            if message.topic not in first:
                first[message.topic] = deserialize(self._topics[message.topic], message.data)
        return first


def _read_ahead(frames: Iterable[Observation]) -> Iterator[Observation]:
    held: deque[Observation] = deque()
    longest, most = _READ_AHEAD
    for frame in frames:
        held.append(frame)
        while len(held) > most or (frame.arrived or 0) - (held[0].arrived or 0) > longest:
            yield held.popleft()
    yield from held


def _malformed() -> NoReturn:
    raise BadFrame("The message is not valid for its type.")
