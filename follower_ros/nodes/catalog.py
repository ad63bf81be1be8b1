"""Which node has which parameters. It imports no ROS."""

from follower_ros.classes.settings import ClassSettings
from follower_ros.console.settings import ConsoleSettings
from follower_ros.core.settings import Settings
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.words.settings import NamingSettings


def default_settings() -> dict[str, Settings]:
    """The defaults of the nodes, by node name."""
    return {
        "embedding": EmbeddingSettings(),
        "recognition": RecognitionSettings(),
        "restructuring": ClassSettings(),
        "operator": ConsoleSettings(),
        "naming": NamingSettings(),
    }
