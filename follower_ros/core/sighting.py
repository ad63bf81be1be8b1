"""That something is in view: the other thing, besides encounters, that a camera gives."""

from dataclasses import dataclass

from follower_ros.core.encounter import Box
from follower_ros.core.place import Place


@dataclass(frozen=True)
class Sighting:
    """One thing in one frame. Unlike an encounter, it is no evidence of identity."""

    stamp: int
    source: str
    """The camera (its embedding node), or the file that the frame came from."""
    frame_id: str
    frame_size: tuple[int, int]
    box: Box
    track: str
    encounter_id: str
    """The encounter that its latest look belongs to. Empty until it has been embedded."""
    object_id: str = ""
    """Empty until that encounter is taken for a stored object."""
    name: str = ""
    status: str = ""
    """That of the encounter's latest recognition. Empty until there is one."""
    confidence: float = 0.0
    place: Place | None = None
    """None without depth."""
    continues: str = ""
    """The encounter that its own continues, whose name holds until its own is recognised."""
    doubtful: bool = False
    """It may be no object at all, and so counts only if it is taken for a known one."""
    maybe: str = ""
    """The likeliest taught name, when the evidence is short of giving it."""
    maybe_confidence: float = 0.0
