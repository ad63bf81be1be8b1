"""A network in PyTorch: replayed as CUDA graphs on a GPU, eager on a CPU."""

import contextlib
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from follower_ros.core.recent import Recent
from follower_ros.errors import Unavailable
from follower_ros.models import hardware
from follower_ros.models.agreement import agrees
from follower_ros.models.network import Floats, Forward, Layer, Network

Step = Callable[[], tuple[Tensor, ...]]

_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_WARM_UP_STEPS = 3
_MOST_SLOTS = 8


class TorchOps:
    def __init__(self, device: str = "cpu", precision: str = "fp32") -> None:
        self._device, self._type = device, _TYPES[precision]

    def constant(self, values: Floats) -> Tensor:
        return torch.tensor(values).to(self._device, self._type)

    def linear(self, weight: Floats, bias: Floats, quantize: bool = False) -> Layer:
        held = self.constant(weight), self.constant(bias)
        return lambda values: functional.linear(values, *held)

    def conv(self, weight: Floats, bias: Floats, stride: int) -> Layer:
        kernel = self.constant(weight).contiguous(memory_format=torch.channels_last)
        held = kernel, self.constant(bias), stride, weight.shape[2] // 2
        return lambda maps: functional.conv2d(maps, *held)

    def layer_norm(self, weight: Floats, bias: Floats, epsilon: float) -> Layer:
        held = weight.shape, self.constant(weight), self.constant(bias), epsilon
        return lambda tokens: functional.layer_norm(tokens, *held)

    def embedding(self, table: Floats) -> Layer:
        held = self.constant(table)
        return lambda indices: functional.embedding(indices, held)

    def floats(self, values: Tensor) -> Tensor:
        return values.to(self._type)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return torch.cat(list(parts), axis)

    def attention(self, query: Tensor, key: Tensor, value: Tensor, causal: bool = False) -> Tensor:
        return functional.scaled_dot_product_attention(query, key, value, is_causal=causal)

    def gelu(self, values: Tensor, tanh: bool = False) -> Tensor:
        return functional.gelu(values, approximate="tanh" if tanh else "none")

    def elu(self, values: Tensor) -> Tensor:
        return functional.elu(values)

    def normalize(self, vectors: Tensor) -> Tensor:
        return functional.normalize(vectors, dim=-1)

    def max_pool(self, maps: Tensor) -> Tensor:
        return functional.max_pool2d(maps, 3, 2, 1)

    def average_pool(self, maps: Tensor) -> Tensor:
        return functional.avg_pool2d(maps, 2, ceil_mode=True)


class TorchModel:
    """It keeps buffers for each shape of input that it has lately had."""

    runtime = "torch"

    def __init__(self, network: Network, device: str, precision: str, threads: int) -> None:
        self._network, self.device, self._threads = network, torch.device(device), threads
        self._reference: list[Floats] = []
        self._verdict: bool | None = None
        self.on_cuda = device == "cuda"
        self._slots: Recent[tuple[int, ...], _Slot] = Recent(_MOST_SLOTS)
        self._name = torch.cuda.get_device_name() if self.on_cuda else "the CPU"
        weakref.finalize(self, _release, vars(self)).atexit = False
        if precision == "auto":
            self._load_best()
        else:
            self._load(precision)
        how = "CUDA graphs" if self.on_cuda else f"threads: {threads}"
        self.description = f"PyTorch on {self._name}, {self.precision}, {how}"

    def run(self, *inputs: NDArray[Any]) -> list[Floats]:
        with self.working(f"a batch of {len(inputs[0])}"):
            outputs = self.run_on_device(*(torch.from_numpy(np.array(one)) for one in inputs))
            return [part.cpu().numpy() for part in outputs]

    def run_on_device(self, *inputs: Tensor) -> list[Tensor]:
        """Inside `working`. On a GPU the outputs hold only until the next batch."""
        count, *shape = inputs[0].shape
        # A graph has one shape. Rounding up to a power of two keeps their number small.
        rows = 1 << (count - 1).bit_length() if self.on_cuda else count
        slot = self._slots.recall(
            (rows, *shape), lambda _: _Slot(self._forward, rows, inputs, self.device)
        )
        return slot.run(inputs)

    @contextlib.contextmanager
    def working(self, what: str) -> Iterator[None]:
        torch.set_num_threads(self._threads)  # It is kept per thread, and any thread may call.
        with self._surviving_out_of_memory(what), torch.no_grad():
            yield

    def agrees_with_the_cpu(self) -> bool:
        if self._verdict is None:
            probes = self._network.probes()
            self._reference = self._reference or eager(self._network)(*probes)
            self._verdict = agrees(self.run(*probes), self._reference)
        return self._verdict

    def _load_best(self) -> None:
        """Half precision if it agrees with fp32, and otherwise fp32."""
        half = "fp16" if self.on_cuda else "bf16"
        if half in self._network.precisions and (self.on_cuda or hardware.has_bf16()):
            self._load(half)
            if self.agrees_with_the_cpu():
                return
        self._load("fp32")

    def _load(self, precision: str) -> None:
        self._slots.clear()
        self.precision, self._verdict = precision, None
        with self._surviving_out_of_memory(self._network.name):
            self._forward = self._network.build(TorchOps(self.device.type, precision))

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


def eager(network: Network, device: str = "cpu") -> Callable[..., list[Floats]]:
    """Plain PyTorch in fp32: what the faster ways are checked and timed against."""
    forward = network.build(TorchOps(device))

    @torch.inference_mode()
    def run(*inputs: NDArray[Any]) -> list[Floats]:
        outputs = forward(*(torch.from_numpy(one).to(device) for one in inputs))
        return [part.cpu().numpy() for part in outputs]

    return run


def _release(attributes: dict[str, Any]) -> None:
    """PyTorch keeps freed GPU memory from other programs until it is told not to."""
    attributes.clear()
    torch.cuda.empty_cache()


class _Slot:
    """The fixed buffers of one shape: a graph always reads and writes the same addresses."""

    def __init__(
        self, forward: Forward, rows: int, like: Sequence[Tensor], on: torch.device
    ) -> None:
        inputs = self._inputs = [one.new_zeros((rows, *one.shape[1:]), device=on) for one in like]
        self._step: Step = lambda: tuple(part.float() for part in forward(*inputs))
        if on.type == "cuda":
            self._step = _recorded(self._step)

    def run(self, batch: Sequence[Tensor]) -> list[Tensor]:
        rows = len(batch[0])
        for given, held in zip(batch, self._inputs, strict=True):
            held[:rows] = given
        return [part[:rows] for part in self._step()]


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
