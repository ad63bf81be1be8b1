"""What outside detectors really send, made into boxes that the stream can follow."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from follower_ros.core.encounter import Box
from follower_ros.core.identity import name_key
from follower_ros.core.observation import Canvas, Detection
from follower_ros.core.recent import Recent
from follower_ros.sources.settings import SourceSettings

TYPES = (
    "vision_msgs/msg/Detection2DArray",
    "yolo_msgs/msg/DetectionArray",
    "ultralytics_ros/msg/YoloResult",
)
MAX_DETECTIONS = 64

_FAR = 1e6
_SHARES = Canvas(10_000, 10_000, "stretch")
"""For boxes that are given as shares of the picture, since ours are in whole pixels."""
_IDS_KEPT = 1024
_NETWORK_SIZES = (300, 320, 416, 512, 640)
_EVIDENCE = 20
"""How many boxes it takes to say that something is wrong with them."""
_MANY_CLASSES = 20
"""A detector that sends a class number as high as this is taken to number them as COCO does."""


class Report(NamedTuple):
    """One entry of a message, whatever its type. `x` and `y` are the box's centre."""

    x: float
    y: float
    width: float
    height: float
    theta: float
    id: str
    label: str
    score: float


def entries_of(message: Any) -> Sequence[Any]:
    """ultralytics_ros wraps its array in another message, which alone has the stamp."""
    return getattr(message.detections, "detections", message.detections)


def report_of(entry: Any) -> Report:
    """Older versions of vision_msgs have no id, no position and no hypothesis."""
    box = entry.bbox
    centre = getattr(box.center, "position", box.center)
    if hasattr(entry, "class_name"):  # yolo_ros
        size, label, score = (box.size.x, box.size.y), entry.class_name, entry.score
    else:
        size, label, score = (box.size_x, box.size_y), "", 0.0
        if results := [getattr(result, "hypothesis", result) for result in entry.results]:
            best = max(results, key=lambda result: result.score)
            label, score = best.class_id if hasattr(best, "class_id") else best.id, best.score
    track = getattr(entry, "id", "")
    return Report(centre.x, centre.y, *size, box.center.theta, track, str(label), score)


class Reading(NamedTuple):
    all: list[Detection]
    """One for each entry of the message, in its order."""
    followed: list[Detection]
    """The likeliest first, and none whose class is surely a person."""


class DetectionReader:
    """For one detector's messages, in their order."""

    def __init__(self, settings: SourceSettings) -> None:
        size = settings.detector_width, settings.detector_height
        self._canvas = Canvas(*size, settings.detector_fit) if all(size) else None
        self._people = set(map(name_key, settings.detector_people.split(","))) - {""}
        self._tracks = _Tracks()
        self._as_in_coco = False
        self._boxes = self._outside = self._right = self._bottom = 0
        self._size = (0, 0)

    def read(self, message: Any) -> Reading:
        reports = [report_of(entry) for entry in entries_of(message)]
        in_shares = all(max(r.x, r.y, r.width, r.height) <= 1 for r in reports)
        canvas = self._canvas
        if in_shares:
            canvas = canvas or _SHARES
            canvas = canvas.enlarged(math.ceil(_SHARES.width / canvas.width))
        units = (canvas.width, canvas.height) if canvas and in_shares else (1, 1)
        boxes = [_upright(report, *units) for report in reports]
        ids = self._tracks.of(reports, boxes)
        self._as_in_coco |= any(
            r.label.isdecimal() and int(r.label[:9]) >= _MANY_CLASSES for r in reports
        )
        unsure = set() if self._as_in_coco else self._people & {"0"}
        people, labels = self._people - unsure, [name_key(report.label) for report in reports]
        found = [
            Detection(box, report.score, track=id, canvas=canvas, maybe_person=label in unsure)
            for report, label, box, id in zip(reports, labels, boxes, ids, strict=True)
        ]
        things = [n for n, label in enumerate(labels) if label not in people]
        things.sort(key=lambda n: -reports[n].score)
        return Reading(found, [found[n] for n in things[:MAX_DETECTIONS]])

    def compare(self, reading: Reading, size: tuple[int, int]) -> None:
        """Note how its boxes fit a frame of that size, since no message says what they are of."""
        self._size = width, height = size
        for found in reading.all:
            box = found.box
            if found.canvas is None and box.width > 0 and box.height > 0:
                self._boxes += 1
                self._outside += box.x + box.width / 2 > width or box.y + box.height / 2 > height
                self._right = max(self._right, box.x + box.width)
                self._bottom = max(self._bottom, box.y + box.height)

    @property
    def problem(self) -> str:
        width, height = self._size
        remedy = "If they are in another picture's pixels, set detector_width and detector_height."
        if self._outside >= max(_EVIDENCE, self._boxes / 100):
            return f"Boxes lie outside the frame of {width} x {height}. {remedy}"
        # A detector clips its boxes to its own picture, so sooner or later one ends at the edge.
        reach = max(self._right, self._bottom)
        edge = next((n for n in _NETWORK_SIZES if abs(reach - n) <= 1 and n < width), None)
        if edge and self._boxes >= _EVIDENCE:
            return f"Boxes end at pixel {edge} of a frame {width} wide. {remedy}"
        return ""


class _Tracks:
    """Tells a tracker's ids from those that only say the class, as depthai's do.

    Taken for a track, such an id would join two mugs that are seen one after the other.
    """

    def __init__(self) -> None:
        self._proven = False
        self._last: Recent[str, Box | None] = Recent(_IDS_KEPT)
        """Each id's last box, or None once it has shown itself to be no track."""

    def of(self, reports: Sequence[Report], boxes: Sequence[Box]) -> list[str]:
        pairs = {(report.label, report.id) for report in reports if report.id}
        self._proven |= len(pairs) > len({label for label, _ in pairs})
        uses = Counter(report.id for report in reports)
        ids = []
        for report, box in zip(reports, boxes, strict=True):
            last = self._last.get(report.id, box)
            track = uses[report.id] == 1 and (
                self._proven or (report.id != report.label and last and _near(last, box))
            )
            self._last[report.id] = box if track else None
            ids.append(report.id if track else "")
        return ids


def _near(one: Box, other: Box) -> bool:
    return math.dist(one[:2], other[:2]) <= math.hypot(one.width, one.height)


def upright_size(width: float, height: float, radians: float) -> tuple[float, float]:
    """Of the upright box around a rotated one."""
    cos, sin = abs(math.cos(radians)), abs(math.sin(radians))
    return width * cos + height * sin, width * sin + height * cos


def _upright(report: Report, across: int, down: int) -> Box:
    """The upright box around a rotated one. One that makes no sense becomes empty."""
    if not all(abs(value) < _FAR for value in report[:5]):
        return Box(0, 0, 0, 0)
    width, height = upright_size(report.width * across, report.height * down, report.theta)
    left, top = report.x * across - width / 2, report.y * down - height / 2
    return Box(round(left), round(top), round(width), round(height))
