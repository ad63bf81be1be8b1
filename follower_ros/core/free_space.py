"""How far a camera sees in each direction, and what that says of a remembered place."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.camera import CameraModel
from follower_ros.core.pose import Pose


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """A coarse depth image in the map."""

    pose: Pose
    camera: CameraModel
    """In cells."""
    depth: NDArray[np.float32] = field(repr=False)
    """Metres to the nearest surface in each cell. NaN where that is unknown or not watched."""
    epoch: str
