"""What an operator's tests need of a running robot: things to show it, and questions to answer."""

import re
import threading
import time
from contextlib import contextmanager

from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image

from follower_ros import srv
from follower_ros.nodes.client import Client
from follower_ros.tools.synthetic.footage import Shot, cast, jpeg, view
from support.camera import raw
from support.graph import PATIENCE, wait_for

QUIET = {"asking": "never", "max_questions_per_hour": 0, "teach_seconds": 1.5}
"""Parameters of recognition under which only `Stage.question` raises one."""


def console_url(process):
    process.wait_for_output("Console: ")
    return re.search(r"Console: (\S+)", process.output)[1]


class Stage:
    def __init__(self, graph):
        self.graph = graph
        self.robot = Client(graph.namespace, PATIENCE, context=graph.context)
        self._camera = graph.node.create_publisher(Image, "image", 10)
        self._seed = 0
        wait_for(self._camera.get_subscription_count, what="the embedding node")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.robot.close()

    def clear(self):
        self.robot.forget(all=True, confirm=True)
        wait_for(lambda: not self.robot.list_questions())

    def photo(self, thing):
        self._seed += 1
        return jpeg(view(thing, self._seed))

    def teach(self, thing, name=None, **options):
        return self.robot.teach(name or thing.name, [self.photo(thing)], **options).object

    def encounter(self, thing, photo=None, paused=False):
        """Let the robot come upon a thing. Returns what it made of it."""
        images = [CompressedImage(format="jpeg", data=photo or self.photo(thing))]
        seen = self.graph.call(srv.EmbedImages, "embed_images", images=images).encounter
        seen.final = True
        return self.graph.call(
            srv.CommitEncounter, "commit_encounter", encounter=seen, paused=paused
        ).recognition

    def question(self, thing):
        """Have the robot ask what a thing is."""
        self.set("recognition", asking="always")
        asked = self.encounter(thing).question_id
        self.set("recognition", asking="never")
        assert asked
        return wait_for(lambda: [q for q in self.robot.list_questions() if q.id == asked])[0]

    def mugs_and_balls(self, class_name="clutter"):
        """Teach them as one class."""
        for thing in cast(6, ("mug", "ball")):
            self.teach(thing, class_name=class_name)

    def set(self, node, **values):
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        reply = self.graph.call_until_heard(
            SetParameters, f"{node}/set_parameters", parameters=parameters
        )
        assert all(result.successful for result in reply.results), reply

    @contextmanager
    def showing(self, thing, size=(320, 240)):
        """The camera sees the thing turn, for as long as the block lasts."""
        self._seed += 1
        shot, done, start = Shot(thing, self._seed, size), threading.Event(), time.monotonic()

        def film():
            while not done.wait(0.15):
                self._camera.publish(raw(shot.image(time.monotonic() - start), time.time_ns()))

        thread = threading.Thread(target=film)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            self.graph.call(srv.Capture, "capture", action="flush", seconds=60.0)
