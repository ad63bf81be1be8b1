"""Which of a bag's topics are the camera, and which belong to it."""

from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from follower_ros.core.text import count, plain
from follower_ros.errors import InvalidInput
from follower_ros.sources import detectors
from follower_ros.sources.bags import messages
from follower_ros.sources.bags.storage import Topic
from follower_ros.sources.camera_info import base_topic, sibling_topic
from follower_ros.sources.decoding import is_depth
from follower_ros.sources.depth import depth_values
from follower_ros.sources.rasters import encoding_of
from follower_ros.sources.transforms import frame_name, origin_of, topics_for

_MOST_LISTED = 12
_NOT_DISTANCES = ("confidence", "disparity", "amplitude", "intensity", "mask", "segment")
_ALIGNED = ("aligned", "registered", "to_color", "to_rgb")


class Choice(NamedTuple):
    """The names of the topics to read. Only `image` is never empty."""

    image: str
    depth: str = ""
    camera_info: str = ""
    detections: str = ""
    depth_info: str = ""
    transforms: tuple[tuple[str, str], ...] = ()
    """Each with its origin."""

    @property
    def names(self) -> list[str]:
        return [name for name in (*self[:-1], *dict(self.transforms)) if name]


def tells_by_its_first_message(topic: Topic) -> bool:
    return bool(topic.count) and (
        messages.holds_images(topic) or topic.type == messages.CAMERA_INFO
    )


