"""A camera that runs by itself, at its own pace."""

import itertools
import threading
import time
from contextlib import contextmanager

from sensor_msgs.msg import Image

from follower_ros.nodes.convert import to_time
from support.camera import raw


@contextmanager
def broadcasting(graph, images, rate):
    """Publish the images round and round. Yields a list of the stamps sent."""
    messages, stamps, stop = [raw(image) for image in images], [], threading.Event()
    publisher = graph.node.create_publisher(Image, "image", 10)

    def publish():
        start = time.monotonic()
        for number, message in enumerate(itertools.cycle(messages)):
            if stop.wait(start + number / rate - time.monotonic()):
                return
            stamps.append(time.time_ns())
            message.header.stamp = to_time(stamps[-1])
            publisher.publish(message)

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield stamps
    finally:
        stop.set()
        thread.join()
        graph.node.destroy_publisher(publisher)
