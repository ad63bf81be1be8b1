"""Compiles a backbone for OpenVINO. `open_vino` calls this in a process of its own."""

import io
import timeit
from typing import Any

import torch

from follower_ros.vision.models.agreement import agrees, probe_images
from follower_ros.vision.models.backbones import Backbone
from follower_ros.vision.models.int8 import quantize
from follower_ros.vision.models.intel import openvino
from follower_ros.vision.models.network import load_network
from follower_ros.vision.models.open_vino import config, infer

_TIMINGS = 3


def best_model(backbone: Backbone, candidates: list[str], threads: int) -> bytes:
    """A line with the fastest precision that agrees with eager fp32, or the last; and its model."""
    torch.set_num_threads(threads)
    *reduced, last = candidates
    trials = [_trial(backbone, precision, threads) for precision in reduced]
    _, precision, model = min((trial for trial in trials if trial), default=(0.0, last, None))
    blob = io.BytesIO()
    (model or _compiled(backbone, last, threads)).export_model(blob)
    return f"{precision}\n".encode() + blob.getvalue()


def _trial(backbone: Backbone, precision: str, threads: int) -> tuple[float, str, Any] | None:
    """The time that a model takes, its precision and the model, if it is accurate."""
    probes = probe_images(backbone.size)
    try:
        model = _compiled(backbone, precision, threads)
        request = model.create_infer_request()
        features = infer(request, probes)
    except RuntimeError:  # Each kind of processor has its own kernels, and may lack one.
        return None
    if not agrees(features, load_network(backbone).features(probes)):
        return None
    seconds = timeit.repeat(lambda: infer(request, probes[:1]), repeat=_TIMINGS, number=1)
    return min(seconds), precision, model


def _compiled(backbone: Backbone, precision: str, threads: int) -> Any:
    network = load_network(backbone)
    if precision == "int8":
        quantize(network, backbone.size)
    example = torch.zeros((1, backbone.size, backbone.size, 3), dtype=torch.uint8)
    graph = openvino.convert_model(network, example_input=example, input=[*example.shape])
    return openvino.Core().compile_model(graph, "CPU", config(precision, threads))
