"""SigLIP's operations in NumPy. Weights are kept in 8 bits, and sums are made in fp32."""

import math

import numpy as np
from numpy.typing import NDArray

from follower_ros.words.siglip import NORM_EPSILON

Floats = NDArray[np.float32]
Matrix = tuple[NDArray[np.int8], Floats]


class OnCpu:
    def array(self, values: Floats) -> Floats:
        return values

    def matrix(self, weight: Floats) -> Matrix:
        scale = np.abs(weight).max(axis=1).clip(1e-12) / 127
        return np.rint(weight / scale[:, None]).astype(np.int8), scale

    def linear(self, tokens: Floats, matrix: Matrix, bias: Floats) -> Floats:
        integers, scale = matrix
        products = tokens.reshape(-1, tokens.shape[-1]) @ integers.astype(np.float32).T
        products *= scale
        products += bias
        return products.reshape(*tokens.shape[:-1], -1)

    def norm(self, tokens: Floats, gain: Floats, bias: Floats) -> Floats:
        centred = tokens - tokens.mean(axis=-1, keepdims=True)
        deviation = np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + NORM_EPSILON)
        return np.asarray(centred / deviation * gain + bias)

    def gelu(self, tokens: Floats) -> Floats:
        """The approximation by tanh, with which the model was trained."""
        gate = np.tanh(math.sqrt(2 / math.pi) * tokens * (1 + 0.044715 * np.square(tokens)))
        return np.asarray(0.5 * tokens * (1 + gate))

    def attend(self, query: Floats, key: Floats, value: Floats) -> Floats:
        scores = (query / math.sqrt(query.shape[-1])) @ key.swapaxes(2, 3)
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return np.asarray(weights @ value / weights.sum(axis=-1, keepdims=True))

    def result(self, tokens: Floats) -> Floats:
        return tokens
