"""The locating stage: places for sightings and encounters, and the camera's free space."""

import zlib
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from follower_ros.core.encounter import OBJECT_LIKE, SECOND, Box, Encounter, Image
from follower_ros.core.free_space import FreeSpace
from follower_ros.core.identity import derived_id
from follower_ros.core.observation import Depth
from follower_ros.core.place import Place, fuse
from follower_ros.core.pose import Points, Pose
from follower_ros.core.recent import Recent
from follower_ros.core.sighting import Sighting
from follower_ros.sources.synchronizer import PATIENCE
from follower_ros.vision.locating import locate
from follower_ros.vision.proposals import Step
from follower_ros.vision.tuning import DETECT, LOCATE

_MOST_WAITING, _KEPT, _ENCOUNTERS_KEPT = 20, 32, 1024
_EDGE = 2
_FREE_SPACE_CELLS = 80


class Epochs:
    """Names each stretch of unbroken localisation: "RUN:JUMPS".

    A jump of the pose counts up. A gap, in which anything may have happened, begins a new run.
    """

    def __init__(self) -> None:
        self._run, self._jumps = "", 0
        self._last: tuple[int, Pose] | None = None
        self._velocity: Points | None = None

    def at(self, time: int, pose: Pose, image: Image) -> str:
        seconds = (time - self._last[0]) / SECOND if self._last else np.inf
        if not seconds:  # The same frame again, with detections that came late.
            return f"{self._run}:{self._jumps}"
        if (
            self._last
            and 0 < seconds <= LOCATE.max_gap_seconds
            and self._follows(self._last[1], pose, seconds)
        ):
            self._velocity = np.subtract(pose.translation, self._last[1].translation) / seconds
        elif 0 < seconds <= LOCATE.jump_seconds:
            self._jumps += 1
            self._velocity = None
        else:
            # Pixels are in the name because simulated time gives every run the same stamps.
            run = derived_id(time, pose, zlib.crc32(image[::8, ::8].tobytes()))
            self._run, self._jumps, self._velocity = run[:8], 0, None
        self._last = time, pose
        return f"{self._run}:{self._jumps}"

    def _follows(self, last: Pose, pose: Pose, seconds: float) -> bool:
        step = np.subtract(pose.translation, last.translation)
        if self._velocity is None:
            off, reach = np.linalg.norm(step), LOCATE.max_speed * seconds
        else:
            off = min(np.linalg.norm(step), np.linalg.norm(step - self._velocity * seconds))
            reach = LOCATE.max_acceleration * seconds**2
        return bool(
            off <= min(LOCATE.leeway + reach, LOCATE.max_stride)
            and (last.inverse() @ pose).angle <= LOCATE.turn_leeway + LOCATE.max_turn_rate * seconds
        )


@dataclass
class _Track:
    """The measurements of one thing since it last moved."""

    place: Place | None = None
    measured: int = 0
    due: int = 0
    agreeing: deque[Place] = field(default_factory=lambda: deque(maxlen=_KEPT))
    outliers: list[Place] = field(default_factory=list)
    whole: bool = False
    """Whether they are of the whole thing, and not of a part that the edge or holes left."""

    def add(self, time: int, place: Place, whole: bool) -> None:
        if self.place is None or self.place.epoch != place.epoch or whole > self.whole:
            self._begin([place], whole)
        elif self._agrees(self.place, place, whole):
            self.outliers = []
            if whole == self.whole:
                self.agreeing.append(place)
        elif len(self.outliers) + 1 >= min(LOCATE.outliers, len(self.agreeing)):
            self._begin([*(one for one in self.outliers if one.coincides(place)), place], whole)
        else:
            self.outliers.append(place)
        fused = fuse(self.agreeing)
        self.place = replace(
            fused, seen_from=place.seen_from, measurements=fused.measurements if self.whole else 1
        )
        rest = 0 if self.outliers else min(LOCATE.rest * (len(self.agreeing) - 1), LOCATE.max_rest)
        self.measured, self.due = time, time + max(rest, 1)

    def _agrees(self, known: Place, place: Place, whole: bool) -> bool:
        cut_off = 0 if whole and self.whole else known.extent / 2
        return known.distance(place) <= known.tolerance(place) + cut_off

    def _begin(self, places: list[Place], whole: bool) -> None:
        self.agreeing, self.outliers, self.whole = deque(places, _KEPT), [], whole


