"""The method that the nodes run. docs/recognition.md explains it."""

from follower_ros.recognition.default.method import DefaultMethod

__all__ = ["DefaultMethod"]
