"""Blocking service calls with a deadline, from any thread. The client is built on this."""

import concurrent.futures
import threading
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.exceptions import InvalidNamespaceException, NameValidationException
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.validate_namespace import validate_namespace

from follower_ros.errors import Cancelled, InvalidInput, Unavailable
from follower_ros.nodes.calls import Caller, Job
from follower_ros.nodes.runner import initialise
from follower_ros.nodes.watching import Watcher

_POLL_SECONDS = 0.2
_MAX_TEXT_LENGTH = 1000


def checked(kind: Any, **fields: object) -> Any:
    """A message whose fields are known to be sound: rclpy aborts the process on a wrong type."""
    for name, value in fields.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str):
                _check_text(name, item)
    try:
        return kind(check_fields=True, **fields)
    except AssertionError as error:
        raise InvalidInput(f"{error}.") from error


def _check_text(name: str, text: str) -> None:
    if len(text) > _MAX_TEXT_LENGTH:
        raise InvalidInput(f"The {name} is far too long: {len(text)} characters.")
    # DDS would cut the text short at a NUL, and so act on another name than the one given.
    if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in text):
        raise InvalidInput(f"The {name} is not valid text.")


class Connection:
    """A hidden node that spins on a thread of its own, so a caller's executor is never needed."""

    def __init__(self, namespace: str, context: Context | None) -> None:
        absolute = "/" + namespace.strip("/")
        try:
            validate_namespace(absolute)
        except InvalidNamespaceException as error:
            raise InvalidInput(f"{namespace!r} is not a valid ROS namespace.") from error
        self._owns_context = context is None
        self._context = context or Context()
        if self._owns_context:
            initialise([], self._context)
        self._node = rclpy.create_node(
            f"_client_{uuid.uuid4().hex[:8]}",
            context=self._context,
            namespace=absolute,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self.watcher = Watcher(self._node)
        self._callers: dict[str, Caller] = {}
        self._jobs: set[Job] = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._thread = threading.Thread(target=self._spin, name="follower client", daemon=True)
        self._thread.start()

    def call(
        self,
        name: str,
        kind: Any,
        request: Any,
        timeout: float,
        repeat: bool,
        patience: float | None = None,
    ) -> Any:
        """The reply, or the error in its result. The arguments are those of `Caller.call`."""
        return self.run(
            lambda: self.caller(name, kind).call(request, timeout, patience=patience, repeat=repeat)
        )

    def run(self, work: Callable[[], Awaitable[Any]], cancel: threading.Event | None = None) -> Any:
        """What `work()` returns or raises on the connection's thread, unless `cancel` is set."""
        with self._lock:
            self._check_open()
            job = Job(self._executor, work)
            self._jobs.add(job)
        try:
            while not concurrent.futures.wait([job.outcome], _POLL_SECONDS).done:
                self._check_open()
                if cancel and cancel.is_set():
                    raise Cancelled("The wait was cancelled.")
            return job.outcome.result()
        finally:
            with self._lock:
                if not self._closed.is_set():
                    self._jobs.remove(job)
                    if not job.outcome.done():  # After Ctrl-C, no request may yet be sent.
                        self._executor.create_task(job.abandon)

    def close(self) -> None:
        with self._lock:
            if self._closed.is_set():
                return
            self._closed.set()
        self._executor.create_task(lambda: None)  # spin_once returns only after some work
        self._thread.join()
        for job in self._jobs:
            job.abandon()
        self._executor.shutdown()
        self._node.destroy_node()
        if self._owns_context:
            self._context.try_shutdown()

    def caller(self, name: str, kind: Any) -> Caller:
        """For work that is given to `run`."""
        if name not in self._callers:
            try:
                self._callers[name] = Caller(self._node, kind, name)
            except (NameValidationException, ValueError) as error:
                raise InvalidInput(f"{name[:100]!r} is not the name of a service.") from error
        return self._callers[name]

    def _check_open(self) -> None:
        if self._closed.is_set() or not self._thread.is_alive():
            raise Unavailable("The client is closed.")

    def _spin(self) -> None:
        try:
            while not self._closed.is_set():
                self._executor.spin_once()
        except ExternalShutdownException:
            pass
