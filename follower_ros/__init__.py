"""Lifelong learning of individual objects for ROS 2 robots."""

from pkgutil import extend_path

# The generated interfaces are in the install tree, even when this is the source tree.
__path__ = extend_path(__path__, __name__)
__version__ = "0.2.0"
