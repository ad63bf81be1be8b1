import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from follower_ros.tools.evaluation import orders


@given(st.lists(st.integers(0, 6), max_size=20), st.sampled_from(orders.ORDERS))
def test_every_order_shows_each_encounter_once(objects, order):
    arranged = orders.arrange(order, objects, orders.generator(0, 0))
    assert sorted(arranged) == list(range(len(objects)))


@pytest.mark.parametrize(("order", "low", "high"), [("devel", 0.27, 0.34), ("random", 0.7, 0.9)])
def test_developmental_order_brings_a_new_object_three_times_in_ten(order, low, high):
    objects = [number // 5 for number in range(500)]
    starts = (orders.arrange(order, objects, orders.generator(0, run))[:60] for run in range(40))
    assert low < np.mean([len({objects[at] for at in start}) / 60 for start in starts]) < high
