"""The arithmetics in which the tests that decide identity run."""


def precisions():
    """Each that this machine's processor can run the default backbone in."""
    from follower_ros.vision.models.backbones import find_backbone
    from follower_ros.vision.models.intel import openvino
    from follower_ros.vision.models.open_vino import _candidates
    from follower_ros.vision.settings import EmbedderSettings

    return _candidates(openvino.Core(), find_backbone(EmbedderSettings()), "auto")
