"""The parameters that decide how frames are read, for the embedding node and recordings alike."""

from dataclasses import dataclass

from follower_ros.core.settings import Settings, setting
from follower_ros.errors import InvalidInput


@dataclass(frozen=True)
class SourceSettings(Settings):
    camera_frame: str = setting(
        "", "Where several cameras share the topic, the frame_id of the one to watch."
    )
    rotation: int = setting(
        0,
        "Degrees, clockwise, that turn the camera's picture upright: 0, 90, 180 or 270. Boxes and"
        " the region stay in the camera's own pixels.",
        limits=(-270, 270),
    )
    map_frame: str = setting("map", "The TF frame in which places are given.")
    optical_frame: str = setting(
        "", "The camera's TF frame with z forward and y down, in place of the image's frame_id."
    )
    depth_scale: float = setting(
        0.0,
        "Metres for one unit of depth. With 0, whole numbers are millimetres and floats metres.",
        limits=(0.0, 1000.0),
    )
    detector: bool = setting(
        False, "Follow the boxes on the topic detections, each as an encounter of its own."
    )
    detector_queue: int = setting(
        60, "Frames kept while their detections are awaited.", limits=(1, 1000)
    )
    detector_slop: float = setting(
        0.005,
        "Seconds by which the stamps of a frame and of its detections may differ.",
        limits=(0.0001, 10.0),
    )
    detector_width: int = setting(
        0, "Width of the picture that the boxes are of; 0 is the camera's.", limits=(0, 100_000)
    )
    detector_height: int = setting(
        0, "Height of the picture that the boxes are of; 0 is the camera's.", limits=(0, 100_000)
    )
    detector_fit: str = setting(
        "letterbox",
        "How the frame was put into a picture of detector_width and detector_height.",
        choices=("letterbox", "corner", "crop", "stretch"),
    )
    detector_people: str = setting(
        "person, people, pedestrian, human, man, woman, boy, girl, child, face, human face, head,"
        " human head, hand, human hand, human arm, human body, 0",
        "The detector's classes that are people, with commas between. Their boxes are left out."
        " Class 0 is left out only where it shows people.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.detector_width) != bool(self.detector_height):
            raise InvalidInput("Set both detector_width and detector_height, or neither.")
        if self.rotation % 90:
            raise InvalidInput(
                f"Parameter rotation must be 0, 90, 180 or 270, not {self.rotation}."
            )

    @property
    def turns(self) -> int:
        return self.rotation // 90 % 4
