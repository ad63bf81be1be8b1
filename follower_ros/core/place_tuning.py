"""The constants that decide where an object is held to be, and when it is gone."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class PlaceTuning:
    # Tolerance. Higher values take a thing that was moved a little for one that was not.
    base_tolerance: float = 0.06
    """Metres by which two measurements of a small, near thing may differ."""
    tolerance_per_metre: float = 0.02
    """Of range: depth gets coarser, and an error of heading counts more."""
    tolerance_per_size: float = 0.35
    """Of a large thing, whose centre shifts with the side that is seen."""
    outlier_tolerances: float = 3.0
    max_size_ratio: float = 1.6

    # Fusion
    min_measurements: int = 3
    """From which a place is well measured. Higher lets more glimpses move an object."""
    max_unstored_records: int = 3
    """Of one object, beside those of its stored encounters. More average more noise out."""
    max_search_radius: float = 1.0
    """Metres around a place within which objects are compared with it."""

    # History
    max_stays: int = 16
    shortest_stay: float = 60.0
    """Seconds that a place counts for at least, when the usual ones are ranked."""

    # A place to stand
    floor_tolerance: float = 0.08
    max_obstacle_height: float = 1.8
    robot_radius: float = 0.3
    """Metres that a spot must be from all obstacles, unless the robot has stood there."""
    max_approach_turn: float = math.radians(75)
    """From the side that was seen. Higher finds nearer spots, but may find one behind a wall."""
    approach_turn_cost: float = 0.1
    """Metres of distance that a radian of that turn is worth."""

    # Absence. A camera checks twice a second, and each miss adds a weight.
    position_error: float = 0.02
    heading_error: float = 0.02
    """Of the camera's pose, in metres and radians. Space must be free this far around a place."""
    gone_threshold: int = 12
    """The sum at which an object is gone. Higher notices later, and is wrong less often."""
    free_space_weight: int = 4
    replaced_weight: int = 2
    undetected_weight: int = 1
    flat_thickness: float = 0.06
    """Metres. Depth cannot tell a thinner thing from the table, so only the detector can."""
    max_view_angle: float = math.radians(25)
    max_range_ratio: float = 1.3
    """With `max_view_angle`: how near its last viewpoint the detector should find it again."""

    # Alignment
    min_displaced_objects: int = 2
    """To show that the map has shifted. One object that is elsewhere may have been moved."""


TUNING = PlaceTuning()
