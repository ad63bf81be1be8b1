"""The one way to run a network: in whichever runtime the settings mean on this machine."""

import functools
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.models import hardware
from follower_ros.models.network import Model, Network
from follower_ros.models.settings import RuntimeSettings


class Choice(NamedTuple):
    device: str
    runtime: str


def choose(settings: RuntimeSettings) -> Choice:
    """Resolve `auto`, and refuse what this machine cannot do."""
    device, runtime = settings.device, settings.runtime
    if (runtime, device) in (("openvino", "cuda"), ("torch", "intel_gpu")):
        name = "OpenVINO" if runtime == "openvino" else "PyTorch"
        raise InvalidInput(f"{name} does not run on {device}; set runtime or device to auto.")
    if device in ("auto", "cuda") and runtime != "openvino":
        if not (reason := hardware.why_no_cuda()):
            return Choice("cuda", "torch")
        if device == "cuda":
            raise Unavailable(f"Parameter device is cuda, but {reason}; or set it to auto or cpu.")
        if hardware.has_nvidia_driver():
            _say_once(f"The models run on the CPU, and the NVIDIA GPU stands idle: {reason}.")
    return Choice("cpu" if device == "auto" else device, runtime.replace("auto", "openvino"))


def open_model(
    network: Network, settings: RuntimeSettings, check: Callable[[Model], object] = bool
) -> Model:
    """It may take a download and, the first time on a machine, some compiling.

    A GPU that fails, disagrees with the CPU or makes `check` raise gives way to the CPU.
    """
    device, runtime = choose(settings)
    if runtime == "openvino":
        from follower_ros.models.open_vino import OpenVinoModel

        return OpenVinoModel(network, device, settings.precision, settings.threads)
    if settings.precision == "int8":
        raise InvalidInput("Only OpenVINO runs int8; set precision to auto.")
    hardware.require_torch("Parameter runtime: torch")
    from follower_ros.models.pytorch import TorchModel

    if device == "cpu":
        return TorchModel(network, device, settings.precision, settings.threads)
    try:
        model = TorchModel(network, device, settings.precision, settings.threads)
        if model.agrees_with_the_cpu():
            check(model)
            return model
        reason = "its results are not the CPU's"
    except (RuntimeError, Unavailable) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
    fallback = open_model(network, replace(settings, device="cpu", precision="auto"))
    _say_once(f"{network.name} runs on the CPU, since the GPU failed its check: {reason}.")
    return fallback


@functools.cache
def _say_once(text: str) -> None:
    logging.getLogger(__name__).warning(text)
