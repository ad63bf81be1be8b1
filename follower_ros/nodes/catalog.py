"""Which node has which parameters. It imports no ROS."""

from importlib import import_module

from follower_ros.settings import Settings

_SETTINGS = {
    "embedding": "follower_ros.vision.camera_settings:EmbeddingSettings",
    "recognition": "follower_ros.recognition.settings:RecognitionSettings",
    "restructuring": "follower_ros.classes.settings:ClassSettings",
    "operator": "follower_ros.console.settings:ConsoleSettings",
}


def default_settings() -> dict[str, Settings]:
    """The defaults of the four nodes, by node name."""
    places = {node: place.split(":") for node, place in _SETTINGS.items()}
    return {node: getattr(import_module(path), name)() for node, (path, name) in places.items()}
