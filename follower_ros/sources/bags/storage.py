"""What the three kinds of bag file have in common.

Messages come in the order of their times of recording. A file whose index a power loss left
unwritten is read front to back, which is that order too, since a recorder wrote it.
"""

import bz2
import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard

MAX_RECORD_BYTES = 1 << 30
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Damage(Exception):
    """The file cannot be read past this point."""


@dataclass
class Topic:
    name: str
    type: str
    """In the form of ROS 2: sensor_msgs/msg/Image."""
    serialization: str
    """ "cdr", "ros1", or something that is not ROS."""
    count: int = 0
    definition: bytes = b""
    """Of its type, as .msg text or as protobuf descriptors, if the bag has it."""


class Message(NamedTuple):
    topic: str
    received: int
    data: bytes


class Storage(ABC):
    """One file of a bag. Where it is damaged it calls `damaged`, and gives what it can."""

    def __init__(self, path: Path, damaged: Callable[[], None]) -> None:
        self._path = path
        self._damaged = damaged

    @abstractmethod
    def topics(self) -> list[Topic]: ...

    @abstractmethod
    def messages(self, topics: Collection[str]) -> Iterator[Message]: ...


def in_time_order(chunks: Iterable[tuple[int, Iterable[Message]]]) -> Iterator[Message]:
    """Chunks come with their earliest times, in that order. Only those that overlap are held."""
    held: list[tuple[int, int, Message]] = []
    number = 0
    for earliest, messages in chunks:
        while held and held[0][0] <= earliest:
            yield heapq.heappop(held)[-1]
        for message in messages:
            number += 1
            heapq.heappush(held, (message.received, number, message))
    yield from (entry[-1] for entry in sorted(held))


def ros2_type(name: str) -> str:
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def read_exactly(stream: BinaryIO, size: int) -> bytes:
    if not 0 <= size <= MAX_RECORD_BYTES or len(data := stream.read(size)) < size:
        raise Damage
    return data


def decompress(data: bytes, compression: str) -> bytes:
    """As much as can be had: data that was cut short gives its beginning."""
    try:
        if compression == "zstd":
            with zstandard.ZstdDecompressor().stream_reader(
                data, read_across_frames=True
            ) as reader:
                blocks = (reader.read(1 << 20) for _ in range(MAX_RECORD_BYTES >> 20))
                return b"".join(iter(lambda: next(blocks, b""), b""))
        if compression == "lz4":
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data, MAX_RECORD_BYTES))
        if compression == "bz2":
            return bz2.BZ2Decompressor().decompress(data, MAX_RECORD_BYTES)
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise Damage from error
    if compression not in ("", "none"):
        raise Damage
    return data
