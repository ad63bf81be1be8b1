import numpy as np
import pytest

from follower_ros.errors import Unavailable
from follower_ros.models import hardware
from follower_ros.tools.training.head import Training, train_head


def test_a_gpu_that_pytorch_sees_but_cannot_compute_on_is_not_used(monkeypatch):
    monkeypatch.setattr(hardware, "why_no_cuda", lambda: "it has no kernels for this GPU")
    examples = np.random.default_rng(0).normal(size=(4, 3)), ["a", "a", "b", "b"], "embedder"
    assert train_head(*examples, Training(2, 1)).fingerprint == "embedder"
    with pytest.raises(Unavailable, match="no kernels for this GPU; use auto or cpu"):
        train_head(*examples, Training(2, 1, "cuda"))
