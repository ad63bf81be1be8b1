"""The parameters of the embedding node. The evaluator reads the same ones."""

from dataclasses import dataclass

from follower_ros.core.settings import DEFAULT_STORE, setting
from follower_ros.sources.settings import SourceSettings
from follower_ros.vision.settings import EmbedderSettings

_PIXELS = (0, 100_000)


@dataclass(frozen=True)
class StreamSettings(SourceSettings):
    """Which frames are embedded, and where encounters begin and end. Times are by stamps."""

    cutting: str = setting(
        "auto",
        "With manual, only the capture and teach services make encounters.",
        choices=("auto", "manual"),
        live=True,
    )
    max_rate: float = setting(
        4.0,
        "It sets the CPU load. Frames, or a detector's boxes, embedded per second at most; in a"
        " scene each buys a quarter of a keyframe and 2.5 boxes, and more on a GPU.",
        limits=(0.1, 1000.0),
        live=True,
    )
    min_change: float = setting(
        0.02,
        "Share of the picture that must differ from the last embedded frame; 0 skips nothing.",
        limits=(0.0, 1.0),
        live=True,
    )
    cut_similarity: float = setting(
        0.7,
        "A frame less like the open encounter than this (cosine) begins another one.",
        limits=(-1.0, 1.0),
        live=True,
    )
    min_seconds: float = setting(
        0.5,
        "What is in view for less than this is recognised but not remembered.",
        limits=(0.0, 60.0),
        live=True,
    )
    max_seconds: float = setting(10.0, "The longest encounter.", limits=(0.1, 3600.0), live=True)
    still_seconds: float = setting(
        3.0,
        "An encounter ends when it has shown nothing new for this long.",
        limits=(0.1, 3600.0),
        live=True,
    )
    gap_seconds: float = setting(
        1.5,
        "An encounter ends when its frames, or its detector's box, stay away for longer than this.",
        limits=(0.05, 3600.0),
        live=True,
    )
    region_x: int = setting(
        0, "Left edge of the watched region, in pixels.", limits=_PIXELS, live=True
    )
    region_y: int = setting(
        0, "Top edge of the watched region, in pixels.", limits=_PIXELS, live=True
    )
    region_width: int = setting(
        0, "Width of the watched region; 0 reaches the frame's edge.", limits=_PIXELS, live=True
    )
    region_height: int = setting(
        0, "Height of the watched region; 0 reaches the frame's edge.", limits=_PIXELS, live=True
    )


@dataclass(frozen=True)
class EmbeddingSettings(StreamSettings, EmbedderSettings):
    proposals: str = setting(
        "scene",
        "With scene, every thing in view is found and followed. With centre, one object near the"
        " middle of the picture, which needs no second model. detector overrules either.",
        choices=("scene", "centre"),
    )
    autostart: bool = setting(True, "Configure and activate without a lifecycle manager.")
    transport: str = setting(
        "auto",
        "With auto, frames come from image, raw or compressed, or else from image/compressed."
        " With compressed, image/compressed is preferred.",
        choices=("auto", "compressed"),
    )
    decoder: str = setting(
        "rosbags",
        "The library that turns raw encodings into RGB.",
        choices=("rosbags", "cv_bridge"),
    )
    store: str = setting(DEFAULT_STORE, "The folder that holds this camera's outbox.")
    outbox_limit: int = setting(
        2000,
        "Final encounters kept while recognition is out of reach. Past it the oldest is dropped.",
        limits=(1, 100_000),
    )

    @property
    def in_scenes(self) -> bool:
        """Whether it proposes its own boxes, with the second model."""
        return self.proposals == "scene" and not self.detector
