"""Looking things up in memory, for a person."""

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import name_key
from follower_ros.recognition.memory import Memory

_PLACES = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the middle", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)
_SHORTEST_ID_QUERY = 4  # shorter texts are the start of too many ids to be meant as one


def search(memory: Memory, query: str, named_only: bool) -> list[str]:
    """Objects whose name holds the query or whose id starts with it, the last seen first."""
    key = name_key(query)
    by_id = len(key) >= _SHORTEST_ID_QUERY
    found = [
        record.id
        for record in memory.objects.values()
        if record.name or not named_only
        if not key or key in name_key(record.name) or (by_id and record.id.startswith(key))
    ]
    return sorted(found, key=lambda i: -memory.placements[memory.last_seen(i)].number)


def place_in_picture(encounter: Encounter) -> str:
    box, (width, height) = encounter.latest.box, encounter.frame_size
    column = min(int(3 * (box.x + box.width / 2) / max(width, 1)), 2)
    row = min(int(3 * (box.y + box.height / 2) / max(height, 1)), 2)
    return _PLACES[row][column]
