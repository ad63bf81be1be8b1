"""ROS 1 and ROS 2 bags, read without ROS."""

from collections.abc import Collection, Iterator
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.core.text import count, plain
from follower_ros.errors import InvalidInput
from follower_ros.sources.bags import images
from follower_ros.sources.bags.files import bag_files, missing_files, open_storage
from follower_ros.sources.bags.storage import Message, Storage, Topic
from follower_ros.sources.recording import Recording
from follower_ros.sources.tables import listed

__all__ = ["Bag", "bag_files"]

_MOST_TOPICS_LISTED = 12
_FRAMES_SEARCHED_FOR_A_STAMP = 300
_NO_IMAGES = "no sensor_msgs Image or CompressedImage messages"


class Bag(Recording):
    """One image topic of a bag, which may be split into several files."""

    stamped = True

    def __init__(self, path: Path, files: list[Path], topic: str | None) -> None:
        super().__init__(path, files, None)
        if path not in files and (missing := missing_files(files[0].parent)):
            self.warn_of_damage(f"{path} lacks {listed(missing)}; using the rest.")
        self._topics = self._read_topics()
        self._depth = self._find_depth_topics()
        self._chosen = self._named(topic) if topic else self._only_camera()
        self.topic, self.expected_frames = self._chosen.name, self._chosen.count

    def observations(self) -> Iterator[Observation]:
        previous = 0
        for _, received, data in self._messages({self.topic}):
            message = images.deserialize(self._chosen, data)
            decode = partial(images.decode, self._chosen, message)
            if message is None:
                yield Observation(previous or max(received - self._delay, 0), decode)
                continue
            if not (stamp := images.stamp(message)):
                self.warn(f"{self} has frames without a stamp; using the time of recording.")
                stamp = max(received - self._delay, 0)
            if stamp < previous - SECOND:
                self.warn(f"The stamps of {self} jump back, so a label may fit several frames.")
            previous = stamp
            yield Observation(stamp, decode, message.header.frame_id)

    @cached_property
    def _delay(self) -> int:
        """From stamp to recording: decades, if a simulator stamps what the wall clock records."""
        for _, received, data in islice(self._messages({self.topic}), _FRAMES_SEARCHED_FOR_A_STAMP):
            if stamp := images.stamp(images.deserialize(self._chosen, data)):
                return received - stamp
        return 0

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

    def _image_topics(self) -> list[Topic]:
        return [one for one in self._topics.values() if images.holds_images(one) and one.count]

    def _find_depth_topics(self) -> set[str]:
        """Only a topic's first message tells whether it is depth."""
        unseen = {topic.name for topic in self._image_topics()}
        depth = set()
        messages = self._messages(frozenset(unseen))
        while unseen and (message := next(messages, None)):
            if message.topic in unseen:
                unseen.remove(message.topic)
                topic = self._topics[message.topic]
                if images.is_depth(topic, images.deserialize(topic, message.data)):
                    depth.add(topic.name)
        return depth

    def _cameras(self) -> list[Topic]:
        return [topic for topic in self._image_topics() if topic.name not in self._depth]

    def _only_camera(self) -> Topic:
        cameras = self._cameras()
        if len(cameras) > 1:
            choices = self._describe(self._image_topics())
            raise InvalidInput(
                f"{self.path} has several image topics; pick one with --topic: {choices}."
            )
        if not cameras:
            what = "only depth images, which cannot be used" if self._depth else _NO_IMAGES
            raise InvalidInput(f"{self.path} has {what}. {self._contents()}")
        return cameras[0]

    def _named(self, name: str) -> Topic:
        wanted = name.strip().strip("/")
        topic = next((one for one in self._topics.values() if one.name.strip("/") == wanted), None)
        if topic is None:
            raise InvalidInput(f"{self.path} has no topic {name}. {self._contents()}")
        if topic not in self._cameras():
            problem = f"{self._describe([topic])} in {self.path} has no colour or grey ROS images"
            raise InvalidInput(f"{problem}. {self._contents()}")
        return topic

    def _contents(self) -> str:
        topics = sorted(self._topics.values(), key=lambda one: ("Image" not in one.type, one.name))
        contents = f"Its topics: {self._describe(topics)}." if topics else "It has no topics."
        return f"It is cut short or damaged. {contents}" if self.damaged else contents

    def _describe(self, topics: list[Topic]) -> str:
        texts = []
        for topic in topics[:_MOST_TOPICS_LISTED]:
            notes = [topic.type, count(topic.count, "message")]
            if topic.name in self._depth:
                notes.append("depth")
            if topic.serialization not in images.SERIALIZATIONS:
                notes.append(f"{topic.serialization}, not ROS")
            texts.append(f"{topic.name} ({', '.join(filter(None, notes))})")
        more = len(topics) - len(texts)
        return plain("; ".join(texts)) + (f"; and {more} more" if more else "")
