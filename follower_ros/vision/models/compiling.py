"""Compiles the models for OpenVINO. It is called in a process of its own."""

import io
import math
import timeit
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from follower_ros.vision.models.agreement import agrees, probe_images
from follower_ros.vision.models.backbones import Backbone
from follower_ros.vision.models.drawings import drawings
from follower_ros.vision.models.int8 import CALIBRATION_TOKENS, quantize
from follower_ros.vision.models.intel import openvino
from follower_ros.vision.models.network import Network, load_network
from follower_ros.vision.models.open_vino import config, infer
from follower_ros.vision.models.owl_vit import OwlVit
from follower_ros.vision.models.tiles import GRID, TILE, tiles_of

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


def quantize_backbone(network: Network, size: int) -> None:
    count = math.ceil(CALIBRATION_TOKENS / network.body.grid**2)
    quantize(network.body.layers, lambda: network.features(drawings(size, count, seed=0)))


def box_model(folder: Path, phrases: Sequence[str], precision: str, threads: int) -> bytes:
    """OWL-ViT for those phrases, and for any number of tiles."""
    torch.set_num_threads(threads)
    network = OwlVit(folder, phrases)
    count = math.ceil(CALIBRATION_TOKENS / GRID**2)
    samples = [tiles_of(drawing) for drawing in drawings(GRID * TILE, count, seed=0)]
    tiles = torch.from_numpy(np.stack([sample.pixels for sample in samples]))
    places = torch.from_numpy(samples[0].places)
    if precision == "int8":
        quantize(network.layers, lambda: network.encode(tiles, places))
    shapes = [[-1, tiles.shape[2]], [-1]]
    graph = openvino.convert_model(network, example_input=(tiles[0], places), input=shapes)
    blob = io.BytesIO()
    openvino.Core().compile_model(graph, "CPU", config(precision, threads)).export_model(blob)
    return blob.getvalue()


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
        quantize_backbone(network, backbone.size)
    example = torch.zeros((1, backbone.size, backbone.size, 3), dtype=torch.uint8)
    graph = openvino.convert_model(network, example_input=example, input=[*example.shape])
    return openvino.Core().compile_model(graph, "CPU", config(precision, threads))
