"""What a network is to a runtime: a forward pass written once, over operations that both have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Arrays = Sequence[NDArray[Any]]

Tensor = Any
"""A torch.Tensor, or a node of an OpenVINO graph with the same operators and a few of its methods:
slices, flatten, unflatten, transpose, permute, mean, amax, softmax, sigmoid and relu."""

Layer = Callable[[Tensor], Tensor]
Forward = Callable[..., tuple[Tensor, ...]]


class Ops(Protocol):
    """Those that take weights put them on the device, and return the layer."""

    def constant(self, values: Floats) -> Tensor: ...

    def linear(self, weight: Floats, bias: Floats, quantize: bool = False) -> Layer:
        """Weight [out, in]. With `quantize` it takes [batch, tokens, in], and may run in int8."""

    def conv(self, weight: Floats, bias: Floats, stride: int) -> Layer:
        """Weight [out, in, k, k], on [batch, in, height, width] padded by k // 2."""

    def layer_norm(self, weight: Floats, bias: Floats, epsilon: float) -> Layer: ...

    def embedding(self, table: Floats) -> Layer:
        """From integer indices to the table's rows."""

    def floats(self, values: Tensor) -> Tensor:
        """An input, in the type that the network computes in."""

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor: ...

    def attention(self, query: Tensor, key: Tensor, value: Tensor, causal: bool = False) -> Tensor:
        """Scaled dot-product attention. Each is [batch, heads, tokens, width]."""

    def gelu(self, values: Tensor, tanh: bool = False) -> Tensor: ...

    def elu(self, values: Tensor) -> Tensor: ...

    def normalize(self, vectors: Tensor) -> Tensor:
        """To unit length along the last axis."""

    def max_pool(self, maps: Tensor) -> Tensor:
        """3 x 3 with a stride of 2, padded by 1."""

    def average_pool(self, maps: Tensor) -> Tensor:
        """2 x 2 with a stride of 2. An odd edge is averaged by itself."""


@dataclass(frozen=True)
class Network:
    """Every input and output has a leading batch axis."""

    name: str
    identity: str
    """All that the outputs depend on, apart from this package's code."""
    build: Callable[[Ops], Forward]
    """Reads the weights."""
    inputs: tuple[tuple[type[np.generic], tuple[int, ...]], ...]
    """The type and the shape of each, less the batch axis. -1 is any length."""
    probes: Callable[[], Arrays]
    """A small batch on which a reduced precision must agree with fp32."""
    calibration: Callable[[], Arrays] | None = None
    """A batch that int8 is fitted to. Without one, int8 rounds the weights alone."""
    precisions: tuple[str, ...] = ("int8", "bf16", "fp16")
    """The reduced precisions that `auto` may take."""


class Model(Protocol):
    """A network that is ready to run. Use it from one thread at a time."""

    description: str
    precision: str
    runtime: str
    on_cuda: bool

    def run(self, *inputs: NDArray[Any]) -> list[Floats]:
        """The outputs of a batch, in arrays that the caller may keep."""
