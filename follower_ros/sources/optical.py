"""Whether a camera's TF frame is optical (x right, y down, z ahead), as REP 103 asks.

Simulators often stamp images with the camera's body frame: x ahead, y left, z up.
"""

from follower_ros.core.pose import Pose
from follower_ros.errors import InvalidInput
from follower_ros.sources.transforms import TransformBuffer

_BODY_TO_OPTICAL = Pose("", rotation=(-0.5, 0.5, -0.5, 0.5))
_COINCIDENT = 0.005
"""Metres and radians. The lenses of one camera are at least a centimetre apart."""
_LEVEL = 0.26
"""The sine of 15 degrees."""
_STEEP = 0.7
_MOST_VOTES = 300


def coincide(transforms: TransformBuffer, one: str, other: str) -> bool:
    """Whether two names are of one frame."""
    offset = transforms.fixed(one, other)
    return offset is not None and _is_identity(offset)


def optical_frame_of(transforms: TransformBuffer, frame: str) -> str:
    """The optical frame that TF has on this body frame; otherwise the frame itself."""
    if "optical" in frame.lower():
        return frame
    for other in transforms.fixed_frames("optical"):
        offset = transforms.fixed(frame, other)
        if offset and _is_identity(_BODY_TO_OPTICAL.inverse() @ offset):
            return other
    return frame


class AxisCheck:
    """Tells a body frame by which of its axes stays level. Any one pose may be an odd one."""

    def __init__(self, sideways: bool) -> None:
        """An optical frame on its side has a level y too, so there only looking up tells."""
        self._least_rise = _STEEP if sideways else -_LEVEL
        self._votes = 0

    def add(self, frame: str, pose: Pose) -> None:
        """`pose` is that of `frame` in a map whose z points up."""
        own_map = pose.frame_id == frame and not frame.endswith("link")
        if own_map or "optical" in (frame + pose.frame_id).lower():
            self._votes = 0
            return
        x, y, z = pose.matrix[2]
        body = abs(y) < _LEVEL and z > self._least_rise
        optical = abs(x) < _LEVEL and not body
        self._votes = max(min(self._votes + int(body) - int(optical), _MOST_VOTES), -_MOST_VOTES)

    def require_optical(self, frame: str) -> None:
        if self._votes > 0:
            raise InvalidInput(
                f"The camera's frame {frame!r} seems to have x forward, so it is no optical"
                " frame. Set the parameter optical_frame to a TF frame with z forward and y"
                " down, or to this one if the camera does look up or lie on its side."
            )


def _is_identity(pose: Pose) -> bool:
    return max(pose.distance, pose.angle) < _COINCIDENT
