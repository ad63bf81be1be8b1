"""Starting, spinning and stopping the nodes of one process."""

import itertools
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from threadpoolctl import threadpool_limits

from follower_ros.core.allocator import keep_frame_buffers
from follower_ros.core.parameter_file import ParameterFile
from follower_ros.core.settings import NAMESPACE
from follower_ros.errors import FollowerError, InvalidInput
from follower_ros.nodes import fast_dds

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SIGNAL_DELAY = 0.25  # Python runs a signal's handler only once the executor's wait has returned


def run(
    *factories: Callable[..., Node],
    args: Sequence[str] | None = None,
    stop: threading.Event | None = None,
    **options: Any,
) -> int:
    """Spin the nodes until a signal comes or `stop` is set, and return the exit status.

    `args` are ROS arguments, by default the process's own. `options` go to every factory.
    """
    stop = stop or threading.Event()
    # After each small product, further BLAS threads would spin for far longer than it took.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for SciPy's copy, if that loads later
    threadpool_limits(1, "blas")
    keep_frame_buffers()

    def interrupt(*_: object) -> None:
        stop.set()
        raise KeyboardInterrupt

    # Building a node may take a download, so until then a signal must interrupt.
    _on_signals(interrupt)
    try:
        with ExitStack() as cleanup:
            fast_dds.see_whole_graph()
            initialise(args)
            cleanup.callback(rclpy.try_shutdown)
            # Left to the garbage collector, an executor may print a traceback as it goes.
            executors = [SingleThreadedExecutor() for _ in factories]
            for executor in executors:
                cleanup.callback(executor.shutdown, 0)
            nodes = []
            try:
                for factory in factories:
                    nodes.append(factory(**{"namespace": NAMESPACE, **options}))
                    cleanup.callback(nodes[-1].destroy_node)
                _warn_of_unheeded(nodes, sys.argv if args is None else args)
            except Exception:  # A library may turn the interrupt into an error of its own.
                if not stop.is_set():
                    raise
            finally:
                _on_signals(lambda *_: stop.set())
            for node, executor in zip(nodes, executors, strict=False):
                executor.add_node(node)
            _spin(executors, stop)
    except KeyboardInterrupt:
        pass
    except FollowerError as error:
        print(f"follower: {error}", file=sys.stderr)
        return 2
    return 0


def initialise(args: Sequence[str] | None, context: Context | None = None) -> None:
    try:
        rclpy.init(args=args, context=context, signal_handler_options=SignalHandlerOptions.NO)
    except (
        rclpy_implementation.RCLError,
        rclpy_implementation.RCLInvalidROSArgsError,
        rclpy_implementation.UnknownROSArgsError,
    ) as error:
        reason = " ".join(str(error).split(", at ")[0].split())
        raise InvalidInput(f"ROS did not accept its arguments or environment: {reason}") from error
    fast_dds.avoid_stale_ports(context or rclpy.get_default_context())


def _spin(executors: Sequence[SingleThreadedExecutor], stop: threading.Event) -> None:
    """Each node has an executor and a thread, and an error in one of them stops all.

    rclpy goes through all of an executor's topics and services for each message, so on a shared
    one every frame would pay for every node.
    """

    def spin(executor: SingleThreadedExecutor) -> None:
        try:
            while not stop.is_set():
                executor.spin_once(_SIGNAL_DELAY)
        except BaseException:
            stop.set()
            raise

    with ThreadPoolExecutor(len(executors) or 1) as pool:
        others = [pool.submit(spin, executor) for executor in executors[1:]]
        for executor in executors[:1]:  # Only the main thread handles signals.
            spin(executor)
    for other in others:
        other.result()


def _warn_of_unheeded(nodes: Sequence[Node], args: Sequence[str]) -> None:
    """ROS says nothing of a parameter file whose sections are all for other nodes."""
    names = [node.get_name() for node in nodes]
    for flag, path in itertools.pairwise(args):
        if flag == "--params-file":
            with suppress(InvalidInput):  # ROS has read it, and it is ROS that decides.
                for warning in ParameterFile(Path(path), nodes[0].get_namespace()).unheeded(names):
                    nodes[0].get_logger().warning(warning)


def _on_signals(handler: Callable[..., object]) -> None:
    for number in _SIGNALS:
        signal.signal(number, handler)
