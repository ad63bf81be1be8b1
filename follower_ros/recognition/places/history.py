"""Where an object has lain, read from the place records of its encounters.

So a history follows merges, corrections, rejections and undo as those records do.
"""

from collections.abc import Sequence
from typing import NamedTuple

from follower_ros.core.place import Place, fuse
from follower_ros.core.place_tuning import TUNING
from follower_ros.recognition.records import PlaceRecord


class Stay(NamedTuple):
    """Times are seconds on the robot's clock."""

    place: Place
    first_seen: float
    last_seen: float
    gone_at: float | None = None
    record_ids: tuple[str, ...] = ()
    """Those that tell when it began and ended."""


def stays_of(records: Sequence[PlaceRecord], present: PlaceRecord) -> list[Stay]:
    """The oldest first. A glimpse may be a mistake, and counts only as the `present` place."""
    parts = [
        Stay(r.place, r.began, r.time, r.gone_at, (r.id,))
        for r in records
        if r is present
        or (r.place.measurements >= TUNING.min_measurements and r.time <= present.time)
    ]
    parts += [Stay(*earlier, record_ids=(r.id,)) for r in records for earlier in r.earlier]
    stays: list[Stay] = []
    for part in sorted(parts, key=lambda part: part.last_seen):
        last = stays[-1] if stays else None
        left = last and last.gone_at is not None and last.gone_at <= part.first_seen
        if last and not left and last.place.coincides(part.place):
            first = min(last, part, key=lambda stay: stay.first_seen)
            stays[-1] = part._replace(
                place=fuse([last.place, part.place]),
                first_seen=first.first_seen,
                record_ids=(first.record_ids[0], *part.record_ids),
            )
        else:
            stays.append(part)
    return stays[-TUNING.max_stays :]


def usual_places(stays: Sequence[Stay]) -> list[Stay]:
    """The latest stay at each spot but the last, by the time spent there in all, the most first."""
    spots: list[list[Stay]] = []
    for stay in reversed(stays):
        if same := next((spot for spot in spots if spot[0].place.coincides(stay.place)), None):
            same.append(stay)
        else:
            spots.append([stay])

    def time_there(spot: list[Stay]) -> float:
        return sum(max(stay.last_seen - stay.first_seen, TUNING.shortest_stay) for stay in spot)

    return [spot[0] for spot in sorted(spots[1:], key=time_there, reverse=True)]
