"""Fitting a linear layer to 8-bit integers.

Rounding everything to fixed ranges gives a cosine of only 0.98 to fp32. Three things mend that:
each token is scaled by its own range as it passes, each channel's size is shared out between
input and weights (SmoothQuant, Xiao et al. 2023), and each weight's rounding error is made up for
by the weights not yet rounded (GPTQ, Frantar et al. 2023).

NNCF 3.4's quantisation for transformers is no substitute. On AVX2 its OWL-ViT is slower than fp32,
and keeps 15% of the things that fp32 proposes, where this keeps 94%.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky

from follower_ros.models.network import Floats

# AVX2 adds two neighbouring products in 16 bits, which overflow past 255 x 128. With neighbouring
# weights held to this sum, every x86 processor computes the same numbers.
_PAIR_LIMIT = 127
_DAMPING = 0.1  # Ten times the usual, since drawings only resemble what a camera sees.
_BLOCK = 64


class Int8Linear(NamedTuple):
    """The layer is `(x * gain + offset) @ (integers * scale[:, None]).T + bias`."""

    gain: Floats
    offset: Floats
    integers: NDArray[np.int8]
    scale: Floats
    bias: Floats


def fit(weight: Floats, bias: Floats, samples: Floats) -> Int8Linear:
    """A layer with weight [out, in], for inputs like the samples [tokens, in]."""
    centre = samples.mean(axis=0)
    samples = samples - centre
    spread = np.sqrt(np.square(samples).mean(axis=0))
    spread += np.median(spread)  # A channel that no drawing excites may still be used.
    gain = np.sqrt(np.linalg.norm(weight, axis=0).clip(1e-6) / spread)
    integers, scale = rounded(weight / gain, samples * gain)
    return Int8Linear(gain, -centre * gain, integers, scale, weight @ centre + bias)


def rounded(weight: Floats, samples: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Integers, and a scale for each row, whose product with the samples is close to `weight`'s."""
    pairs = weight[:, 0::2] + weight[:, 1::2]
    scale = np.maximum(abs(weight).max(axis=1), abs(pairs).max(axis=1)).clip(1e-12) / _PAIR_LIMIT
    moments = samples.T @ samples
    moments[np.diag_indices_from(moments)] += _DAMPING * moments.diagonal().mean()
    # GPTQ in the form that needs no inverse (Chee et al. 2023): the moments as U D U'.
    factor = cholesky(moments[::-1, ::-1], check_finite=False)[::-1, ::-1]
    shares = np.ascontiguousarray(factor / factor.diagonal()[:, None])
    exact = np.ascontiguousarray(weight.T / scale)
    integers, errors = np.zeros_like(exact), np.zeros_like(exact)
    for start in range(0, len(exact), _BLOCK):
        block = slice(start, start + _BLOCK)
        for i, wanted in enumerate(exact[block] + shares[block, :start] @ errors[:start], start):
            wanted = (wanted + shares[i, start:i] @ errors[start:i]).round()
            neighbour = integers[i - 1] if i % 2 else 0
            low, high = -np.minimum(neighbour, 0), -np.maximum(neighbour, 0)
            integers[i] = np.minimum(np.maximum(wanted, low - _PAIR_LIMIT), high + _PAIR_LIMIT)
            errors[i] = exact[i] - integers[i]
    return integers.T.astype(np.int8, order="C"), scale
