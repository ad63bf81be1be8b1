import threading
from functools import partial

import numpy as np
import pytest

from follower_ros.nodes.embedding.worker import QUEUE_FRAMES, Worker
from support.graph import Graph, wait_for


@pytest.mark.parametrize("offered", [5, 6, 40, 400])
def test_frames_that_come_during_a_long_job_are_thinned_evenly(tmp_path, offered):
    handled, dropped, release = [], [], threading.Event()
    with Graph(tmp_path) as graph:
        worker = Worker(graph.node, idle=list, patience=lambda: 60)
        worker.submit(release.wait)
        for number in range(1, offered + 1):
            worker.offer(partial(handled.append, number), partial(dropped.append, number))
        release.set()
        wait_for(lambda: offered in handled)
        worker.stop()
    assert len(handled) == QUEUE_FRAMES
    assert sorted(handled + dropped) == list(range(1, offered + 1))
    gaps = np.diff([0, *handled])
    assert 0 < gaps.min() <= gaps.max() <= 2 * offered / QUEUE_FRAMES
