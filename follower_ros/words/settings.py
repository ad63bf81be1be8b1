"""The parameters of the naming node."""

from dataclasses import dataclass

from follower_ros.core.settings import DEFAULT_STORE, Settings, setting
from follower_ros.models.settings import DEVICES


@dataclass(frozen=True)
class NamingSettings(Settings):
    naming: bool = setting(
        True, "Search by description, and suggest names. Off loads no model, and deletes words.db."
    )
    store: str = setting(DEFAULT_STORE, "The folder that holds words.db.")
    vocabulary: str = setting(
        "", "A YAML file of words to suggest, in the class tree's format. Empty is the shipped one."
    )
    device: str = setting(
        "auto",
        "Where pictures are read; auto takes an NVIDIA GPU if PyTorch can use one, else the CPU.",
        choices=DEVICES,
    )
