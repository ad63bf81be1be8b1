"""Lifelong learning of individual objects for ROS 2 robots."""

from pkgutil import extend_path

# The generated `msg` and `srv` subpackages live in the install tree, also when this is the source tree.
__path__ = extend_path(__path__, __name__)
__version__ = "0.1.0"
