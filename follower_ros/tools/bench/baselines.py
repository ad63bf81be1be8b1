"""What we are compared with: the paper's pipeline, and our own models run in plain ways."""

import logging
import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import PIL.Image
import torch
from numpy.typing import NDArray
from torchvision import models

from follower_ros.core.encounter import Image
from follower_ros.errors import Unavailable
from follower_ros.models.network import Network
from follower_ros.models.pytorch import TorchOps


def paper_pipeline(device: str, threads: int) -> Callable[[Image], NDArray[np.float32]]:
    """ResNet-152 in eager fp32 at 224 px. Its weights are random, which takes the same time."""
    torch.set_num_threads(threads)
    model = models.resnet152()
    model.fc = torch.nn.Identity()
    model.eval().to(device)
    prepare = models.ResNet152_Weights.IMAGENET1K_V1.transforms()

    def embed(image: Image) -> NDArray[np.float32]:
        with torch.inference_mode():
            pixels = prepare(PIL.Image.fromarray(image))[None].to(device)
            return np.asarray(model(pixels)[0].cpu())

    return embed


class _Module(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self._forward = network.build(TorchOps())

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self._forward(*inputs)


def in_onnx_runtime(
    network: Network, example: Sequence[NDArray[Any]], threads: int, int8: bool
) -> Callable[..., list[NDArray[np.float32]]]:
    """On the CPU with all of its optimisations, and if asked its dynamic quantisation."""
    # It reads this as it loads, and otherwise reports to Microsoft.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
        import onnxscript  # noqa: F401
        from onnxruntime.quantization import quantize_dynamic
    except ImportError as error:
        raise Unavailable("onnxruntime and onnxscript are not both installed.") from error

    names = [f"input{number}" for number in range(len(example))]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The exporter's plans are no concern of the user's.
        model, inputs = f"{folder}/model.onnx", tuple(map(torch.from_numpy, example))
        logging.disable(logging.WARNING)  # Both advise on models other than ours.
        torch.onnx.export(
            _Module(network).eval(), inputs, model, input_names=names, dynamo=True, verbose=False
        )
        if int8:
            quantize_dynamic(model, model, op_types_to_quantize=["MatMul"])
        logging.disable(logging.NOTSET)
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))
