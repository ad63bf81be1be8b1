"""The camera's picture with boxes and names, made only while someone looks at it."""

import array
import time
from collections.abc import Callable, Sequence

import cv2
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header

from follower_ros.core.encounter import Box, Image
from follower_ros.core.identity import short
from follower_ros.msg import Recognition

_PERIOD = 0.09
_LONGEST_SIDE = 960
_JPEG_QUALITY = 75
_FONT, _FONT_SCALE, _PADDING = cv2.FONT_HERSHEY_SIMPLEX, 0.6, 5
_GREY = (170, 170, 170)
_COLOURS = {
    Recognition.KNOWN: (70, 200, 110),
    Recognition.NEW: (90, 170, 255),
    Recognition.ASKING: (255, 190, 50),
}

Marks = Sequence[tuple[Box | None, Recognition | None]]


class Annotator:
    def __init__(self, node: Node) -> None:
        self._raw = node.create_publisher(RawImage, "annotated", 2)
        topic = f"{node.resolve_topic_name('annotated')}/compressed"
        self._compressed = node.create_publisher(CompressedImage, topic, 2)
        self._due = 0.0

    def show(self, header: Header, decode: Callable[[], Image], marks: Marks) -> None:
        raw, compressed = (p.get_subscription_count() for p in (self._raw, self._compressed))
        if not (raw or compressed) or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _PERIOD
        image = _drawn(decode(), marks)
        if raw:
            height, width = image.shape[:2]
            message = RawImage(header=header, width=width, height=height, step=3 * width)
            message.encoding, message.data = "rgb8", array.array("B", image.tobytes())
            self._raw.publish(message)
        if compressed:
            bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
            jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
            message = CompressedImage(header=header, format="rgb8; jpeg compressed bgr8")
            message.data = array.array("B", jpeg.tobytes())
            self._compressed.publish(message)


def _drawn(frame: Image, marks: Marks) -> Image:
    scale = min(_LONGEST_SIDE / max(frame.shape[:2]), 1.0)
    size = [max(round(side * scale), 1) for side in frame.shape[1::-1]]
    image: Image = cv2.resize(frame, size)
    for box, recognition in marks:
        if box is None or (recognition and recognition.status == Recognition.IGNORED):
            continue
        x, y, width, height = (round(value * scale) for value in box)
        colour = _COLOURS.get(recognition.status, _GREY) if recognition else _GREY
        cv2.rectangle(image, (x, y), (x + width - 1, y + height - 1), colour, 2)
        if recognition:
            _write(image, _caption(recognition), x, y, colour)
    return image


def _caption(recognition: Recognition) -> str:
    text = recognition.name or short(recognition.object_id) or "new"
    return f"{text}?" if recognition.status == Recognition.ASKING else text


def _write(image: Image, text: str, x: int, y: int, colour: tuple[int, int, int]) -> None:
    (width, height), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
    width, height = width + 2 * _PADDING, height + 2 * _PADDING
    x, y = max(min(x, image.shape[1] - width), 0), max(y - height, 0)
    cv2.rectangle(image, (x, y), (x + width, y + height), colour, cv2.FILLED)
    origin = (x + _PADDING, y + height - _PADDING)
    cv2.putText(image, text, origin, _FONT, _FONT_SCALE, (0, 0, 0), 1, cv2.LINE_AA)
