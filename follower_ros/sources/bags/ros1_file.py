"""ROS 1 bags (format 2.0), also those left unindexed as .bag.active."""

import io
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from typing import BinaryIO

from follower_ros.core.encounter import SECOND
from follower_ros.errors import InvalidInput
from follower_ros.sources.bags.storage import (
    MAX_RECORD_BYTES,
    Damage,
    Message,
    Storage,
    Topic,
    decompress,
    read_exactly,
    ros2_type,
)

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\x02", b"\x05", b"\x06", b"\x07"
_MALFORMED = (Damage, KeyError, struct.error, ValueError, OverflowError)
_Fields = dict[bytes, bytes]
_Record = tuple[_Fields, bytes]


class Ros1File(Storage):
    def topics(self) -> list[Topic]:
        topics: dict[bytes, Topic] = {}
        counts: Counter[bytes] = Counter()
        try:
            for fields, data in self._index() or self._records():
                if fields[b"op"] == _CONNECTION:
                    kind = ros2_type(_fields(data)[b"type"].decode())
                    topics[fields[b"conn"]] = Topic(fields[b"topic"].decode(), kind, "ros1")
                elif fields[b"op"] == _CHUNK_INFO:
                    counts.update(dict(struct.iter_unpack("<4sI", data)))
                elif fields[b"op"] == _MESSAGE:
                    counts[fields[b"conn"]] += 1
        except _MALFORMED:
            self._damaged()
        for connection, topic in topics.items():
            topic.count = counts[connection]
        return list(topics.values())

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        names: dict[bytes, str] = {}
        try:
            for fields, data in self._records():
                if fields[b"op"] == _CONNECTION:
                    names[fields[b"conn"]] = fields[b"topic"].decode()
                elif fields[b"op"] == _MESSAGE and names.get(fields[b"conn"]) in topics:
                    seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
                    yield Message(names[fields[b"conn"]], seconds * SECOND + nanoseconds, data)
        except _MALFORMED:
            self._damaged()

    def _index(self) -> list[_Record]:
        """The connections and counts at the end of a bag that was closed; else nothing."""
        with self._path.open("rb") as file:
            file.seek(len(MAGIC))
            try:
                header, _ = next(_walk(file), ({}, b""))
                if header.get(b"encryptor"):
                    raise InvalidInput(f"{self._path} is encrypted; run rosbag decrypt on it.")
                if position := _number(header[b"index_pos"]):
                    file.seek(position)
                    index = list(_walk(file))
                    if len(index) >= _number(header[b"conn_count"]) + _number(
                        header[b"chunk_count"]
                    ):
                        return index
            except _MALFORMED:
                pass
        self._damaged()
        return []

    def _records(self) -> Iterator[_Record]:
        with self._path.open("rb") as file:
            file.seek(len(MAGIC))
            yield from _walk(file)


def _walk(stream: BinaryIO) -> Iterator[_Record]:
    """Every record from here on, with those inside chunks in place of the chunks."""
    while prefix := stream.read(4):
        fields = _fields(read_exactly(stream, _number(prefix)))
        size = _number(read_exactly(stream, 4))
        if fields[b"op"] != _CHUNK:
            yield fields, read_exactly(stream, size)
        elif fields[b"compression"] != b"none":
            # The chunk that was open at a power loss still has the size zero.
            packed = stream.read(min(size or MAX_RECORD_BYTES, MAX_RECORD_BYTES))
            yield from _walk(io.BytesIO(decompress(packed, fields[b"compression"].decode())))


def _fields(header: bytes) -> _Fields:
    fields = {}
    stream = io.BytesIO(header)
    while prefix := stream.read(4):
        name, value = read_exactly(stream, _number(prefix)).split(b"=", 1)
        fields[name] = value
    return fields


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")
