"""Video that travels as one message a frame, such as H.264 and H.265."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NoReturn

import av

from follower_ros.core.observation import Observation
from follower_ros.sources.decoding import video_codec
from follower_ros.sources.rasters import BadFrame
from follower_ros.sources.timeline import stamp_of
from follower_ros.sources.videos import pixels_of

_MOST_REORDERED = 16


class PacketDecoder:
    """One topic's decoder. It needs every message, in order, and may give frames a little later."""

    def __init__(self) -> None:
        self._codec, self._count = "", 0
        self._context: Any = None
        self._pending: dict[int, Observation] = {}
        """The packets that have given no frame yet, by their number."""

    def feed(self, message: Any, arrived: int | None) -> Iterator[Observation]:
        """A packet that gives no frame comes out as one that cannot be decoded."""
        if (codec := video_codec(message)) != self._codec:
            yield from self.flush()
            self._codec, self._context = codec, av.CodecContext.create(codec, "r")
        self._count += 1
        header = (stamp_of(message), partial(_no_frame, codec), message.header.frame_id)
        self._pending[self._count] = Observation(*header, arrived=arrived)
        # An empty packet would tell the decoder that the stream is over.
        if data := bytes(message.data):
            packet = av.Packet(data)
            packet.pts = self._count
            yield from self._decode(packet)
        yield from self._give_up(before=self._count - _MOST_REORDERED)

    def flush(self) -> Iterator[Observation]:
        if self._context:
            yield from self._decode(None)
        yield from self._give_up(before=self._count + 1)
        self._codec, self._context = "", None

    def _decode(self, packet: Any) -> Iterator[Observation]:
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError:
            return
        for frame in frames:
            if frame.pts not in self._pending:
                continue
            if frame.key_frame or not self._context.has_b_frames:
                yield from self._give_up(before=frame.pts)
            # Frames come out in the order of showing, which need not be that of their packets.
            shown, own = min(self._pending, key=lambda n: self._pending[n].stamp), frame.pts
            shown = shown if self._context.has_b_frames else own
            self._pending[shown], self._pending[own] = self._pending[own], self._pending[shown]
            header = self._pending.pop(own)
            decode = partial(pixels_of, frame)
            yield Observation(header.stamp, decode, header.frame_id, arrived=header.arrived)

    def _give_up(self, before: int) -> Iterator[Observation]:
        for number in [number for number in self._pending if number < before]:
            yield self._pending.pop(number)


def _no_frame(codec: str) -> NoReturn:
    raise BadFrame(f"The {codec} packet is damaged, or came before the first keyframe.")
