"""Memory over a long run at 30 Hz. To run it, add -s --soak-minutes 20 --scenes."""

import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

from follower_ros.errors import Conflict, NotFound
from follower_ros.nodes.client import Client
from follower_ros.storage import inspection
from follower_ros.tools.bench.footage import TableOfThings
from follower_ros.tools.synthetic import footage
from support.broadcast import broadcasting, touring
from support.graph import Graph

NODES = ("embedding", "recognition", "restructuring", "operator", "naming")
SAMPLE_SECONDS = 10


def megabytes_of(node):
    """With its model's process."""
    total = 0
    for process in (node, *node.children()):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss / 2**20
    return total


def test_memory_stays_flat_under_a_30_hz_camera(tmp_path, request):
    minutes = request.config.getoption("soak_minutes")
    if not minutes:
        pytest.skip("it takes long; ask for it with --soak-minutes 20")
    shown = footage.Footage([*footage.cast(12), None], seconds=2.0, rate=30, size=footage.VGA)
    scenes = request.config.getoption("scenes")
    images = [] if scenes else [frame.image for frame in shown.frames()]
    settings = {"embedding": {"proposals": "scene"}} if scenes else {}
    samples = []
    with Graph(tmp_path) as graph, Client(timeout=120, context=graph.context) as robot:
        started = [graph.start(name, **settings.get(name, {})) for name in NODES]
        nodes = [psutil.Process(node.popen.pid) for node in started]
        with touring(graph, 30) if scenes else broadcasting(graph, images, 30):
            lessons = (
                TableOfThings().lessons
                if scenes
                else {one.name: [footage.view(one)] for one in footage.cast(6)}
            )
            for name, pictures in lessons.items():  # So that names are verified.
                robot.teach(name, list(map(footage.jpeg, pictures)))
            start = time.monotonic()
            while time.monotonic() - start < 60 * minutes:
                time.sleep(SAMPLE_SECONDS)
                for question in robot.list_questions():
                    with suppress(Conflict, NotFound):
                        robot.answer(question.id, "cant_tell")
                megabytes = list(map(megabytes_of, nodes))
                samples.append([*megabytes, robot.status().encounters])
        seen = sum(found.times_seen for found in robot.list_objects(limit=1000).objects)
    print(f"\n{seen} encounters. Medians of each quarter; memory in MB:")
    quarters = np.array([np.median(part, axis=0) for part in np.array_split(samples, 4)])
    for name, values in zip((*NODES, "encounters kept"), quarters.T, strict=True):
        print(f"{name:16}", *(f"{value:7.1f}" for value in values))
    assert seen > minutes
    assert inspection.check(graph.store) == []
    assert (quarters[3, :-1] < 1.05 * quarters[1, :-1]).all()
