import pytest
import torch

from follower_ros.vision.models.int8 import _Int8Linear, _rounded


def correlated(rows, seed):
    torch.manual_seed(seed)
    return torch.randn(rows, 16) @ torch.randn(16, 128) + 0.3 * torch.randn(rows, 128)


@pytest.mark.parametrize("seed", range(5))
def test_no_two_neighbouring_products_can_overflow_16_bits(seed):
    samples = correlated(300, seed)
    integers, _ = _rounded(torch.randn(40, 128).sign() * torch.rand(40, 128) ** 0.1, samples)
    pairs = integers.int().unflatten(1, (-1, 2))
    assert 255 * pairs.clamp(min=0).sum(dim=2).max() < 2**15
    assert 255 * pairs.clamp(max=0).sum(dim=2).min() >= -(2**15)


@pytest.mark.parametrize("seed", range(5))
def test_compensated_rounding_beats_rounding_to_the_nearest(seed):
    samples, weight = correlated(300, seed), torch.randn(40, 128)
    integers, scale = _rounded(weight, samples)
    nearest = (weight / scale[:, None]).round()
    ours, plain = ((samples @ (w * scale[:, None] - weight).T).norm() for w in (integers, nearest))
    assert ours < 0.7 * plain


@pytest.mark.parametrize("loudness", [0, 1, 100])
def test_tokens_far_outside_the_calibration_are_not_clipped(loudness):
    samples, linear = correlated(300, 0), torch.nn.Linear(128, 64).requires_grad_(False)
    tokens = loudness * torch.randn(1, 20, 128)
    error = _Int8Linear(linear, samples)(tokens) - linear(tokens)
    assert error.norm() < 0.03 * linear(tokens).norm()
