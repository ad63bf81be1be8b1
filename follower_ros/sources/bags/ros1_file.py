"""ROS 1 bags (format 2.0), also those left unindexed as .bag.active."""

import io
import struct
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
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
    in_time_order,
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
                    more = _fields(data)
                    name, kind = fields[b"topic"].decode(), ros2_type(more[b"type"].decode())
                    definition = more.get(b"message_definition", b"")
                    topics[fields[b"conn"]] = Topic(name, kind, "ros1", definition=definition)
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
        chunks: list[tuple[int, int]] = []

        def wanted(records: Iterable[_Record]) -> Iterator[Message]:
            try:
                for fields, data in records:
                    if fields[b"op"] == _CONNECTION:
                        names[fields[b"conn"]] = fields[b"topic"].decode()
                    elif fields[b"op"] == _CHUNK_INFO:
                        chunks.append((_time(fields[b"start_time"]), _number(fields[b"chunk_pos"])))
                    elif fields[b"op"] == _MESSAGE and names.get(fields[b"conn"]) in topics:
                        yield Message(names[fields[b"conn"]], _time(fields[b"time"]), data)
            except (*_MALFORMED, OSError):
                self._damaged()

        yield from wanted(self._index())
        if chunks:
            yield from in_time_order((time, wanted(self._chunk(at))) for time, at in sorted(chunks))
        else:
            yield from wanted(self._records())

    def _chunk(self, position: int) -> Iterator[_Record]:
        with self._path.open("rb") as file:
            file.seek(position)
            fields = _fields(read_exactly(file, _number(file.read(4))))
            packed = read_exactly(file, _number(file.read(4)))
        yield from _walk(io.BytesIO(decompress(packed, fields[b"compression"].decode())))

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


def _time(data: bytes) -> int:
    seconds, nanoseconds = struct.unpack("<II", data)
    return int(seconds * SECOND + nanoseconds)


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")
