"""A network in OpenVINO, on the CPU or an Intel GPU. It is compiled once for a machine."""

import hashlib
import io
import logging
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from follower_ros.core.allocator import return_freed_memory
from follower_ros.errors import Unavailable
from follower_ros.models import hardware, model_cache
from follower_ros.models.agreement import agrees
from follower_ros.models.intel import openvino
from follower_ros.models.network import Arrays, Floats, Forward, Network, Ops

# What int8 leaves in floating point stays fp32, and so is the same on every processor.
_TYPES = {"int8": "f32", "bf16": "bf16", "fp16": "f16", "fp32": "f32"}
_PLUGINS = {"cpu": "CPU", "intel_gpu": "GPU"}
_TIMINGS = 3


class OpenVinoModel:
    runtime, on_cuda = "openvino", False

    def __init__(self, network: Network, device: str, precision: str, threads: int) -> None:
        self._name, compiler = network.name, _Compiler(device, threads)
        candidates = compiler.candidates(network, precision)
        name = f"{compiler.key(network.name, network.identity, *candidates)}.blob"
        entry = io.BytesIO(model_cache.cached(name, lambda: compiler.best(network, candidates)))
        self.precision = entry.readline().decode().strip()
        self._request = compiler.load(entry.read(), self.precision).create_infer_request()
        where = f"the CPU, {self.precision}, threads: {threads}"
        if device != "cpu":
            where = f"{compiler.device_name}, {self.precision}"
        self.description = f"OpenVINO on {where}"
        del entry
        return_freed_memory()

    def run(self, *inputs: NDArray[Any]) -> list[Floats]:
        try:
            return _infer(self._request, inputs)
        except RuntimeError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise Unavailable(f"{self._name} failed: {cause}") from error


def precisions(network: Network, device: str = "cpu") -> list[str]:
    """Those that this machine can run it in."""
    return _Compiler(device, 1).offered(network)


def run_once(build: Callable[[Ops], Forward], *inputs: NDArray[Any]) -> list[Floats]:
    """A whole batch in fp32 on the CPU, keeping nothing."""
    from follower_ros.models.open_vino_graph import GraphOps, graph_of

    graph = graph_of(build, GraphOps(), [(one.dtype, one.shape) for one in inputs])
    return list(_Compiler("cpu", 1).request(graph, "fp32").infer(list(inputs)).to_tuple())


def _infer(request: Any, inputs: Arrays) -> list[Floats]:
    # On a CPU a batch is no faster than its members one by one, and a fixed shape is faster.
    members = zip(*inputs, strict=True)
    results = [request.infer([part[None] for part in one]).to_tuple() for one in members]
    return [np.concatenate(parts) for parts in zip(*results, strict=True)]


class _Compiler:
    def __init__(self, device: str, threads: int) -> None:
        self._core, self._plugin, self._threads = openvino.Core(), _PLUGINS[device], threads
        try:
            self.device_name = self._core.get_property(self._plugin, "FULL_DEVICE_NAME")
        except RuntimeError as error:
            raise Unavailable(
                f"Parameter device is {device}, but OpenVINO finds none. Install intel-opencl-icd"
                " and join the group render, or set device to auto."
            ) from error

    def offered(self, network: Network) -> list[str]:
        native = self._core.get_property(self._plugin, "OPTIMIZATION_CAPABILITIES")
        on_avx2 = self._plugin == "CPU" and "avx2" in hardware.processor_flags()
        has_int8 = on_avx2 and "int8" in network.precisions
        return ["int8"] * has_int8 + [p for p in ("bf16", "fp16") if p.upper() in native] + ["fp32"]

    def candidates(self, network: Network, precision: str) -> list[str]:
        offered = self.offered(network)
        if precision not in ("auto", *offered):
            raise Unavailable(
                f"OpenVINO runs {network.name} in {' or '.join(offered)} on this processor,"
                f" not in {precision}; set precision to auto."
            )
        if precision == "auto":
            return [p for p in offered if p in (*network.precisions, "fp32")]
        return [precision]

    def key(self, *choices: str) -> str:
        """A compiled model fits one graph, one OpenVINO and one kind of processor."""
        code = [path.read_text() for path in sorted(Path(__file__).parent.glob("*.py"))]
        machine = [openvino.__version__, self.device_name, *hardware.processor_flags()]
        return hashlib.sha256("\n".join([*code, *machine, *choices]).encode()).hexdigest()[:16]

    def load(self, blob: bytes, precision: str) -> Any:
        return self._core.import_model(io.BytesIO(blob), self._plugin, self._config(precision))

    def request(self, graph: Any, precision: str) -> Any:
        model = self._core.compile_model(graph, self._plugin, self._config(precision))
        return model.create_infer_request()

    def best(self, network: Network, candidates: list[str]) -> bytes:
        """A line with the fastest precision that agrees with fp32, or the last; and its model."""
        from follower_ros.models.open_vino_graph import GraphOps, graph_of

        logging.getLogger(__name__).warning(
            "Compiling %s for this machine, this once. It takes up to a minute.", network.name
        )
        *reduced, precision = candidates
        probes, request, fastest = network.probes(), None, np.inf
        if reduced:
            graph = graph_of(network.build, GraphOps(), _one_at_a_time(network))
            reference = _infer(self.request(graph, "fp32"), probes)
            del graph
        for tried in reduced:
            try:
                trial = self._compiled(network, tried)
                outputs = _infer(trial, probes)
            except RuntimeError:  # Each kind of processor has its own kernels, and may lack one.
                continue
            if agrees(outputs, reference) and (seconds := _seconds(trial, probes)) < fastest:
                precision, request, fastest = tried, trial, seconds
        blob = io.BytesIO()
        (request or self._compiled(network, precision)).get_compiled_model().export_model(blob)
        return f"{precision}\n".encode() + blob.getvalue()

    def _compiled(self, network: Network, precision: str) -> Any:
        from follower_ros.models import int8
        from follower_ros.models.open_vino_graph import GraphOps, Int8Ops, Int8WeightOps, graph_of

        ops, inputs = GraphOps(), _one_at_a_time(network)
        if precision == "int8" and network.calibration:
            parameters = graph_of(network.build, ops, inputs).get_parameters()
            taps = [ops.their_inputs[i].output for i in range(len(ops.quantizable))]
            tapped = openvino.Model(taps, parameters)
            samples = _infer(self.request(tapped, "fp32"), network.calibration())
            tokens = (one.reshape(-1, one.shape[-1]) for one in samples)
            # For products this small, more threads of BLAS's only wait.
            with threadpool_limits(1, "blas"), ThreadPoolExecutor(self._threads) as pool:
                ops = Int8Ops(pool.map(int8.fit, *zip(*ops.quantizable, strict=True), tokens))
            del tapped, taps, parameters, samples
        elif precision == "int8":
            ops = Int8WeightOps()
        return self.request(graph_of(network.build, ops, inputs), precision)

    def _config(self, precision: str) -> dict[str, Any]:
        config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": _TYPES[precision]}
        on_cpu = {
            "INFERENCE_NUM_THREADS": self._threads,
            "ENABLE_CPU_PINNING": False,  # The robot's other programs need the cores too.
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
        }
        return config | on_cpu if self._plugin == "CPU" else config


def _one_at_a_time(network: Network) -> list[tuple[Any, tuple[int, ...]]]:
    return [(kind, (1, *shape)) for kind, shape in network.inputs]


def _seconds(request: Any, probes: Arrays) -> float:
    first = [part[:1] for part in probes]
    return min(timeit.repeat(lambda: _infer(request, first), repeat=_TIMINGS, number=1))
