"""A transformer with the matrix products of its layers in 8-bit integers, for OpenVINO on x86.

Rounding everything to fixed ranges gives a cosine of only 0.98 to fp32. Three things mend that:
each token is scaled by its own range as it passes, each channel's size is shared out between
input and weights (SmoothQuant, Xiao et al. 2023), and each weight's rounding error is made up for
by the weights not yet rounded (GPTQ, Frantar et al. 2023).

NNCF 3.4's quantisation for transformers is no substitute. On AVX2 its OWL-ViT is slower than fp32,
and keeps 15% of the things that fp32 proposes, where this keeps 94%.
"""

from collections.abc import Callable

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn import functional

_LEVELS = 255
# AVX2 adds two neighbouring products in 16 bits, which overflow past 255 x 128. With neighbouring
# weights held to this sum, every x86 processor computes the same numbers.
_PAIR_LIMIT = 127
_DAMPING = 0.1  # Ten times the usual, since drawings only resemble what a camera sees.
_BLOCK = 64
CALIBRATION_TOKENS = 2000


def quantize(layers: nn.ModuleList, calibrate: Callable[[], object]) -> None:
    """Change the layers in place. `calibrate` runs them once, on inputs like the usual ones."""
    replacements = []

    def fit(layer: nn.Module, name: str) -> None:
        def hook(linear: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
            replacements.append((layer, name, _Int8Linear(linear, inputs[0].flatten(0, 1))))

        getattr(layer, name).register_forward_pre_hook(hook)

    for layer in layers:
        for name, child in layer.named_children():
            if isinstance(child, nn.Linear):
                fit(layer, name)
    with threadpool_limits(1, "blas"):  # For products this small, more threads only wait.
        calibrate()
    for layer, name, replacement in replacements:
        setattr(layer, name, replacement)


class _Int8Linear(nn.Module):
    """Written in the pattern that OpenVINO turns into integer arithmetic."""

    def __init__(self, linear: nn.Linear, samples: Tensor) -> None:
        super().__init__()
        centre = samples.mean(dim=0)
        samples = samples - centre
        spread = samples.square().mean(dim=0).sqrt()
        spread = spread + spread.median()  # A channel that no drawing excites may still be used.
        gain = (linear.weight.norm(dim=0).clamp(min=1e-6) / spread).sqrt()
        integers, scale = _rounded(linear.weight / gain, samples * gain)
        self.register_buffer("gain", gain)
        self.register_buffer("offset", -centre * gain)
        self.register_buffer("integers", integers[..., None, None])
        self.register_buffer("scale", scale[:, None, None, None])
        self.register_buffer("row_sums", integers.sum(dim=1) * scale)
        self.register_buffer("bias", linear.weight @ centre + linear.bias)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens * self.gain + self.offset
        low = tokens.amin(dim=-1, keepdim=True)
        step = (tokens.amax(dim=-1, keepdim=True) - low) / _LEVELS + 1e-12
        steps = (tokens - low) * (1 / step)
        levels = torch.fake_quantize_per_tensor_affine(steps, 1.0, 0, 0, _LEVELS)
        # On AVX2, OpenVINO's integer convolution is twice as fast as its integer matrix product.
        picture = levels[:, None].permute(0, 3, 1, 2)
        products = functional.conv2d(picture, self.integers.float() * self.scale)
        return products.permute(0, 2, 3, 1)[:, 0] * step + (low * self.row_sums + self.bias)


def _rounded(weight: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
    """Integers, and a scale for each row, whose product with the samples is close to `weight`'s."""
    pairs = weight.unflatten(1, (-1, 2)).sum(dim=2)
    scale = torch.cat([weight, pairs], dim=1).abs().amax(dim=1).clamp(min=1e-12) / _PAIR_LIMIT
    moments = samples.T @ samples
    moments.diagonal().add_(_DAMPING * moments.diagonal().mean())
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(moments))
    factor = torch.linalg.cholesky(inverse, upper=True)
    shares = (factor / factor.diagonal()[:, None]).numpy()
    columns = (weight / scale[:, None]).T.contiguous().numpy()
    integers = np.zeros_like(columns)
    for start in range(0, len(columns), _BLOCK):
        end = start + _BLOCK
        for i in range(start, end):
            columns[i] -= shares[start:i, i] @ (columns[start:i] - integers[start:i])
            neighbour = integers[i - 1] if i % 2 else 0
            low = -_PAIR_LIMIT - np.minimum(neighbour, 0)
            integers[i] = columns[i].round().clip(low, _PAIR_LIMIT - np.maximum(neighbour, 0))
        columns[end:] -= shares[start:end, end:].T @ (columns[start:end] - integers[start:end])
    return torch.from_numpy(integers.T.astype(np.int8, order="C")), scale
