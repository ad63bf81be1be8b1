"""An encounter made by hand: one thing is followed from its start to its stop, and never cut."""

from collections.abc import Container, Sequence

from follower_ros.vision.proposals import Proposal, Step
from follower_ros.vision.regions import off_centre


class Capture:
    def __init__(self, encounter_id: str) -> None:
        self.encounter_id = encounter_id
        self.track = ""

    def subject(
        self, step: Step, tracks: Sequence[Proposal], followed: Container[str]
    ) -> list[Proposal]:
        """The track to capture, if it is in this frame. Another is chosen once it is lost."""
        if tracks and self.track not in followed:
            self.track = min(tracks, key=lambda track: off_centre(track.box, step.region)).track
        return [track for track in tracks if track.track == self.track]
