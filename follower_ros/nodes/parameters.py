"""A node's settings as described and validated ROS parameters."""

from collections.abc import Callable

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from follower_ros.core.parameter_file import unknown
from follower_ros.core.settings import HIDDEN, S, Spec
from follower_ros.errors import FollowerError
from follower_ros.nodes.catalog import default_settings


def declare(
    node: Node,
    defaults: S,
    on_change: Callable[[S], None] | None = None,
    check: Callable[[S], None] = lambda _: None,
) -> S:
    """Declare the parameters and return their values. `on_change` gets each later, valid set.

    `check` may refuse a later set with a FollowerError.
    """
    specs = defaults.specs()
    # rclpy has no public way to see what was given for parameters that are not declared yet.
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    if undeclared := [name for name in given.keys() - specs.keys() if not node.has_parameter(name)]:
        for name in unknown(undeclared, defaults, default_settings()):
            node.get_logger().warning(f"There is no parameter {name!r}; it has no effect.")
    settings = defaults.updated({name: given[name] for name in given.keys() & specs.keys()})
    for name, spec in specs.items():
        descriptor = _descriptor(spec, live=spec.live and on_change is not None)
        value = getattr(settings, name)
        # Any node can read a parameter, and its value goes out on /parameter_events too.
        node.declare_parameter(
            name, HIDDEN if spec.secret and value else value, descriptor, ignore_override=True
        )

    def as_declared(parameter: Parameter) -> Parameter:
        """`ros2 param set NODE effort 1` sends a whole number."""
        spec = specs.get(parameter.name)
        if spec and type(spec.default) is float and type(parameter.value) is int:
            return Parameter(parameter.name, value=float(parameter.value))
        return parameter

    def with_values(parameters: list[Parameter]) -> S:
        return settings.updated({p.name: p.value for p in parameters if p.name in specs})

    def validate(parameters: list[Parameter]) -> SetParametersResult:
        try:
            check(with_values(parameters))
        except FollowerError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def apply(parameters: list[Parameter]) -> None:
        nonlocal settings
        before, settings = settings, with_values(parameters)
        if on_change and settings != before:
            on_change(settings)

    node.add_pre_set_parameters_callback(lambda parameters: list(map(as_declared, parameters)))
    node.add_on_set_parameters_callback(validate)
    node.add_post_set_parameters_callback(apply)
    return settings


def _descriptor(spec: Spec, live: bool) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=spec.description, read_only=not live)
    if spec.choices:
        descriptor.additional_constraints = f"One of: {', '.join(spec.choices)}"
    if spec.limits and isinstance(spec.default, float):
        low, high = map(float, spec.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif spec.limits:
        low, high = map(int, spec.limits)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    return descriptor
