import numpy as np
import pytest

from follower_ros.models.agreement import agrees
from follower_ros.models.backbones import Features


@pytest.mark.parametrize("damage", [np.nan, 30.0])
@pytest.mark.parametrize("field", Features._fields)
def test_one_wrong_value_in_any_output_is_a_disagreement(field, damage):
    values = np.random.default_rng(0).normal(size=(len(Features._fields), 3, 50))
    reference, batch = Features(*values), Features(*(1.1 * values))
    assert agrees(batch, reference)
    getattr(batch, field)[2, 7] = damage
    assert not agrees(batch, reference)
