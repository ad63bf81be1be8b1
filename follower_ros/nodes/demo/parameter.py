"""Another node's parameter, changed for a while."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter

from follower_ros.errors import Unavailable
from follower_ros.nodes.spinner import Spinner

_SECONDS = 30.0


@contextmanager
def parameter_set(spinner: Spinner, node: str, name: str, value: str) -> Iterator[None]:
    """After an error it stays as set, since the demo's nodes then end."""
    getter = spinner.client(GetParameters, f"{node}/get_parameters")
    setter = spinner.client(SetParameters, f"{node}/set_parameters")

    def call(client: Any, **fields: Any) -> Any:
        if spinner.wait(client.service_is_ready, _SECONDS):
            future = client.call_async(client.srv_type.Request(**fields))
            if spinner.wait(future.done, _SECONDS):
                return future.result()
        raise Unavailable(f"{client.srv_name} did not reply in {_SECONDS:g} s.")

    parameter = Parameter(name, value=value).to_parameter_msg()
    (before,) = call(getter, names=[name]).values
    call(setter, parameters=[parameter])
    yield
    parameter.value = before
    call(setter, parameters=[parameter])
