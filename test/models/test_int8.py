import numpy as np
import pytest

from follower_ros.models import hardware, int8
from follower_ros.models.network import Network
from follower_ros.models.open_vino import OpenVinoModel


def normal(random, *shape):
    return random.normal(size=shape).astype(np.float32)


def correlated(random, rows=300):
    return normal(random, rows, 16) @ normal(random, 16, 128) + 0.3 * normal(random, rows, 128)


@pytest.mark.parametrize("seed", range(5))
def test_no_two_neighbouring_products_can_overflow_16_bits(seed):
    random = np.random.default_rng(seed)
    weight = np.sign(normal(random, 40, 128)) * random.random((40, 128), np.float32) ** 0.1
    pairs = int8.rounded(weight, correlated(random))[0].astype(int).reshape(40, -1, 2)
    assert 255 * pairs.clip(min=0).sum(axis=2).max() < 2**15
    assert 255 * pairs.clip(max=0).sum(axis=2).min() >= -(2**15)


@pytest.mark.parametrize("seed", range(5))
def test_compensated_rounding_beats_rounding_to_the_nearest(seed):
    random = np.random.default_rng(seed)
    samples, weight = correlated(random), normal(random, 40, 128)
    integers, scale = int8.rounded(weight, samples)
    ours, plain = (
        np.linalg.norm(samples @ (w * scale[:, None] - weight).T)
        for w in (integers, (weight / scale[:, None]).round())
    )
    assert ours < 0.7 * plain


@pytest.mark.skipif("avx2" not in hardware.processor_flags(), reason="int8 needs AVX2")
def test_tokens_far_outside_the_calibration_are_not_clipped(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    random = np.random.default_rng(0)
    weight, bias = normal(random, 64, 128) / 20, normal(random, 64) / 20
    samples = [correlated(random).reshape(-1, 20, 128)]

    def build(ops):
        layer = ops.linear(weight, bias, quantize=True)
        return lambda tokens: (layer(tokens),)

    network = Network(
        "layer", "", build, ((np.float32, (20, 128)),), lambda: samples, lambda: samples
    )
    model = OpenVinoModel(network, "cpu", "int8", 1)
    for loudness in (0, 1, 100):
        tokens = loudness * normal(random, 1, 20, 128)
        exact = tokens @ weight.T + bias
        assert 0 < np.linalg.norm(model.run(tokens)[0] - exact) < 0.03 * np.linalg.norm(exact)
