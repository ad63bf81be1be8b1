"""The backbone in OpenVINO on the CPU. Once its model is cached, it starts without PyTorch."""

import hashlib
import io
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from follower_ros.errors import Unavailable
from follower_ros.vision.backbones import Backbone, Features
from follower_ros.vision.runtimes import hardware, model_cache
from follower_ros.vision.runtimes.agreement import agrees, probe_images

# Merely importing OpenVINO reports to Intel, unless this package of its own cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino

_TYPES = {"fp32": "f32", "bf16": "bf16", "fp16": "f16"}
_GRAPH_SOURCES = ("network.py", "dinov2.py")


class OpenVinoRuntime:
    def __init__(self, backbone: Backbone, precision: str, threads: int) -> None:
        self._core = openvino.Core()
        self._backbone, self._wanted, self._threads = backbone, precision, threads
        self._precisions = self._precisions_to_try()
        self.precision = self._load() or self._compile()
        self.description = f"OpenVINO on the CPU, {self.precision}, threads: {threads}"

    def run(self, images: NDArray[np.uint8]) -> Features:
        # On a CPU a batch is no faster than its images one by one, so there is one fixed shape.
        results = [self._request.infer(image[None]).to_tuple() for image in images]
        return Features(*(np.concatenate(parts) for parts in zip(*results, strict=True)))

    def _precisions_to_try(self) -> list[str]:
        native = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        offered = [name for name in ("bf16", "fp16", "fp32") if name.upper() in native]
        if self._wanted == "auto":
            return offered
        if self._wanted not in offered:
            raise Unavailable(f"This processor has no {self._wanted}; set precision to auto.")
        return [self._wanted]

    def _load(self) -> str | None:
        for precision in self._precisions:
            if blob := model_cache.read(self._cache_name(precision)):
                model = self._core.import_model(io.BytesIO(blob), "CPU", self._config(precision))
                self._request = model.create_infer_request()
                return precision
        return None

    def _compile(self) -> str:
        """Take the fastest precision that agrees with eager fp32, or else the last."""
        import torch

        from follower_ros.vision.runtimes.network import load_network

        network = load_network(self._backbone)
        probes = probe_images(self._backbone.size)
        reference = network.features(probes)
        example = torch.from_numpy(probes[:1])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The converter's use of PyTorch is not the user's.
            graph = openvino.convert_model(network, example_input=example, input=[*example.shape])
        for precision in self._precisions:
            model = self._core.compile_model(graph, "CPU", self._config(precision))
            self._request = model.create_infer_request()
            if agrees(self.run(probes), reference):
                break
        blob = io.BytesIO()
        model.export_model(blob)
        model_cache.write(self._cache_name(precision), blob.getvalue())
        return precision

    def _config(self, precision: str) -> dict[str, Any]:
        return {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": _TYPES[precision],
            "INFERENCE_NUM_THREADS": self._threads,
            "ENABLE_CPU_PINNING": False,  # The robot's other programs need the cores too.
        }

    def _cache_name(self, precision: str) -> str:
        """A compiled model fits one graph, one OpenVINO and one kind of processor."""
        sources = [Path(__file__).with_name(name).read_text() for name in _GRAPH_SOURCES]
        parts = [*sources, openvino.__version__, *hardware.processor_flags(), self._wanted]
        key = hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]
        return f"{self._backbone.weights.digest}-{self._backbone.size}-{precision}-{key}.blob"
