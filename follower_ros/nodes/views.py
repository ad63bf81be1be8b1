"""What each camera last said that it has in view."""

import time

from follower_ros import msg
from follower_ros.recognition.sightings import IN_VIEW_SECONDS


class Views:
    """A camera that was killed or cut off says nothing more, so what it said grows old."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[float, msg.InView]] = {}

    def __len__(self) -> int:
        """The cameras heard from."""
        return len(self._latest)

    def note(self, view: msg.InView) -> None:
        self._latest[view.source] = time.monotonic(), view

    def sightings(self) -> list[msg.Sighting]:
        """Of all cameras, the surest first."""
        since = time.monotonic() - IN_VIEW_SECONDS
        found = (s for at, view in self._latest.values() if at >= since for s in view.sightings)
        return sorted(found, key=lambda sighting: -sighting.confidence)
