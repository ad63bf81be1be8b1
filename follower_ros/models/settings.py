"""The parameters that say where and how the networks run."""

from dataclasses import dataclass

from follower_ros.core.settings import Settings, setting

DEVICES = ("auto", "cpu", "cuda", "intel_gpu")


@dataclass(frozen=True)
class RuntimeSettings(Settings):
    device: str = setting(
        "auto",
        "Where the models run; auto takes an NVIDIA GPU if PyTorch can use one, else the CPU.",
        choices=DEVICES,
    )
    runtime: str = setting(
        "auto",
        "What runs the models; auto is PyTorch on cuda, and OpenVINO elsewhere.",
        choices=("auto", "openvino", "torch"),
    )
    precision: str = setting(
        "auto",
        "The models' arithmetic; auto is the fastest that keeps the accuracy on this device.",
        choices=("auto", "fp32", "bf16", "fp16", "int8"),
    )
    threads: int = setting(2, "CPU threads for the models.", limits=(1, 256))
