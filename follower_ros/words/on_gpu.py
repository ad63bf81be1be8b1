"""SigLIP's operations in PyTorch, in half precision."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from follower_ros.words.siglip import NORM_EPSILON


class OnGpu:
    def __init__(self, device: str = "cuda") -> None:
        self._device = device

    def array(self, values: NDArray[np.float32]) -> Tensor:
        return torch.tensor(values).to(self._device, torch.float16)

    def matrix(self, weight: NDArray[np.float32]) -> Tensor:
        return self.array(weight)

    def linear(self, tokens: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
        return functional.linear(tokens, matrix, bias)

    def norm(self, tokens: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(tokens, gain.shape, gain, bias, NORM_EPSILON)

    def gelu(self, tokens: Tensor) -> Tensor:
        return functional.gelu(tokens, approximate="tanh")

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        query = query.expand(len(key), -1, -1, -1)
        return functional.scaled_dot_product_attention(query, key, value)

    def result(self, tokens: Tensor) -> NDArray[np.float32]:
        return np.asarray(tokens.float().cpu().numpy())
