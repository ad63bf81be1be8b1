"""The models in PyTorch: replayed as CUDA graphs on a GPU, eager on a CPU."""

import contextlib
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from follower_ros.core.recent import Recent
from follower_ros.errors import Unavailable
from follower_ros.vision.models import hardware, hub
from follower_ros.vision.models.agreement import agrees, probe_images
from follower_ros.vision.models.backbones import Backbone, Features
from follower_ros.vision.models.network import load_network
from follower_ros.vision.models.owl_vit import OwlVit
from follower_ros.vision.models.tiles import Predictions, Tiles

Step = Callable[[], tuple[Tensor, ...]]

_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_WARM_UP_STEPS = 3
_MOST_SLOTS = 8


class _OnDevice:
    """A network, with buffers for each shape of input that it has lately had."""

    _network: torch.nn.Module

    def __init__(self, device: str, threads: int) -> None:
        self._device, self._threads = torch.device(device), threads
        self.on_gpu = device == "cuda"
        self._slots: Recent[int, _Slot] = Recent(_MOST_SLOTS)
        self._name = torch.cuda.get_device_name() if self.on_gpu else "the CPU"
        weakref.finalize(self, _release, vars(self)).atexit = False

    def _described(self, precision: str) -> str:
        how = "CUDA graphs" if self.on_gpu else f"threads: {self._threads}"
        return f"PyTorch on {self._name}, {precision}, {how}"

    def _run(self, what: str, rows: int, *inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        """The inputs are padded to that many rows, and the outputs cut back."""
        torch.set_num_threads(self._threads)  # It is kept per thread, and any thread may call.
        with self._surviving_out_of_memory(what), torch.no_grad():
            slot = self._slots.recall(rows, lambda n: _Slot(self._network, n, inputs, self._device))
            return slot.run(inputs)

    def _move(self, what: str, precision: str) -> str:
        self._slots.clear()
        with self._surviving_out_of_memory(what):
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


class TorchRuntime(_OnDevice):
    def __init__(self, backbone: Backbone, device: str, precision: str, threads: int) -> None:
        super().__init__(device, threads)
        self.precision = self._load(backbone, precision)
        self.description = self._described(self.precision)

    def run(self, images: NDArray[np.uint8]) -> Features:
        # A graph has one shape. Rounding up to a power of two keeps their number small.
        rows = 1 << (len(images) - 1).bit_length() if self.on_gpu else len(images)
        return Features(*self._run(f"a batch of {len(images)}", rows, images))

    def _load(self, backbone: Backbone, precision: str) -> str:
        """With `auto`, take half precision if it agrees with eager fp32, and otherwise fp32."""
        self._network = network = load_network(backbone)
        if precision != "auto":
            return self._move("the backbone", precision)
        if not (self.on_gpu or hardware.has_bf16()):
            return self._move("the backbone", "fp32")
        probes = probe_images(backbone.size)
        reference = network.features(probes)
        half = self._move("the backbone", "fp16" if self.on_gpu else "bf16")
        if agrees(self.run(probes), reference):
            return half
        return self._load(backbone, "fp32")


class TorchBoxModel(_OnDevice):
    def __init__(self, phrases: Sequence[str], device: str, precision: str, threads: int) -> None:
        super().__init__(device, threads)
        self._network = OwlVit(hub.find_model(hub.OWL_VIT), phrases)
        if precision == "auto":
            precision = "fp16" if self.on_gpu else "fp32"
        self._move(hub.OWL_VIT.name, precision)
        self.description = f"{hub.OWL_VIT.name}, {self._described(precision)}"

    def run(self, tiles: Tiles) -> Predictions:
        return Predictions(*self._run("a keyframe", len(tiles.places), tiles.pixels, tiles.places))


def _release(attributes: dict[str, Any]) -> None:
    """PyTorch keeps freed GPU memory from other programs until it is told not to."""
    attributes.clear()
    torch.cuda.empty_cache()


class _Slot:
    """The fixed buffers of one shape: a graph always reads and writes the same addresses."""

    def __init__(
        self, network: torch.nn.Module, rows: int, like: Sequence[NDArray[Any]], on: torch.device
    ) -> None:
        self._on_gpu = on.type == "cuda"
        blanks = [torch.from_numpy(np.zeros((rows, *one.shape[1:]), one.dtype)) for one in like]
        self._staged = [blank.pin_memory() if self._on_gpu else blank for blank in blanks]
        inputs = self._inputs = [torch.zeros_like(blank, device=on) for blank in blanks]
        self._step: Step = lambda: network(*inputs)
        if self._on_gpu:
            self._step = _recorded(self._step)

    def run(self, arrays: Sequence[NDArray[Any]]) -> list[NDArray[np.float32]]:
        rows = len(arrays[0])
        for array, staged, on_device in zip(arrays, self._staged, self._inputs, strict=True):
            staged.numpy()[:rows] = array
            on_device.copy_(staged, non_blocking=True)
        # A copy to the host that does not block lands in pinned memory, ready after one wait.
        outputs = [part[:rows].to("cpu", non_blocking=True) for part in self._step()]
        if self._on_gpu:
            torch.cuda.current_stream().synchronize()
        return [part.numpy().copy() for part in outputs]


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