class Contents:
    """`first` has the first message of each topic that needs one to tell what it is."""

    def __init__(
        self, path: Path, topics: Iterable[Topic], first: dict[str, Any], damaged: bool
    ) -> None:
        self._path, self._damaged = path, damaged
        self._topics = {topic.name: topic for topic in topics}
        self._frames = {name: frame_name(m.header.frame_id) for name, m in first.items() if m}
        self._images = [t for t in self._topics.values() if messages.holds_images(t) and t.count]
        self._depth = [t for t in self._images if _is_depth(t.name, first.get(t.name))]
        self._readable = [t for t in self._depth if _holds_distances(first[t.name])]
        # A recording of every topic has each image in every transport, whether that suits or not.
        ranges = {base_topic(topic.name) for topic in self._readable}
        self._cameras = [
            t for t in self._images if t not in self._depth and base_topic(t.name) not in ranges
        ]

    def choose(self, wanted: str, detector: bool, warn: Callable[[str], None]) -> Choice:
        """`wanted` names, with commas between, those topics of which the bag has several."""
        named = [self._named(name) for name in wanted.split(",") if name.strip()]
        camera = self._camera(named)
        frame = self._frames.get(camera.name)

        def one(what: str, candidates: list[Topic], *preferences: Callable[[Topic], bool]) -> str:
            candidates = [topic for topic in named if topic in candidates] or candidates
            for prefers in preferences:
                candidates = list(filter(prefers, candidates)) or candidates
            if len({base_topic(topic.name) for topic in candidates}) > 1:
                example = plain(f"{camera.name},{candidates[0].name}")
                warn(
                    f"{self._path} has several {what} topics for {plain(camera.name)}, and none is"
                    f" used. Name one, as in --topic {example}: {self._describe(candidates)}."
                )
                return ""
            return max(candidates, key=lambda topic: topic.count).name if candidates else ""

        def in_frame(topic: Topic) -> bool:
            return self._frames.get(topic.name) == frame

        distances = [t for t in self._depth if t in named or not _has_word(t.name, _NOT_DISTANCES)]
        if not any(topic in named for topic in distances):
            distances = [t for t in distances if t in self._readable] or distances
        if not any(in_frame(topic) or topic in named for topic in distances):
            # It serves if the transforms put its frame at the camera's, and else is refused.
            distances = _nearest(distances, camera)
            distances = ([t for t in distances if _has_word(t.name, _ALIGNED)] or distances)[:1]
        depth = one("depth", distances, in_frame, lambda t: _has_word(t.name, ("depth",)))
        sibling = sibling_topic(camera.name)
        infos = self._of_type(messages.CAMERA_INFO)
        infos = [t for t in infos if t in named or t.name == sibling or in_frame(t)]
        info = one(
            "camera_info",
            infos,
            lambda t: t.name == sibling,
            lambda t: t in _nearest(infos, camera),
        )
        boxes = self._detections(named) if detector else ""
        others = {topic.name for topic in self._of_type(messages.CAMERA_INFO)} - {info}
        depth_info = sibling_topic(depth) if depth and sibling_topic(depth) in others else ""
        return Choice(camera.name, depth, info, boxes, depth_info, self._transforms(camera, named))

    def _camera(self, named: list[Topic]) -> Topic:
        cameras = [topic for topic in named if topic in self._cameras]
        for topic in named:
            kinds = (messages.CAMERA_INFO, *detectors.TYPES, *messages.TRANSFORMS)
            sides = [*self._depth, *self._of_type(*kinds)]
            if not cameras or topic not in cameras + sides:
                problem = f"{self._describe([topic])} in {self._path} has no colour or grey"
                raise InvalidInput(f"{problem} ROS images. {self._listing()}")
        cameras = cameras or self._cameras
        if len({base_topic(topic.name) for topic in cameras}) > 1:
            choices = self._describe(self._images)
            raise InvalidInput(
                f"{self._path} has several image topics; pick one with --topic: {choices}."
            )
        if not cameras:
            none = "no sensor_msgs Image or CompressedImage messages"
            what = "only depth images, which cannot be used alone" if self._depth else none
            raise InvalidInput(f"{self._path} has {what}. {self._listing()}")
        return max(cameras, key=lambda topic: (topic.count, topic.type == messages.RAW))

    def _detections(self, named: list[Topic]) -> str:
        found = self._of_type(*detectors.TYPES)
        # A recording of this package at work also holds its own output.
        theirs = [topic for topic in found if not topic.name.endswith("/objects")]
        found = [topic for topic in named if topic in found] or theirs or found
        if len(found) > 1:
            raise InvalidInput(
                f"{self._path} has several detection topics; pick one with --topic"
                f" IMAGES,DETECTIONS: {self._describe(found)}."
            )
        if not found:
            problem = f"Parameter detector is set, but {self._path} has no {messages.DETECTIONS}."
            raise InvalidInput(f"{problem} {self._listing()}")
        return found[0].name

    def _transforms(self, camera: Topic, named: list[Topic]) -> tuple[tuple[str, str], ...]:
        """With several robots in one bag, each has a /tf in its namespace."""
        found = [topic.name for topic in self._of_type(*messages.TRANSFORMS)]
        if picked := [topic.name for topic in named if topic.name in found]:
            origins = {"", *(origin_of(name, camera.name) for name in picked)}
            static = [
                n for n in found if n.endswith("static") and origin_of(n, camera.name) in origins
            ]
            return tuple(dict.fromkeys(picked + static, "").items())
        return tuple(
            (name, origin_of(name, camera.name)) for name in topics_for(camera.name, found)
        )

    def _of_type(self, *types: str) -> list[Topic]:
        return [
            topic
            for topic in self._topics.values()
            if topic.type in types
            and topic.count
            and topic.serialization in messages.SERIALIZATIONS
        ]

    def _named(self, name: str) -> Topic:
        wanted = name.strip().strip("/")
        topic = next((one for one in self._topics.values() if one.name.strip("/") == wanted), None)
        if topic is None:
            raise InvalidInput(f"{self._path} has no topic {name.strip()}. {self._listing()}")
        return topic

    def _listing(self) -> str:
        topics = sorted(self._topics.values(), key=lambda one: ("Image" not in one.type, one.name))
        contents = f"Its topics: {self._describe(topics)}." if topics else "It has no topics."
        return f"It is cut short or damaged. {contents}" if self._damaged else contents

    def _describe(self, topics: list[Topic]) -> str:
        texts = []
        for topic in topics[:_MOST_LISTED]:
            notes = [topic.type, count(topic.count, "message")]
            if topic in self._depth:
                notes.append("depth")
            if topic.serialization not in messages.SERIALIZATIONS and topic not in self._images:
                notes.append(f"{topic.serialization}, not ROS")
            texts.append(f"{topic.name} ({', '.join(filter(None, notes))})")
        more = len(topics) - len(texts)
        return plain("; ".join(texts)) + (f"; and {more} more" if more else "")


def _is_depth(name: str, message: Any) -> bool:
    if message is None or not hasattr(message, "data"):
        return False
    encoding = encoding_of(message)
    # Some drivers send depth as mono16, which is also what a thermal camera sends.
    by_name = encoding.lower().startswith(("mono16", "z16")) and _has_word(name, ("depth",))
    return by_name or is_depth(encoding)


def _holds_distances(message: Any) -> bool:
    try:
        depth_values(message)
    except InvalidInput:
        return False
    return True


def _has_word(name: str, words: tuple[str, ...]) -> bool:
    return any(word in name.lower() for word in words)


def _nearest(topics: list[Topic], camera: Topic) -> list[Topic]:
    """Those whose names begin most like the camera's."""
    namespaces = set(PurePosixPath(camera.name).parents)
    shared = [len(namespaces.intersection(PurePosixPath(one.name).parents)) for one in topics]
    return [topic for topic, parts in zip(topics, shared, strict=True) if parts == max(shared)]
