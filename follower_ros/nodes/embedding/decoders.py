"""Image messages to pixels, by the library that the parameter `decoder` names."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage

from follower_ros.core.encounter import Image
from follower_ros.errors import Unavailable
from follower_ros.sources import decoding

ImageMessage: TypeAlias = RawImage | CompressedImage
Decoder = Callable[[ImageMessage], Image]


def open_decoder(name: str) -> Decoder:
    return _with_cv_bridge() if name == "cv_bridge" else _decode


def check(message: ImageMessage) -> None:
    """Refuse a message for what can be seen without decoding it."""
    if isinstance(message, CompressedImage):
        decoding.open_compressed(message.data, message.format)
    else:
        size = (message.width, message.height, message.step)
        decoding.check_raw(message.data, message.encoding, *size)


def _decode(message: ImageMessage) -> Image:
    if isinstance(message, CompressedImage):
        return decoding.decode_compressed(message.data, message.format)
    layout = (message.width, message.height, message.step, message.is_bigendian)
    return decoding.decode_raw(message.data, message.encoding, *layout)


def _with_cv_bridge() -> Decoder:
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

    def decode(message: ImageMessage) -> Image:
        check(message)
        compressed = isinstance(message, CompressedImage)
        convert = bridge.compressed_imgmsg_to_cv2 if compressed else bridge.imgmsg_to_cv2
        try:
            return np.asarray(convert(message, "rgb8"), np.uint8)
        except Exception as error:  # It lets through whatever NumPy, OpenCV and Boost raise.
            reason = " ".join(str(error).split())
            raise decoding.BadFrame(f"cv_bridge cannot decode the image: {reason}") from error

    return decode
