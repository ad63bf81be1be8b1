"""A network's operations as nodes of an OpenVINO graph."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from follower_ros.models.hardware import has_vnni
from follower_ros.models.int8 import Int8Linear
from follower_ros.models.intel import openvino, opset
from follower_ros.models.network import Floats, Forward, Layer, Ops

_LEVELS = 255
_TO_THE_END = np.iinfo(np.int64).max

Inputs = Sequence[tuple[Any, Sequence[int]]]
"""The type and the whole shape of each."""


class Symbol:
    """A node's output, with those of torch.Tensor's methods that the networks use."""

    def __init__(self, node: Any) -> None:
        self.output = node.output(0)

    @property
    def shape(self) -> list[int]:
        """-1 for a length that varies."""
        return [d.get_length() if d.is_static else -1 for d in self.output.get_partial_shape()]

    def __add__(self, other: Any) -> "Symbol":
        return _node(opset.add, self, _symbol(other))

    def __sub__(self, other: Any) -> "Symbol":
        return _node(opset.subtract, self, _symbol(other))

    def __mul__(self, other: Any) -> "Symbol":
        return _node(opset.multiply, self, _symbol(other))

    def __matmul__(self, other: "Symbol") -> "Symbol":
        return _node(opset.matmul, self, other, False, False)

    def __getitem__(self, index: tuple[int | slice, ...]) -> "Symbol":
        part = self
        for axis, item in reversed(list(enumerate(index))):
            if isinstance(item, int):
                part = _node(opset.gather, part, item, axis)
            elif item != slice(None):
                start, stop = item.start or 0, item.stop or _TO_THE_END
                part = _node(opset.slice, part, *(_integers(n) for n in (start, stop, 1, axis)))
        return part

    def flatten(self, first: int, last: int = -1) -> "Symbol":
        end = last % len(self.shape) + 1
        return self._reshaped(first, [math.prod(self.shape[first:end])], end)

    def unflatten(self, axis: int, sizes: tuple[int, int]) -> "Symbol":
        whole = self.shape[axis]
        return self._reshaped(axis, [n if n > 0 else whole // max(sizes) for n in sizes], axis + 1)

    def permute(self, *order: int) -> "Symbol":
        return _node(opset.transpose, self, _integers(*order))

    def transpose(self, first: int, second: int) -> "Symbol":
        swapped = {first: second, second: first}
        return self.permute(*(swapped.get(axis, axis) for axis in range(len(self.shape))))

    def mean(self, axes: int | tuple[int, ...]) -> "Symbol":
        return _node(opset.reduce_mean, self, np.array(axes, np.int64))

    def amax(self, axes: tuple[int, ...]) -> "Symbol":
        return _node(opset.reduce_max, self, _integers(*axes))

    def softmax(self, axis: int) -> "Symbol":
        return _node(opset.softmax, self, axis)

    def sigmoid(self) -> "Symbol":
        return _node(opset.sigmoid, self)

    def relu(self) -> "Symbol":
        return _node(opset.relu, self)

    def _reshaped(self, first: int, lengths: list[int], end: int) -> "Symbol":
        """The axes from `first` on must have fixed lengths. A 0 keeps an earlier one as it is."""
        shape = _integers(*[0] * first, *lengths, *self.shape[end:])
        return _node(opset.reshape, self, shape, True)


class GraphOps:
    """In floating point. It notes the layers that may be quantised, for their calibration."""

    def __init__(self) -> None:
        self.quantizable: list[tuple[Floats, Floats]] = []
        self.their_inputs: dict[int, Symbol] = {}

    def constant(self, values: Floats) -> Symbol:
        return _symbol(values)

    def linear(self, weight: Floats, bias: Floats, quantize: bool = False) -> Layer:
        if quantize:
            return self._quantizable(weight, bias)
        return _linear(_symbol(weight), bias)

    def conv(self, weight: Floats, bias: Floats, stride: int) -> Layer:
        return lambda maps: _conv(maps, _symbol(weight), stride) + bias[None, :, None, None]

    def layer_norm(self, weight: Floats, bias: Floats, epsilon: float) -> Layer:
        how = (_integers(-1), True, epsilon, "inside_sqrt")
        return lambda tokens: _node(opset.mvn, tokens, *how) * weight + bias

    def embedding(self, table: Floats) -> Layer:
        return lambda indices: _node(opset.gather, _symbol(table), indices, 0)

    def floats(self, values: Symbol) -> Symbol:
        return _node(opset.convert, values, np.float32)

    def concat(self, parts: Sequence[Symbol], axis: int) -> Symbol:
        return _node(opset.concat, [part.output for part in parts], axis)

    def attention(self, query: Symbol, key: Symbol, value: Symbol, causal: bool = False) -> Symbol:
        return _node(opset.scaled_dot_product_attention, query, key, value, causal=causal)

    def gelu(self, values: Symbol, tanh: bool = False) -> Symbol:
        return _node(opset.gelu, values, "tanh" if tanh else "erf")

    def elu(self, values: Symbol) -> Symbol:
        return _node(opset.elu, values, 1.0)

    def normalize(self, vectors: Symbol) -> Symbol:
        return _node(opset.normalize_l2, vectors, _integers(-1), 1e-12, "max")

    def max_pool(self, maps: Symbol) -> Symbol:
        return _node(opset.max_pool, maps, [2, 2], [1, 1], [1, 1], [1, 1], [3, 3])

    def average_pool(self, maps: Symbol) -> Symbol:
        return _node(opset.avg_pool, maps, [2, 2], [0, 0], [0, 0], [2, 2], True, "ceil")

    def _quantizable(self, weight: Floats, bias: Floats) -> Layer:
        number, layer = len(self.quantizable), _linear(_symbol(weight), bias)
        self.quantizable.append((weight, bias))
        return lambda tokens: layer(self.their_inputs.setdefault(number, tokens))


class Int8WeightOps(GraphOps):
    """Weights are kept in 8 bits, and products are made in floating point."""

    def _quantizable(self, weight: Floats, bias: Floats) -> Layer:
        scale = abs(weight).max(axis=1).clip(1e-12) / 127
        return _linear(_dequantized(np.rint(weight / scale[:, None]).astype(np.int8), scale), bias)


class Int8Ops(GraphOps):
    """With the fitted layers, in the pattern that OpenVINO turns into integer arithmetic."""

    def __init__(self, fitted: Iterator[Int8Linear]) -> None:
        super().__init__()
        self._fitted = fitted

    def _quantizable(self, weight: Floats, bias: Floats) -> Layer:
        fitted = next(self._fitted)
        row_sums = fitted.integers.sum(axis=1) * fitted.scale

        def layer(tokens: Symbol) -> Symbol:
            tokens = tokens * fitted.gain + fitted.offset
            low, high = (
                _node(reduce, tokens, _integers(-1), True)
                for reduce in (opset.reduce_min, opset.reduce_max)
            )
            step = (high - low) * (1 / _LEVELS) + 1e-12
            steps = (tokens - low) * _node(opset.power, step, _symbol(-1))
            limits = map(_symbol, (0, _LEVELS) * 2)
            levels = _node(opset.fake_quantize, steps, *limits, _LEVELS + 1)
            return _products(levels, fitted) * step + (low * row_sums + fitted.bias)

        return layer


def graph_of(build: Callable[[Ops], Forward], ops: GraphOps, inputs: Inputs) -> Any:
    parameters = [opset.parameter(list(shape), kind) for kind, shape in inputs]
    outputs = build(ops)(*map(Symbol, parameters))
    return openvino.Model([part.output for part in outputs], parameters)


def _products(levels: Symbol, fitted: Int8Linear) -> Symbol:
    """Without VNNI, OpenVINO's integer convolution is twice as fast as its matrix product.

    With it they are alike, but for the transposes, which a varying length does not optimise away.
    """
    if levels.shape[1] < 0 and has_vnni():
        return _node(opset.matmul, levels, _dequantized(fitted.integers, fitted.scale), False, True)
    kernel = _dequantized(fitted.integers[..., None, None], fitted.scale)
    maps = _node(opset.unsqueeze, levels, 1).permute(0, 3, 1, 2)
    return _node(opset.squeeze, _conv(maps, kernel, 1).permute(0, 2, 3, 1), 1)


def _linear(weight: Symbol, bias: Floats) -> Layer:
    return lambda values: _node(opset.matmul, values, weight, False, True) + bias


def _conv(maps: Symbol, kernel: Symbol, stride: int) -> Symbol:
    padding = [kernel.shape[2] // 2] * 2
    return _node(opset.convolution, maps, kernel, [stride] * 2, padding, padding, [1, 1])


def _dequantized(integers: Any, scale: Floats) -> Symbol:
    """With one scale for each row."""
    floats = _node(opset.convert, opset.constant(integers), np.float32)
    return floats * scale.reshape(-1, *[1] * (integers.ndim - 1))


def _node(operation: Callable[..., Any], *arguments: Any, **options: Any) -> Symbol:
    plain = (one.output if isinstance(one, Symbol) else one for one in arguments)
    return Symbol(operation(*plain, **options))


def _symbol(values: Any) -> Symbol:
    if isinstance(values, Symbol):
        return values
    return Symbol(opset.constant(np.asarray(values, np.float32, order="C")))


def _integers(*values: int) -> Any:
    return np.array(values, np.int64)
