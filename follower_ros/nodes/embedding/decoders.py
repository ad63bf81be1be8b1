"""A camera's messages as observations, decoded by the library that `decoder` names."""

import array
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header

from follower_ros.core.encounter import Image
from follower_ros.core.observation import Observation
from follower_ros.errors import Unavailable
from follower_ros.nodes.convert import to_time
from follower_ros.sources.decoding import Convert, Decoder, video_codec
from follower_ros.sources.packets import PacketDecoder
from follower_ros.sources.rasters import BadFrame
from follower_ros.sources.synchronizer import Synchronizer
from follower_ros.sources.timeline import stamp_of

ImageMessage: TypeAlias = RawImage | CompressedImage


class Arrival(NamedTuple):
    """A frame on its way to the worker."""

    header: Header
    observation: Observation
    check: Callable[[], object] = bool
    """It raises BadFrame for what can be seen without decoding."""


class Receiver:
    """Takes each message as it comes, since depth is not kept long and video needs every packet."""

    def __init__(
        self, decoder: str, synchronizer: Synchronizer, deliver: Callable[[Arrival], None]
    ) -> None:
        self._decoder, self._packets = open_decoder(decoder), PacketDecoder()
        self._attach, self._deliver = synchronizer.attach, deliver

    def __call__(self, message: ImageMessage) -> None:
        now, header = time.monotonic_ns(), message.header
        if video_codec(message):
            for frame in self._packets.feed(message, now):
                header = Header(stamp=to_time(frame.stamp), frame_id=frame.frame_id)
                self._deliver(Arrival(header, self._attach(frame)))
        else:
            decode, check = partial(self._decoder, message), partial(self._decoder.check, message)
            frame = Observation(stamp_of(message), decode, header.frame_id, arrived=now)
            self._deliver(Arrival(header, self._attach(frame), check))


def open_decoder(name: str) -> Decoder:
    return Decoder(_with_cv_bridge()) if name == "cv_bridge" else Decoder()


def _with_cv_bridge() -> Convert:
    try:
        from cv_bridge import CvBridge

        bridge = CvBridge()
        # Its compiled part loads only when first used, and does not under another NumPy.
        pixel = RawImage(width=1, height=1, step=3, encoding="bgr8", data=bytes(3))
        bridge.imgmsg_to_cv2(pixel, "rgb8")
    except (ImportError, AttributeError, SystemError) as error:
        raise Unavailable(
            f"Parameter decoder is cv_bridge, which does not load ({error}). Install it with the"
            " NumPy that it was built for, or set decoder to rosbags."
        ) from error

    def convert(values: NDArray[np.uint8], encoding: str) -> Image:
        height, width = values.shape[:2]
        message = RawImage(width=width, height=height, step=values[0].size, encoding=encoding)
        message.data = array.array("B", values.tobytes())
        try:
            return np.asarray(bridge.imgmsg_to_cv2(message, "rgb8"), np.uint8)
        except Exception as error:  # It lets through whatever NumPy, OpenCV and Boost raise.
            reason = " ".join(str(error).split())
            raise BadFrame(f"cv_bridge cannot decode the image: {reason}") from error

    return convert
