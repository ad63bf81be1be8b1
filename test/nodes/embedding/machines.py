"""Two cameras, or two robots, on machines of their own feed one recognition, and a cable is pulled.

The machines are network namespaces. As root, with test/ on PYTHONPATH:
unshare --net python machines.py cameras|robots FOLDER SECONDS
SECONDS is how long the cable stays out at least.
"""

import shlex
import subprocess
import sys
import time
from pathlib import Path

import PIL.Image
import psutil

from follower_ros import msg, srv
from follower_ros.nodes.client import Client
from support.camera import SMALL_MODEL, Health
from support.graph import PATIENCE, Graph, executable, wait_for
from support.scenes import moving

HUB = "10.0.0.1"

# With shared memory in common, DDS could get round the cable.
_OWN_MEMORY = "mount -t tmpfs tmpfs /dev/shm && echo ready && exec sleep infinity"
_LOOKING = """
import itertools, sys
from follower_ros.nodes.spinner import spinning
from follower_ros.tools.ros.demo.fetch import MUG
from follower_ros.tools.ros.player import Pace, Player
from follower_ros.tools.synthetic.rover import Rover
from follower_ros.tools.synthetic.table import Table

table = float(sys.argv[1])
with spinning("camera", sys.argv[2:]) as spinner:
    player = Player(spinner, Pace(lock_step=True), print)
    player.wait_for_nodes()
    frames = Rover({table: Table().added(MUG, 0, 0)}, table).frames(player.next_stamp())
    player.play(itertools.islice(frames, 15))
    player.finish()
"""


def run(command):
    subprocess.run(shlex.split(command), check=True)


class Machine:
    def __init__(self, graph, name, number):
        self.graph, self.name = graph, name
        holder = graph.spawn("unshare", "--net", "--mount", "sh", "-c", _OWN_MEMORY)
        holder.wait_for_output("ready")
        pid = holder.popen.pid
        self._inside = f"nsenter --target {pid} --net --mount env ROS_STATIC_PEERS={HUB}"
        run(f"ip link add {name} master switch type veth peer name eth0 netns {pid}")
        for command in (f"address add 10.0.0.{number}/24 dev eth0", "link set eth0 up"):
            run(f"{self._inside} ip {command}")
        run(f"{self._inside} ip link set lo up")
        self.cable("up")

    def cable(self, state):
        run(f"ip link set {self.name} {state}")

    def spawn(self, *command):
        return self.graph.spawn(*shlex.split(self._inside), *command)

    def start_embedding(self, **model):
        own = ("image", "depth", "capture", "frames_handled", "depth_received")
        names = ("__node:={0}", "/tf:=/{0}/tf", *(f"{one}:={{0}}/{one}" for one in own))
        remaps = [part for name in names for part in ("-r", name.format(self.name))]
        store = self.graph.folder / self.name
        arguments = self.graph.ros_args(*remaps, store=store, **{"proposals": "centre", **model})
        self._remaps = remaps[2:]
        return self.spawn(executable("embedding"), *arguments)

    def play(self, *things):
        folder = self.graph.folder / "-".join(things)
        folder.mkdir(exist_ok=True)
        for number, image in enumerate(image for thing in things for image in moving(thing)):
            PIL.Image.fromarray(image).save(folder / f"{number}.png")
        command = ("play", folder, "--lock-step", "--ros-args", *self._remaps)
        return self.spawn(executable("follower"), *command)

    def look_at_mug(self, table):
        return self.spawn("python3", "-c", _LOOKING, table, "--ros-args", *self._remaps)


def cameras(graph, seconds):
    head, hand = Machine(graph, "head", 2), Machine(graph, "hand", 3)
    graph.start("recognition", asking="never")
    head.start_embedding(**SMALL_MODEL)
    at_hand = hand.start_embedding(**SMALL_MODEL)
    said = graph.listen(msg.Recognition, "recognitions")

    def finals():
        return [recognition for recognition in said if recognition.final]

    assert head.play("ball").wait() == 0
    ball = wait_for(finals)[0].object_id
    assert graph.call(srv.Rename, "rename", target=ball, name="ball").result.code == 0
    health = Health(graph, "/follower/hand")
    wait_for(lambda: health["state"] == "active")

    hand.cable("down")
    back = time.monotonic() + seconds
    player = hand.play("ball", "board")
    at_hand.wait_for_output("The outbox holds 2")
    wait_for(lambda: time.monotonic() > back)
    assert {recognition.source for recognition in said} == {"/follower/head"}
    hand.cable("up")
    assert player.wait() == 0, player.output
    wait_for(lambda: (health["outbox"], health["encounters_delivered"]) == ("0", "2"))
    late = [r for r in finals() if r.source == "/follower/hand"]
    assert [recognition.name for recognition in late] == ["ball", ""]
    assert graph.call(srv.GetStatus, "get_status").encounters == 3

    at_hand.stop()
    at_hand = hand.start_embedding(closer_look=False, **SMALL_MODEL)
    hand.play("plant")
    at_hand.wait_for_output("/follower/hand embeds with facebook/dinov2-small")
    assert graph.call(srv.GetStatus, "get_status").encounters == 3


def robots(graph, seconds):
    """Each has its own tree of transforms, with the same frames in it."""
    first, second = Machine(graph, "r1", 2), Machine(graph, "r2", 3)
    graph.start("recognition", asking="never")
    first.start_embedding(proposals="scene")
    at_second = second.start_embedding(proposals="scene")
    with Client(timeout=PATIENCE, context=graph.context) as robot:
        assert first.look_at_mug(0).wait() == 0
        (mug,) = robot.list_objects().objects
        robot.rename(mug.id, "mug")
        health = Health(graph, "/follower/r2")
        wait_for(lambda: health["state"] == "active")

        second.cable("down")
        back = time.monotonic() + seconds
        player = second.look_at_mug(6)
        at_second.wait_for_output("The outbox holds 1")
        wait_for(lambda: time.monotonic() > back)
        assert round(robot.find("mug").place.x) == 2
        second.cable("up")
        assert player.wait() == 0, player.output
        wait_for(lambda: health["outbox"] == "0")
        assert [round(stay.place.x) for stay in robot.get_object("mug").places] == [2, 8]
        found = robot.find("mug")
        assert (round(found.approach.x), found.sighting.source) == (8, "/follower/r2"), found


def main(scenario, folder, seconds):
    assert not psutil.net_if_addrs().keys() - {"lo"}, "run this in a network namespace of its own"
    run("ip link add switch type bridge")
    run(f"ip address add {HUB}/24 dev switch")
    for link in ("lo", "switch"):
        run(f"ip link set {link} up")
    # A switch with nothing plugged in has no carrier, and DDS would pass it over.
    run("ip link add spare master switch up type veth peer name socket")
    run("ip link set socket up")
    with Graph(folder) as graph:
        scenario(graph, seconds)


if __name__ == "__main__":
    main({"cameras": cameras, "robots": robots}[sys.argv[1]], Path(sys.argv[2]), float(sys.argv[3]))
