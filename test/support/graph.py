"""Real nodes as separate processes in a private ROS domain, and a probe node to talk to them.

with Graph(tmp_path) as graph:
    node = graph.start("recognition", effort=0.5)
    heard = graph.listen(msg.Recognition, "recognitions")
    reply = graph.call(srv.Find, "find", object="mug")
    wait_for(lambda: heard)
"""

import json
import os
import re
import signal
import subprocess
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import rclpy
from ament_index_python import get_package_prefix
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from follower_ros.nodes.calls import DEEP
from follower_ros.tools.ros.domain import private_domain

PATIENCE = float(os.environ.get("FOLLOWER_TEST_PATIENCE", 120))
"""Seconds. Only a failing test waits this long."""

_STORING = ("embedding", "recognition", "restructuring", "naming")
_STALE_PORT = re.compile(r".*RTPS_TRANSPORT_SHM.*Failed init_port .*\n")


def wait_for(condition, timeout=PATIENCE, what=None):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(0.02)
    return value


def executable(name):
    return str(Path(get_package_prefix("follower_ros")) / "lib" / "follower_ros" / name)


def without_stale_ports(output):
    """Fast DDS notes each port that it passes over, and any earlier test may have left one."""
    return _STALE_PORT.sub("", output)


class Process:
    def __init__(self, command, environment, log):
        self.log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )

    @property
    def output(self):
        return without_stale_ports(self.log.read_text())

    @property
    def running(self):
        return self.popen.poll() is None

    def wait(self, timeout=PATIENCE):
        """The exit status."""
        return self.popen.wait(timeout)

    def wait_for_output(self, text):
        wait_for(lambda: text in self.output or not self.running, what=f"{text!r} in {self.log}")
        assert text in self.output, self.output

    def stop(self):
        """Ctrl-C. Returns the exit status."""
        self.popen.send_signal(signal.SIGINT)
        try:
            return self.wait(30)
        finally:
            self.kill()

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Graph:
    """Names are relative to `namespace`. Whatever was started ends with the `with` block."""

    def __init__(self, folder, namespace="/follower"):
        self.folder = Path(folder)
        self.store = self.folder / "store"
        self.namespace = namespace
        self.processes = []
        self._clients = {}
        self._cleanup = ExitStack()
        domain = self._cleanup.enter_context(private_domain())
        self.environment = {**os.environ, **domain, "ROS_LOG_DIR": str(self.folder / "ros_log")}
        self.context = Context()
        rclpy.init(
            args=[],
            context=self.context,
            domain_id=int(domain["ROS_DOMAIN_ID"]),
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node("probe", context=self.context, namespace=namespace)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._cleanup as cleanup:
            cleanup.callback(self.context.try_shutdown)
            cleanup.callback(self.node.destroy_node)
            for process in self.processes:
                cleanup.callback(process.stop)  # a killed process leaves its shared memory behind
            self._closing = True
            self._executor.wake()
            self._thread.join()

    def start(self, node, *ros_args, **parameters):
        """Start a node's installed executable, on the graph's store unless told otherwise."""
        defaults = {"store": self.store} if node in _STORING else {}
        defaults |= {"console_port": 0} if node == "operator" else {}
        defaults |= {"proposals": "centre"} if node == "embedding" else {}
        arguments = self.ros_args(*ros_args, **{**defaults, **parameters})
        return self.spawn(executable(node), *arguments)

    def up(self, *ros_args, **parameters):
        """Start `follower up` on the graph's store, with one model unless more are asked for."""
        defaults = {"console_port": 0, "naming": False, "proposals": "centre"}
        arguments = self.ros_args(*ros_args, **{**defaults, **parameters})
        return self.spawn(executable("follower"), "up", "--store", self.store, *arguments)

    def ros_args(self, *ros_args, **parameters):
        arguments = ["--ros-args", *ros_args, "-r", f"__ns:={self.namespace}"]
        for name, value in parameters.items():
            arguments += ["-p", f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}"]
        return arguments

    def spawn(self, *command):
        """Start any program in the graph's domain."""
        log = self.folder / f"{len(self.processes)}-{Path(command[0]).name}.log"
        self.processes.append(Process(list(map(str, command)), self.environment, log))
        return self.processes[-1]

    def follower(self, *arguments, input=""):
        """Run the `follower` command to its end."""
        command = [executable("follower"), *map(str, arguments)]
        done = subprocess.run(
            command,
            env=self.environment,
            input=input,
            capture_output=True,
            text=True,
            timeout=5 * PATIENCE,
        )
        done.stderr = without_stale_ports(done.stderr)
        return done

    def on_executor(self, call, *arguments):
        """rclpy's action client loses a reply that comes before the calling thread has noted it."""
        done = threading.Event()
        task = self._executor.create_task(call, *arguments)
        task.add_done_callback(lambda _: done.set())
        assert done.wait(PATIENCE)
        return task.result()

    def listen(self, kind, topic, qos=DEEP):
        """A list that gains every message. Returns once a publisher is matched."""
        heard = []
        subscription = self.node.create_subscription(kind, topic, heard.append, qos)
        self._executor.wake()
        wait_for(subscription.get_publisher_count, what=f"a publisher of {topic}")
        return heard

    def call_async(self, kind, service, /, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service, qos_profile=DEEP)
            self._executor.wake()
        wait_for(self._clients[service].service_is_ready, what=f"service {service}")
        return self._clients[service].call_async(kind.Request(**fields))

    def call(self, kind, service, /, **fields):
        """The reply, whatever its result."""
        future = self.call_async(kind, service, **fields)
        wait_for(future.done, what=f"the reply of {service}")
        return future.result()

    def call_until_heard(self, kind, service, /, **fields):
        """A killed server still looks ready, so repeat a harmless call until one answers."""
        deadline = time.monotonic() + PATIENCE
        replied = threading.Event()
        futures = []
        while not replied.is_set():
            assert time.monotonic() < deadline, f"{service} never replied"
            futures.append(self.call_async(kind, service, **fields))
            futures[-1].add_done_callback(lambda _: replied.set())
            replied.wait(0.5)
        return next(future.result() for future in futures if future.done())

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(0.1)
