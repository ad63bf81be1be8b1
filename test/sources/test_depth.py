"""Depth as drivers send it, and how it finds its frame."""

import struct
from types import SimpleNamespace as Message

import cv2
import numpy as np
import pytest

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.sources.depth import decode_depth
from follower_ros.sources.settings import SourceSettings
from follower_ros.sources.synchronizer import Synchronizer

METRES = np.linspace(0.5, 3, 24 * 32, dtype=np.float32).reshape(24, 32)
METRES[:4, :4] = np.nan
MILLIMETRES = np.nan_to_num(1000 * METRES).round().astype("<u2")
STAMP = 50 * SECOND


def header(stamp=STAMP, frame="lens"):
    return Message(stamp=Message(sec=stamp // SECOND, nanosec=stamp % SECOND), frame_id=frame)


def raw(values, encoding, **where):
    height, width = values.shape
    layout = {"width": width, "height": height, "step": values[0].nbytes, "is_bigendian": 0}
    return Message(header=header(**where), data=values.tobytes(), encoding=encoding, **layout)


def compressed(values, encoding, *quantisation):
    data = struct.pack("<iff", 0, *quantisation) + cv2.imencode(".png", values)[1].tobytes()
    return Message(header=header(), data=data, format=f"{encoding}; compressedDepth png")


@pytest.mark.parametrize(
    "message",
    [
        raw(MILLIMETRES, "16UC1"),
        raw(np.where(MILLIMETRES, MILLIMETRES, 0xFFFF).astype("<u2"), "16UC1"),
        raw(METRES, "32FC1"),
        raw(np.nan_to_num(METRES, nan=np.inf), "32FC1"),
        compressed(MILLIMETRES, "16UC1", 0, 0),
        compressed(
            np.nan_to_num(10100 / METRES - 1009).round().astype("u2"), "32FC1", 10100, -1009
        ),
    ],
)
def test_every_form_gives_metres_with_nan_in_the_holes(message):
    np.testing.assert_allclose(decode_depth(message).metres, METRES, atol=0.001)


def attached(depth):
    """The frame has twice the depth's resolution, and comes before it."""
    synchronizer = Synchronizer(SourceSettings())
    frame = synchronizer.attach(Observation.of(STAMP, np.zeros((48, 64, 3), np.uint8), "lens"))
    assert frame.depth is None
    synchronizer.add_depth(depth)
    return synchronizer, frame


def test_a_frame_does_not_wait_for_its_depth_but_gets_it_at_its_own_size_once_it_has_come():
    synchronizer, frame = attached(raw(METRES, "32FC1"))
    np.testing.assert_array_equal(frame.depth[::2, ::2], METRES)
    assert "No camera_info" in synchronizer.missing()


@pytest.mark.parametrize(
    ("where", "cause"),
    [({"frame": "infrared"}, "not registered"), ({"stamp": STAMP + 2 * SECOND}, "2.00 s off")],
)
def test_depth_of_another_lens_or_moment_is_refused_by_name(where, cause):
    synchronizer, frame = attached(raw(METRES, "32FC1", **where))
    assert frame.depth is None
    assert cause in synchronizer.missing()
