"""Blocking service calls with a deadline, from any thread. The client is built on this."""

import posixpath
import threading
import time
import uuid
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.exceptions import InvalidNamespaceException, NameValidationException
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.validate_namespace import validate_namespace

from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.nodes.calls import DEEP, check_result
from follower_ros.nodes.runner import initialise

_REPEAT_SECONDS = 2.0
_POLL_SECONDS = 0.02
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
        self._namespace = "/" + namespace.strip("/")
        try:
            validate_namespace(self._namespace)
        except InvalidNamespaceException as error:
            raise InvalidInput(f"{namespace!r} is not a valid ROS namespace.") from error
        self._owns_context = context is None
        self._context = context or Context()
        if self._owns_context:
            initialise([], self._context)
        self._node = rclpy.create_node(
            f"_client_{uuid.uuid4().hex[:8]}",
            context=self._context,
            namespace=self._namespace,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._thread = threading.Thread(target=self._spin, name="follower client", daemon=True)
        self._thread.start()

    def call(self, name: str, kind: Any, request: Any, timeout: float, repeat: bool) -> Any:
        """The reply, or the error in its result. With `repeat`, a lost call is made again."""
        deadline = time.monotonic() + timeout
        client = self._ready_client(name, kind, deadline)
        replied = threading.Event()
        futures: list[Any] = []
        due = 0.0
        try:
            while not replied.is_set():
                now = time.monotonic()
                if now >= deadline:
                    doubt = "" if repeat else "; it may yet be carried out"
                    raise Unavailable(f"{self._path(name)} did not reply in {timeout:g} s{doubt}.")
                with self._lock:
                    self._check_open()
                    if not futures or (repeat and now >= due):
                        futures.append(client.call_async(request))
                        futures[-1].add_done_callback(lambda _: replied.set())
                        due = now + _REPEAT_SECONDS * len(futures)
                replied.wait(min(0.2, deadline - now))
        finally:
            for future in futures:
                client.remove_pending_request(future)
        return check_result(next(future.result() for future in futures if future.done()))

    def close(self) -> None:
        with self._lock:
            if self._closed.is_set():
                return
            self._closed.set()
        self._executor.create_task(lambda: None)  # spin_once returns only after some work
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()
        if self._owns_context:
            self._context.try_shutdown()

    def _ready_client(self, name: str, kind: Any, deadline: float) -> Any:
        while True:
            with self._lock:
                self._check_open()
                if name not in self._clients:
                    self._clients[name] = self._new_client(name, kind)
                if self._clients[name].service_is_ready():
                    return self._clients[name]
            if time.monotonic() >= deadline:
                raise Unavailable(
                    f"Nothing serves {self._path(name)}. Is its node running, "
                    f"in this namespace and in ROS domain {self._context.get_domain_id()}?"
                )
            self._closed.wait(_POLL_SECONDS)

    def _new_client(self, name: str, kind: Any) -> Any:
        try:
            return self._node.create_client(kind, name, qos_profile=DEEP)
        except (NameValidationException, ValueError) as error:
            raise InvalidInput(f"{name[:100]!r} is not the name of a service.") from error

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise Unavailable("The client is closed.")

    def _path(self, name: str) -> str:
        return posixpath.join(self._namespace, name)

    def _spin(self) -> None:
        try:
            while not self._closed.is_set():
                self._executor.spin_once()
        except ExternalShutdownException:
            pass
