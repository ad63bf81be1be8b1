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
from follower_ros.vision.embedder import Run
from follower_ros.vision.models.backbones import Backbone, Features
from follower_ros.vision.models.network import load_network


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


def eager(backbone: Backbone, device: str) -> Run:
    network = load_network(backbone).to(device)

    def run(images: NDArray[np.uint8]) -> Features:
        with torch.inference_mode():
            outputs = network(torch.from_numpy(images).to(device))
            return Features(*(part.cpu().numpy() for part in outputs))

    return run


def onnx_runtime(backbone: Backbone, threads: int) -> Run:
    """In fp32, for one image at a time."""
    example = np.zeros((1, backbone.size, backbone.size, 3), np.uint8)
    run = in_onnx_runtime(load_network(backbone), [example], threads, int8=False)
    return lambda images: Features(*run(images))


def in_onnx_runtime(
    network: torch.nn.Module, example: Sequence[NDArray[Any]], threads: int, int8: bool
) -> Callable[..., list[NDArray[np.float32]]]:
    """On the CPU with all of its optimisations, and if asked its dynamic quantisation."""
    # It reads this as it loads, and otherwise reports to Microsoft.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
        from onnxruntime.quantization import quantize_dynamic
    except ImportError as error:
        raise Unavailable("onnx and onnxruntime are not both installed.") from error

    names = [f"input{number}" for number in range(len(example))]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The exporter's plans are no concern of the user's.
        model, inputs = f"{folder}/model.onnx", tuple(map(torch.from_numpy, example))
        # PyTorch has had two exporters since 2.5, and the newer needs one more package.
        older = {"dynamo": False} if torch.__version__ >= "2.5" else {}
        torch.onnx.export(network, inputs, model, input_names=names, **older)
        if int8:
            logging.disable(logging.WARNING)  # It advises on models that are not transformers.
            quantize_dynamic(model, model, op_types_to_quantize=["MatMul"])
            logging.disable(logging.NOTSET)
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))
