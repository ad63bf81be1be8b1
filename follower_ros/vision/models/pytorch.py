"""The backbone in PyTorch: replayed as CUDA graphs on a GPU, eager on a CPU."""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from follower_ros.errors import Unavailable
from follower_ros.vision.models import hardware
from follower_ros.vision.models.agreement import agrees, probe_images
from follower_ros.vision.models.backbones import Backbone, Features
from follower_ros.vision.models.network import load_network

Step = Callable[[], tuple[Tensor, ...]]

_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_WARM_UP_STEPS = 3


class TorchRuntime:
    def __init__(self, backbone: Backbone, device: str, precision: str, threads: int) -> None:
        self._device, self._threads = torch.device(device), threads
        self._on_gpu = device == "cuda"
        self._slots: dict[int, _Slot] = {}
        self._name = torch.cuda.get_device_name() if self._on_gpu else "the CPU"
        weakref.finalize(self, _release, vars(self)).atexit = False
        self.precision = self._load(backbone, precision)
        how = "CUDA graphs" if self._on_gpu else f"threads: {threads}"
        self.description = f"PyTorch on {self._name}, {self.precision}, {how}"

    def run(self, images: NDArray[np.uint8]) -> Features:
        torch.set_num_threads(self._threads)  # It is kept per thread, and any thread may call.
        # A graph has one shape. Rounding up to a power of two keeps their number small.
        rows = 1 << (len(images) - 1).bit_length() if self._on_gpu else len(images)
        with self._surviving_out_of_memory(f"a batch of {len(images)}"), torch.no_grad():
            if rows not in self._slots:
                self._slots[rows] = _Slot(self._network, (rows, *images.shape[1:]), self._device)
            return self._slots[rows].run(images)

    def _load(self, backbone: Backbone, precision: str) -> str:
        """With `auto`, take half precision if it agrees with eager fp32, and otherwise fp32."""
        self._network = load_network(backbone)
        if precision != "auto":
            return self._move(precision)
        if not (self._on_gpu or hardware.has_bf16()):
            return self._move("fp32")
        probes = probe_images(backbone.size)
        reference = self._network.features(probes)
        half = self._move("fp16" if self._on_gpu else "bf16")
        if agrees(self.run(probes), reference):
            return half
        return self._load(backbone, "fp32")

    def _move(self, precision: str) -> str:
        self._slots.clear()
        with self._surviving_out_of_memory("the backbone"):
            self._network.to(self._device, _TYPES[precision], memory_format=torch.channels_last)
        return precision

    @contextlib.contextmanager
    def _surviving_out_of_memory(self, what: str) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if not hardware.is_out_of_memory(error):
                raise
            self._slots.clear()
            torch.cuda.empty_cache()
            raise Unavailable(f"There is no memory left on {self._name} for {what}.") from None


def _release(attributes: dict[str, Any]) -> None:
    """PyTorch keeps freed GPU memory from other programs until it is told not to."""
    attributes.clear()
    torch.cuda.empty_cache()


class _Slot:
    """The fixed buffers of one batch size: a graph always reads and writes the same addresses."""

    def __init__(self, network: torch.nn.Module, shape: tuple[int, ...], on: torch.device) -> None:
        self._on_gpu = on.type == "cuda"
        self._staged = torch.zeros(shape, dtype=torch.uint8, pin_memory=self._on_gpu)
        inputs = self._inputs = torch.zeros_like(self._staged, device=on)
        self._step: Step = lambda: network(inputs)
        if self._on_gpu:
            self._step = _recorded(self._step)

    def run(self, images: NDArray[np.uint8]) -> Features:
        self._staged.numpy()[: len(images)] = images
        self._inputs.copy_(self._staged, non_blocking=True)
        # A copy to the host that does not block lands in pinned memory, ready after one wait.
        outputs = [part[: len(images)].to("cpu", non_blocking=True) for part in self._step()]
        if self._on_gpu:
            torch.cuda.current_stream().synchronize()
        return Features(*(part.numpy().copy() for part in outputs))


def _recorded(step: Step) -> Step:
    """`step` as a CUDA graph: one launch, where eager PyTorch makes hundreds."""
    # The libraries choose kernels and allocate on first use, which a recording does not allow.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UP_STEPS):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        outputs = step()

    def replay() -> tuple[Tensor, ...]:
        graph.replay()
        return outputs

    return replay
