"""The backbone in OpenVINO on the CPU. The process that runs it never loads PyTorch."""

import hashlib
import io
import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.subprocesses import call_in_subprocess
from follower_ros.errors import Unavailable
from follower_ros.vision.models import hardware, model_cache
from follower_ros.vision.models.backbones import Backbone, Features
from follower_ros.vision.models.intel import openvino

# What int8 leaves in floating point stays fp32, and so is the same on every processor.
_TYPES = {"int8": "f32", "bf16": "bf16", "fp16": "f16", "fp32": "f32"}
_GRAPH_SOURCES = ("network.py", "dinov2.py", "layers.py", "int8.py", "drawings.py")


class OpenVinoRuntime:
    def __init__(self, backbone: Backbone, precision: str, threads: int) -> None:
        core = openvino.Core()
        candidates = _candidates(core, backbone, precision)
        entry = model_cache.cached(
            _cache_name(backbone, candidates), lambda: _compile_apart(backbone, candidates, threads)
        )
        stream = io.BytesIO(entry)
        self.precision = stream.readline().decode().strip()
        model = core.import_model(io.BytesIO(stream.read()), "CPU", config(self.precision, threads))
        self._request = model.create_infer_request()
        self.description = f"OpenVINO on the CPU, {self.precision}, threads: {threads}"

    def run(self, images: NDArray[np.uint8]) -> Features:
        return infer(self._request, images)


def config(precision: str, threads: int) -> dict[str, Any]:
    return {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": _TYPES[precision],
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,  # The robot's other programs need the cores too.
    }


def infer(request: Any, images: NDArray[np.uint8]) -> Features:
    # On a CPU a batch is no faster than its images one by one, so there is one fixed shape.
    results = [request.infer(image[None]).to_tuple() for image in images]
    return Features(*(np.concatenate(parts) for parts in zip(*results, strict=True)))


def _candidates(core: Any, backbone: Backbone, precision: str) -> list[str]:
    native = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    has_int8 = backbone.family == "dinov2" and "avx2" in hardware.processor_flags()
    offered = ["int8"] * has_int8 + [p for p in ("bf16", "fp16") if p.upper() in native] + ["fp32"]
    if precision not in ("auto", *offered):
        raise Unavailable(
            f"OpenVINO runs {backbone.weights.name} in {' or '.join(offered)} on this processor,"
            f" not in {precision}; set precision to auto."
        )
    return offered if precision == "auto" else [precision]


def cache_key(sources: tuple[str, ...], *choices: str) -> str:
    """A compiled model fits one graph, one OpenVINO and one kind of processor."""
    texts = [Path(__file__).with_name(name).read_text() for name in sources]
    parts = [*texts, openvino.__version__, *hardware.processor_flags(), *choices]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def _cache_name(backbone: Backbone, candidates: list[str]) -> str:
    key = cache_key(_GRAPH_SOURCES, *candidates)
    return f"{backbone.weights.digest}-{backbone.size}-{key}.blob"


def _compile_apart(backbone: Backbone, candidates: list[str], threads: int) -> bytes:
    """In another process, which takes with it the 700 MB that PyTorch and the converter hold."""
    logging.getLogger(__name__).warning(
        "Compiling %s for this processor, this once. It takes about half a minute.",
        backbone.weights.name,
    )
    purpose = f"compile {backbone.weights.name} for OpenVINO, which runtime torch does not need"
    function = f"{__package__}.compiling:best_model"
    return bytes(call_in_subprocess(purpose, function, backbone, candidates, threads))
