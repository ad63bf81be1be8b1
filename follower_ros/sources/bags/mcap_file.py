"""MCAP files, of the ROS 2 profile or the ROS 1 profile."""

import io
import itertools
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.summary import Summary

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

MAGIC = b"\x89MCAP0\r\n"
_PREFIX = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<H4xQ")
_DEFINITIONS = ("ros1msg", "ros2msg", "protobuf")
_CHUNK = struct.Struct("<24xII")
_MALFORMED = (Damage, McapError, struct.error, ValueError, OverflowError, MemoryError)
_Record = records.Schema | records.Channel | records.Message


class McapFile(Storage):
    def topics(self) -> list[Topic]:
        summary = self._summary()
        if summary and summary.statistics and summary.channels:
            counts = Counter(summary.statistics.channel_message_counts)
        else:
            summary, counts = Summary(), Counter()
            for record in self._records():
                if isinstance(record, records.Schema):
                    summary.schemas[record.id] = record
                elif isinstance(record, records.Channel):
                    summary.channels[record.id] = record
                else:
                    counts[record.channel_id] += 1
        topics = []
        for one in summary.channels.values():
            topics.append(topic := Topic(one.topic, "", one.message_encoding, counts[one.id]))
            if schema := summary.schemas.get(one.schema_id):
                topic.type = ros2_type(schema.name)
                topic.definition = schema.data if schema.encoding in _DEFINITIONS else b""
        return topics

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        summary = self._summary() or Summary()
        names = {number: channel.topic for number, channel in summary.channels.items()}

        def wanted(found: Iterable[_Record]) -> Iterator[Message]:
            for record in found:
                if isinstance(record, records.Channel):
                    names[record.id] = record.topic
                elif isinstance(record, records.Message) and names.get(record.channel_id) in topics:
                    yield Message(names[record.channel_id], record.log_time, record.data)

        if not names:
            yield from wanted(self._records())
            return
        channels = {number for number, name in names.items() if name in topics}
        offsets = [
            (chunk.message_start_time, chunk.chunk_start_offset)
            for chunk in summary.chunk_indexes
            if not chunk.message_index_offsets or channels & chunk.message_index_offsets.keys()
        ]
        offsets = sorted(offsets if summary.chunk_indexes else self._offsets(channels))
        yield from in_time_order((time, wanted(self._records(at, 1))) for time, at in offsets)

    def _offsets(self, channels: Collection[int]) -> Iterator[tuple[int, int]]:
        """The earliest time and the offset of each chunk, and of each message outside one."""
        with self._opened() as file:
            for at, opcode, _ in _walk(file, len(MAGIC)):
                if opcode == Opcode.CHUNK:
                    yield int.from_bytes(file.read(8), "little"), at
                elif opcode == Opcode.MESSAGE:
                    channel, time = _MESSAGE.unpack(file.read(_MESSAGE.size))
                    if channel in channels:
                        yield time, at

    def _summary(self) -> Summary | None:
        with self._path.open("rb") as file:
            try:
                return SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
            except (*_MALFORMED, OSError):
                return None

    def _records(self, start: int = len(MAGIC), count: int | None = None) -> Iterator[_Record]:
        with self._opened() as file:
            for _, opcode, size in itertools.islice(_walk(file, start), count):
                if opcode == Opcode.CHUNK:
                    yield from self._chunk(file.read(min(size, MAX_RECORD_BYTES)), size)
                elif record := _parse(opcode, size, file):
                    yield record

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        """Damage ends the block."""
        with self._path.open("rb") as file:
            try:
                yield file
            except (*_MALFORMED, OSError):
                self._damaged()

    def _chunk(self, body: bytes, size: int) -> Iterator[_Record]:
        """A damaged chunk spoils no other, and one that was cut short still gives its beginning."""
        try:
            checksum, name_size = _CHUNK.unpack_from(body)
            name_end = _CHUNK.size + name_size
            content = decompress(body[name_end + 8 :], body[_CHUNK.size : name_end].decode())
            if len(body) == size and checksum and checksum != zlib.crc32(content):
                raise Damage
            stream = io.BytesIO(content)
            while prefix := stream.read(_PREFIX.size):
                opcode, record_size = _PREFIX.unpack(prefix)
                if record := _parse(opcode, record_size, stream):
                    yield record
        except _MALFORMED:
            self._damaged()


def _walk(file: BinaryIO, at: int) -> Iterator[tuple[int, int, int]]:
    """The offset, opcode and size of each record of the data, with the file at its body."""
    while True:
        file.seek(at)
        opcode, size = _PREFIX.unpack(file.read(_PREFIX.size))
        if opcode in (Opcode.DATA_END, Opcode.FOOTER):
            return
        yield at, opcode, size
        at += _PREFIX.size + size


def _parse(opcode: int, size: int, stream: BinaryIO) -> _Record | None:
    if not opcode:
        raise Damage  # the zeros that a file system leaves after a power loss
    body = ReadDataStream(io.BytesIO(read_exactly(stream, size)))
    if opcode == Opcode.MESSAGE:
        return records.Message.read(body, size)
    if opcode == Opcode.CHANNEL:
        return records.Channel.read(body)
    return records.Schema.read(body) if opcode == Opcode.SCHEMA else None
