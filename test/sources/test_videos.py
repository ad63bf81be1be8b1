"""H.264 and H.265, in files and as one message a frame."""

from fractions import Fraction

import av
import numpy as np
import pytest

from follower_ros.core.encounter import SECOND
from follower_ros.errors import InvalidInput
from follower_ros.sources.opening import open_input
from support.bags import COMPRESSED, TOPIC, write_topics
from support.encodings import CHART, COLOURS, patches

PICTURE = CHART.repeat(2, 0).repeat(2, 1)
MILLISECONDS = [0, 30, 100, 110, 400, 430]


def shows_the_chart(image):
    return np.abs(patches(image[::2, ::2]) - COLOURS).max() < 25


def frames():
    for time in MILLISECONDS:
        frame = av.VideoFrame.from_ndarray(PICTURE, "rgb24")
        frame.pts, frame.time_base = time, Fraction(1, 1000)
        yield frame


def write_video(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", width=96, height=64)
        stream.codec_context.time_base = Fraction(1, 1000)
        for frame in [*frames(), None]:
            container.mux(stream.encode(frame))
    return path


def test_a_video_of_varying_rate_keeps_its_true_times(tmp_path):
    video = open_input(write_video(tmp_path / "phone.mp4"))
    read = list(video.frames())
    assert [(frame.stamp - read[0].stamp) // 10**6 for frame in read] == MILLISECONDS
    assert shows_the_chart(read[-1].image) and not video.warnings


def test_a_title_that_is_not_utf_8_does_not_keep_a_video_from_opening(tmp_path):
    path = write_video(tmp_path / "old.mp4")
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert len(list(open_input(path).frames())) == len(MILLISECONDS)


def test_an_mp4_that_was_never_closed_is_said_to_be_cut_short(tmp_path):
    data = write_video(tmp_path / "whole.mp4").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(data[: data.index(b"moov") - 4])
    with pytest.raises(InvalidInput, match="cut short"):
        open_input(tmp_path / "cut.mp4")


@pytest.mark.parametrize(("encoder", "format"), [("libx264", "h264"), ("libx265", "hevc")])
def test_a_bag_of_packets_gives_every_frame_with_its_stamp(tmp_path, encoder, format):
    codec = av.CodecContext.create(encoder, "w")
    codec.width, codec.height, codec.pix_fmt = 96, 64, "yuv420p"
    codec.time_base, codec.options = Fraction(1, 1000), {"tune": "zerolatency"}
    packets = [packet for frame in [*frames(), None] for packet in codec.encode(frame)]
    messages = [
        (COMPRESSED, 9 * SECOND + one.pts * 10**6, {"format": format, "data": bytes(one)})
        for one in packets
    ]
    read = list(open_input(write_topics(tmp_path / "bag", {TOPIC: messages})).frames())
    assert [(frame.stamp - 9 * SECOND) // 10**6 for frame in read] == MILLISECONDS
    assert shows_the_chart(read[-1].image)
