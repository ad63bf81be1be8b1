"""Video files, through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NoReturn

import av
import av.filter
import numpy as np

from follower_ros.core.encounter import SECOND, Image
from follower_ros.core.observation import Observation
from follower_ros.errors import InvalidInput
from follower_ros.sources.rasters import BadFrame, check_size
from follower_ros.sources.recording import Recording

_USUAL_RATE = 30
_COMPLETE = 0.9
"""A file's own length is an estimate, so a little less is no sign of damage."""
_TEXT = ("tty", "bin", "xbin", "adf", "idf")
"""FFmpeg would show a text file as a video of a terminal."""
_HDR_TRANSFERS = (16, 18)
"""PQ and HLG, as ITU-T H.273 numbers them."""
_TO_SDR = "out_transfer=bt709:out_primaries=bt709:out_range=pc:intent=perceptual"
_ANY_METADATA: Any = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
"""Before PyAV 19, a title that is not UTF-8 kept a video from opening."""


class Video(Recording):
    def __init__(self, path: Path, start: int) -> None:
        super().__init__(path, [path], None)
        self._start = start
        with self._opened() as (container, stream):
            self.expected_frames = stream.frames or None
            if not any(frame for frame in self._decoded(container, stream)):
                raise self._unreadable()

    def observations(self) -> Iterator[Observation]:
        with self._opened() as (container, stream):
            rate = stream.average_rate or stream.guessed_rate or 0
            period = round(SECOND / (rate if 0 < rate < 1000 else _USUAL_RATE))
            first, offset = None, -period
            for frame in self._decoded(container, stream):
                # Phones record at a varying rate, so the file's own times come first.
                position = -period
                if frame and frame.pts is not None:
                    first = frame.pts if first is None else first
                    position = round((frame.pts - first) * stream.time_base * 10**6) * 1000
                if frame:
                    offset = position if position > offset else offset + period
                decode = partial(pixels_of, frame) if frame else _corrupt
                yield Observation(self._start + max(offset, 0), decode)

    def _decoded(self, container: Any, stream: Any) -> Iterator[Any]:
        """The frames, with None for each packet that is corrupt."""
        packets, video_end, end = 0, Fraction(0), Fraction(0)
        try:
            for packet in container.demux():
                if packet.pts is not None:
                    ticks = packet.pts + (packet.duration or 0) - (packet.stream.start_time or 0)
                    end = max(end, ticks * packet.time_base)
                    video_end = ticks * packet.time_base if packet.stream is stream else video_end
                if packet.stream is stream:
                    packets += bool(packet.size)
                    yield from _frames_of(packet)
        except (av.FFmpegError, IndexError):
            self.warn_of_damage(f"{self} is damaged; using what can be read.")
        yield from _frames_of(None, stream)
        # Frames that an edit hides are counted too, and the sound may outlast the picture.
        whole = (container.duration or 0) / av.time_base
        if max(packets, video_end * (stream.average_rate or 0)) < _COMPLETE * stream.frames:
            self.warn_of_damage(f"{self} ends after {packets} of its {stream.frames} frames.")
        elif not stream.frames and 0 < end < _COMPLETE * whole - 0.5:
            self.warn_of_damage(f"{self} ends after {float(end):.1f} of its {whole:.1f} seconds.")

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, Any]]:
        if not self.path.is_file():
            raise self._unreadable()
        try:
            container = av.open(str(self.path.resolve()), **_ANY_METADATA)
        except av.FFmpegError as error:
            raise self._unreadable() from error
        with container:
            stream: Any = container.streams.best("video")
            if container.format.name in _TEXT or not stream or not stream.codec_context:
                raise self._unreadable()
            yield container, stream

    def _unreadable(self) -> InvalidInput:
        if self.path.is_file():
            with self.path.open("rb") as file:
                head = file.read(12)
            if head[4:8] == b"ftyp" and head[8:] != b"M4A ":
                return InvalidInput(
                    f"{self.path} is an MP4 or MOV file that was cut short: its recorder stopped"
                    " before writing the index, or it was not copied whole. A tool such as untrunc"
                    " may recover it."
                )
        return InvalidInput(f"{self.path} is not a bag, a video or an image that can be read.")


def pixels_of(frame: Any) -> Image:
    """A decoded frame as a player would show it: upright, and within an ordinary screen's range."""
    if frame.is_corrupt:
        _corrupt()
    check_size(frame.width, frame.height)
    turns = round(frame.rotation / 90)
    try:
        if frame.color_trc in _HDR_TRANSFERS:
            graph = _tone_mapper(frame.width, frame.height, frame.format.name)
            graph.push(frame)
            frame = graph.pull()
        pixels = frame.to_ndarray(format="rgb24", interpolation="BICUBIC")
    except av.FFmpegError as error:
        raise BadFrame(f"The video's colours cannot be converted: {error.strerror}.") from error
    return np.ascontiguousarray(np.rot90(pixels, turns))


@lru_cache(maxsize=1)
def _tone_mapper(width: int, height: int, format: str) -> Any:
    """It is kept, since it takes long to work out its table of colours."""
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=width, height=height, format=format, time_base=Fraction(1, 1000)
    )
    steps = [graph.add("scale", _TO_SDR), graph.add("format", "rgb24"), graph.add("buffersink")]
    graph.link_nodes(source, *steps).configure()
    return graph


def _frames_of(packet: Any, stream: Any = None) -> list[Any]:
    """Without a packet, those that the decoder still holds."""
    try:
        return list(stream.decode(None) if stream else packet.decode() if packet.size else [])
    except av.FFmpegError:
        return [] if stream else [None]


def _corrupt() -> NoReturn:
    raise BadFrame("The video frame is corrupt.")
