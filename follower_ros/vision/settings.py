"""The parameters that choose a backbone and how it runs."""

from dataclasses import dataclass

from follower_ros.core.settings import setting
from follower_ros.models.settings import RuntimeSettings


@dataclass(frozen=True)
class EmbedderSettings(RuntimeSettings):
    backbone: str = setting(
        "facebook/dinov2-small",
        "A DINOv2 or ResNet: a Hugging Face name, a torchvision name such as resnet152, or a"
        " weights file. A store keeps the backbone that it was made with.",
    )
    input_size: int = setting(
        0,
        "Side in pixels of the square that the backbone sees, for DINOv2 a multiple of 14;"
        " 0 is the backbone's default. A store keeps the size that it was made with.",
        limits=(0, 1024),
    )
    closer_look: bool = setting(
        True,
        "Embed a small object a second time, enlarged. Off saves that pass, and tells small"
        " look-alikes apart less well. A store keeps the choice that it was made with.",
    )
