"""Which runtime the settings mean on this machine."""

import os
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.vision.models import hardware
from follower_ros.vision.models.backbones import Backbone, Features
from follower_ros.vision.settings import EmbedderSettings


class Runtime(Protocol):
    description: str
    precision: str

    def run(self, images: NDArray[np.uint8]) -> Features:
        """The features of a batch of prepared images, in arrays that the caller may keep."""


class Choice(NamedTuple):
    device: str
    runtime: str


def choose(settings: EmbedderSettings) -> Choice:
    """Resolve `auto`, and refuse what this machine cannot do."""
    # PyTorch reads this once, as it loads. By default its threads spin between frames.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if settings.runtime == "openvino":
        if settings.device == "cuda":
            raise InvalidInput("OpenVINO does not run on cuda; set runtime or device to auto.")
        if not hardware.has_openvino():
            raise Unavailable("OpenVINO is not installed; install it, or set runtime to auto.")
        return Choice("cpu", "openvino")
    if settings.device != "cpu":
        reason = hardware.why_no_cuda()
        if not reason:
            return Choice("cuda", "torch")
        if settings.device == "cuda":
            raise Unavailable(f"Parameter device is cuda, but {reason}; set it to auto or cpu.")
    use_openvino = settings.runtime == "auto" and hardware.has_openvino()
    return Choice("cpu", "openvino" if use_openvino else "torch")


def open_runtime(backbone: Backbone, choice: Choice, settings: EmbedderSettings) -> Runtime:
    if choice.runtime == "openvino":
        from follower_ros.vision.models.open_vino import OpenVinoRuntime

        return OpenVinoRuntime(backbone, settings.precision, settings.threads)
    if settings.precision == "int8":
        raise InvalidInput("Only OpenVINO runs int8; set precision to auto.")
    from follower_ros.vision.models.pytorch import TorchRuntime

    return TorchRuntime(backbone, choice.device, settings.precision, settings.threads)