class Locator:
    """One camera. A frame whose depth or transform is late is measured with a later one."""

    def __init__(self) -> None:
        self.free_space: FreeSpace | None = None
        """Set by about two frames a second, and None after the others."""
        self._epochs, self._epoch = Epochs(), ""
        self._tracks: dict[str, _Track] = {}
        self._encounters: Recent[str, Place] = Recent(_ENCOUNTERS_KEPT)
        self._waiting: deque[tuple[Step, Sequence[Sighting], bool]] = deque(maxlen=_MOST_WAITING)
        self._free_space_due = 0

    def follow(self, step: Step, sightings: Sequence[Sighting], complete: bool) -> list[Sighting]:
        """One frame's sightings with their places. `complete`: they are all that it shows."""
        self.free_space = None
        if step.sampled:
            self._waiting.append((step, sightings, complete))
        for waiting in list(self._waiting):
            if step.time - waiting[0].time > PATIENCE or self._measure(*waiting):
                # Measurements go in order, so the frames before this one have missed their turn.
                while self._waiting.popleft() is not waiting:
                    pass
        self._tracks = {
            name: track
            for name, track in self._tracks.items()
            if step.time - track.measured <= LOCATE.max_age
        }
        return [replace(sighting, place=self._place_of(sighting)) for sighting in sightings]

    def interrupt(self) -> None:
        """The next frame does not follow on from the last."""
        self._epochs, self._tracks, self._free_space_due = Epochs(), {}, 0
        self._waiting.clear()

    def placed(self, encounters: Iterable[Encounter]) -> list[Encounter]:
        return [replace(e, place=self._encounters.get(e.id)) for e in encounters]

    def _place_of(self, sighting: Sighting) -> Place | None:
        track = self._tracks.get(sighting.track)
        if not (track and track.place) or track.place.epoch != self._epoch:
            return None
        return track.place

    def _measure(self, step: Step, sightings: Sequence[Sighting], complete: bool) -> bool:
        """False while something is missing."""
        seen = step.observation
        pose = seen.pose
        if pose is None and seen.has_map:
            return False
        due = [s for s in sightings if not (pose and self._rests(s, step.time))]
        sweep = bool(pose and complete and step.time >= self._free_space_due)
        camera = seen.camera
        depth = seen.depth if camera and (due or sweep) else None
        if depth is None and (due or sweep):
            return False
        self._epoch = self._epochs.at(step.time, pose, seen.image) if pose else ""
        if camera and depth is not None:
            for sighting in due:
                lens = pose or Pose(seen.geometry.optical_frame or seen.frame_id)
                place = locate(sighting.box, depth, camera, lens, bool(pose))
                if place:
                    whole = _is_whole(sighting.box, depth)
                    self._add(step.time, sighting.track, replace(place, epoch=self._epoch), whole)
            if pose and sweep:
                self._free_space_due = step.time + LOCATE.free_space_period
                nearest = _nearest_in_cells(depth, step.region)
                cells = camera.resized(*nearest.shape[::-1])
                self.free_space = FreeSpace(pose, cells, nearest, self._epoch)
        self._credit_encounters(sightings)
        return True

    def _rests(self, sighting: Sighting, time: int) -> bool:
        return bool(self._place_of(sighting)) and time < self._tracks[sighting.track].due

    def _add(self, time: int, track: str, place: Place, whole: bool) -> None:
        # Without a map nothing tells how the camera has moved, so there is nothing to fuse.
        if track not in self._tracks or not place.in_map:
            self._tracks[track] = _Track()
        self._tracks[track].add(time, place, whole)

    def _credit_encounters(self, sightings: Sequence[Sighting]) -> None:
        for sighting in sightings:
            if sighting.encounter_id and (place := self._place_of(sighting)):
                self._encounters[sighting.encounter_id] = place


def _is_whole(box: Box, depth: Depth) -> bool:
    (height, width), right, bottom = depth.shape, box.x + box.width, box.y + box.height
    inside = min(box.x, box.y, width - right, height - bottom) >= _EDGE
    return inside and bool(
        np.isnan(depth[box.y : bottom : 2, box.x : right : 2]).mean() < LOCATE.max_holes
    )


def _nearest_in_cells(depth: Depth, region: Box) -> Depth:
    height, width = depth.shape
    watched = np.full_like(depth, np.nan)
    part = np.s_[region.y : region.y + region.height, region.x : region.x + region.width]
    watched[part] = depth[part]
    cell = max(max(width, height) / _FREE_SPACE_CELLS, 1)
    for axis, length in enumerate((height, width)):
        starts = np.linspace(0, length, max(round(length / cell), 1), endpoint=False).astype(int)
        watched = np.fmin.reduceat(watched, starts, axis=axis)
    return watched


def unless_furniture(encounter: Encounter) -> Encounter:
    """What is that large every way is doubtful, and so is found only if it was taught."""
    box = encounter.place and encounter.place.box
    if not (box and min(box.size) >= DETECT.furniture_metres):
        return encounter
    return replace(encounter, objectness=min(encounter.objectness, 0.9 * OBJECT_LIKE))
