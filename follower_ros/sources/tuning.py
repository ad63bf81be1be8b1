"""The constants that decide which depth image and which pose belong to a frame.

Times are nanoseconds, and a step is (metres, radians). Raising a limit gives more frames a place,
and a wrong one more often.
"""

from dataclasses import dataclass

from follower_ros.core.encounter import SECOND


@dataclass(frozen=True)
class GeometryTuning:
    # Depth
    max_depth_offset: int = 40 * SECOND // 1000
    """Depth this near to a frame in time serves as it is."""
    max_warped_offset: int = SECOND // 10
    """Depth this near serves once the camera's motion between the two has been taken out."""
    min_warp_motion: float = 0.002
    """Metres and radians: about a pixel."""
    aspect_tolerance: float = 0.015
    intrinsics_tolerance: float = 0.03
    """Of the focal length, between the depth's K and the colour's."""
    settling_time: int = SECOND
    """After stamps have gone back, they must run on for this long to be believed again."""

    # Transforms
    max_reordering: int = SECOND // 2
    """A transform that is older than this, beside the newest of its frame, says time went back."""
    max_postdating: int = 2 * SECOND
    """Localisers stamp their transform up to a second ahead."""
    max_gap: float = 0.55 * SECOND
    small_step: tuple[float, float] = (0.05, 0.03)
    """Between two poses so near, any interpolation is near enough."""
    large_step: tuple[float, float] = (0.25, 0.35)
    jump_speed_ratio: float = 3.0
    """A large step that is this many times as fast as the one before is a jump."""
    hold_lag: tuple[float, float] = (0.3 * SECOND, 15 * SECOND)
    """A localiser's correction that lags by less is waited for, and one by more is lost."""
    static_conflict_window: int = SECOND
    """A static transform that is replaced this soon has two publishers, not a new calibration."""
    min_oscillations: int = 3


TUNING = GeometryTuning()
