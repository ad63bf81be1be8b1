"""The camera's picture, plain or with boxes and names, made only while someone looks at it."""

import array
import functools
import time
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from PIL import Image as Canvas
from PIL import ImageDraw, ImageFont
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header

from follower_ros.core.encounter import Box, Image
from follower_ros.core.identity import short
from follower_ros.core.sighting import Sighting
from follower_ros.msg import Recognition

_PERIOD = 0.09
_LONGEST_SIDE = 960
_JPEG_QUALITY = 75
_FONT_SIZE, _PADDING = 16, 4
_GREY = (170, 170, 170)
_COLOURS = {
    Recognition.KNOWN: (70, 200, 110),
    Recognition.NEW: (90, 170, 255),
    Recognition.ASKING: (255, 190, 50),
}

Marks = Sequence[tuple[Box, Sighting | None]]


class Annotator:
    def __init__(self, node: Node) -> None:
        self._raw = node.create_publisher(RawImage, "annotated", 2)
        topic = f"{node.resolve_topic_name('annotated')}/compressed"
        self._compressed = node.create_publisher(CompressedImage, topic, 2)
        self._plain = node.create_publisher(CompressedImage, "~/live_view/compressed", 2)
        self._due = 0.0

    def show(self, header: Header, decode: Callable[[], Image], marks: Marks) -> None:
        publishers = (self._raw, self._compressed, self._plain)
        raw, compressed, plain = (p.get_subscription_count() for p in publishers)
        if not (raw or compressed or plain) or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _PERIOD
        frame = decode()
        scale = min(_LONGEST_SIDE / max(frame.shape[:2]), 1.0)
        image = cv2.resize(frame, [max(round(side * scale), 1) for side in frame.shape[1::-1]])
        if plain:
            self._plain.publish(_compressed(header, image))
        if raw or compressed:
            draw(image, marks, scale)
        if raw:
            height, width = image.shape[:2]
            message = RawImage(header=header, width=width, height=height, step=3 * width)
            message.encoding, message.data = "rgb8", array.array("B", image.tobytes())
            self._raw.publish(message)
        if compressed:
            self._compressed.publish(_compressed(header, image))


def _compressed(header: Header, image: Image) -> CompressedImage:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    message = CompressedImage(header=header, format="rgb8; jpeg compressed bgr8")
    message.data = array.array("B", jpeg.tobytes())
    return message


def draw(image: Image, marks: Marks, scale: float) -> None:
    """Draw onto a frame that was resized by `scale`."""
    for box, recognition in marks:
        if box is None or (recognition and recognition.status == Recognition.IGNORED):
            continue
        x, y, width, height = (round(value * scale) for value in box)
        colour = _COLOURS.get(recognition.status, _GREY) if recognition else _GREY
        cv2.rectangle(image, (x, y), (x + width - 1, y + height - 1), colour, 2)
        if recognition:
            _write(image, _caption(recognition), x, y, colour)


def _caption(recognition: Sighting) -> str:
    """The id stands in for a name that no installed font can write."""
    name = recognition.name if _font(frozenset(recognition.name)) else ""
    text = name or short(recognition.object_id) or "new"
    return f"{text}?" if recognition.status == Recognition.ASKING else text


@functools.lru_cache(256)
def _font(letters: frozenset[str]) -> ImageFont.FreeTypeFont | ImageFont.ImageFont | None:
    """A font that has all these letters, if there is one. OpenCV's own has only ASCII."""
    if all(letter.isascii() for letter in letters):
        return ImageFont.load_default(_FONT_SIZE)
    from matplotlib import font_manager, ft2font  # slow to import, and most names do without

    for path in (font_manager.findfont("DejaVu Sans"), *sorted(font_manager.findSystemFonts())):
        try:
            face = ft2font.FT2Font(path)
            if all(face.get_char_index(ord(letter)) for letter in letters if not letter.isascii()):
                return ImageFont.truetype(path, _FONT_SIZE)
        except (OSError, RuntimeError):
            continue  # a damaged file, or a bitmap font of another size
    return None


def _write(image: Image, text: str, x: int, y: int, colour: tuple[int, int, int]) -> None:
    font = _font(frozenset(text))
    assert font is not None
    size = (round(font.getlength(text)) + 2 * _PADDING, _FONT_SIZE + 2 * _PADDING)
    label = Canvas.new("RGB", size, colour)
    ImageDraw.Draw(label).text((_PADDING, size[1] / 2), text, "black", font, anchor="lm")
    x, y = max(min(x, image.shape[1] - size[0]), 0), max(y - size[1], 0)
    covered = image[y : y + size[1], x : x + size[0]]
    covered[:] = np.asarray(label)[: covered.shape[0], : covered.shape[1]]
