"""A camera that runs by itself, at its own pace."""

import itertools
import sys
import threading
import time
from contextlib import contextmanager

from sensor_msgs.msg import Image

from follower_ros.nodes.convert import to_time
from support.camera import raw

_TOUR = """
import sys, time
from dataclasses import replace
from follower_ros.tools.bench.footage import RATE, TableOfThings
from follower_ros.tools.ros.player import Pace, Player
from follower_ros.nodes.spinner import spinning

script, step = TableOfThings(), RATE // int(sys.argv[1])
with spinning("camera") as spinner:
    player, start = Player(spinner, Pace(float("inf")), print), time.monotonic()
    for number, shown in enumerate(script.moving()):
        if number % step == 0:
            spinner.sleep(start + number / RATE - time.monotonic())
            player.play([replace(shown.frame, stamp=time.time_ns())])
"""


@contextmanager
def touring(graph, rate):
    """A depth camera with poses sweeps before ten things, of which one keeps being exchanged."""
    camera = graph.spawn(sys.executable, "-c", _TOUR, str(rate))
    yield
    assert camera.running, camera.output
    camera.kill()


@contextmanager
def broadcasting(graph, images, rate):
    """Publish the images round and round."""
    messages, stop = [raw(image) for image in images], threading.Event()
    publisher = graph.node.create_publisher(Image, "image", 10)

    def publish():
        start = time.monotonic()
        for number, message in enumerate(itertools.cycle(messages)):
            if stop.wait(start + number / rate - time.monotonic()):
                return
            message.header.stamp = to_time(time.time_ns())
            publisher.publish(message)

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        graph.node.destroy_publisher(publisher)
