"""PyTorch layers around a checkpoint's own tensors, with nothing initialised or copied."""

from collections.abc import Mapping

from torch import Tensor, nn

State = Mapping[str, Tensor]


def pair(state: State, name: str) -> tuple[Tensor, Tensor]:
    return state[f"{name}.weight"], state[f"{name}.bias"]


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(bias)
    return layer


def layer_norm(state: State, name: str, epsilon: float) -> nn.LayerNorm:
    weight, bias = pair(state, name)
    layer = nn.LayerNorm(len(weight), epsilon)
    layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(bias)
    return layer
