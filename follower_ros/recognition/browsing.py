"""Looking things up in memory, for a person."""

import re
from collections.abc import Iterable
from datetime import datetime
from itertools import chain

from follower_ros.core.identity import match_id, search_key, typed_id
from follower_ros.core.place import Place
from follower_ros.core.sighting import Sighting
from follower_ros.core.text import coordinates, count, duration
from follower_ros.errors import NotFound
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.places.history import Stay, usual_places
from follower_ros.recognition.places.regions import Area
from follower_ros.recognition.recognizer import Recognizer

_PLACES = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the middle", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)
_SHORTEST_ID_QUERY = 4  # shorter texts are the start of too many ids to be meant as one
_BETWEEN_WORDS = re.compile(r"[\s_.,/-]+")
_EARLIEST_DATE = 1e9
_EVERYWHERE = Area()


def is_known(memory: Memory, text: str) -> bool:
    """Whether it is a name or an id. `Memory.find` compares one that is not with every name."""
    try:
        return bool(
            memory.named(text) or match_id(text, chain(memory.objects, memory.aliases), "object")
        )
    except NotFound:
        return False


def search(
    recognizer: Recognizer, query: str, named_only: bool, area: Area = _EVERYWHERE
) -> list[str]:
    """Objects whose name has the query's words, or whose id it starts, the last seen first."""
    key, prefix = search_key(query), typed_id(query)
    words = [f" {word}" for word in _BETWEEN_WORDS.split(key) if word]

    def has_it(name: str) -> bool:
        """As it was typed, or with each of its words at the start of one of the name's."""
        if key in name or not (words and name):
            return key in name
        spaced = " " + _BETWEEN_WORDS.sub(" ", name)
        return all(word in spaced for word in words)

    by_id = len(prefix) >= _SHORTEST_ID_QUERY or (prefix and prefix != query.strip().lower())
    return recognizer.sightings.most_recent_first(
        record.id
        for record in recognizer.memory.objects.values()
        if record.name or not named_only
        if has_it(search_key(record.name)) or (by_id and record.id.startswith(prefix))
        if lies_in(recognizer, record.id, area)
    )


def lies_in(recognizer: Recognizer, object_id: str, area: Area) -> bool:
    """What has gone from its place lies nowhere that the robot knows of."""
    if not area:
        return True
    location = recognizer.places.of(object_id)
    return bool(location and not location.gone and area.holds(location.place))


def find_in_class(
    recognizer: Recognizer, class_name: str, object_ids: Iterable[str], area: Area = _EVERYWHERE
) -> tuple[list[str], str]:
    """The members, the last seen first and those never seen last, and the reply as sentences."""
    memory, sightings = recognizer.memory, recognizer.sightings
    present = {memory.resolve(i) for i in object_ids} & memory.objects.keys()
    there = (i for i in sorted(present) if lies_in(recognizer, i, area))
    members, where = sightings.most_recent_first(there, seen_first=True), f" {area}".rstrip()
    if not members:
        raise NotFound(f'The class "{class_name}" holds no object{where}.')
    holds = f'The class "{class_name}" holds {count(len(members), "object")}{where}.'
    return members, f"{holds} {whereabouts(recognizer, members[0])}"


def whereabouts(recognizer: Recognizer, object_id: str) -> str:
    """The reply to `find`, as a sentence."""
    label, last = recognizer.memory.label(object_id), recognizer.sightings.latest(object_id)
    if last is None:
        unseen = f"No camera has seen {label} yet; it is known only from photos or an import."
        return unseen + _place_in_space(recognizer, object_id)
    where = f"through {last.sighting.source}, {_place_in_picture(last.sighting)} of the picture"
    where += "." + _place_in_space(recognizer, object_id)
    if last.in_view:
        return f"{label} is in view now, {where}"
    when = [] if last.seconds_ago is None else [f"{duration(last.seconds_ago)} ago"]
    if last.seen_at > _EARLIEST_DATE:
        when.append(f"at {datetime.fromtimestamp(int(last.seen_at)).astimezone().isoformat(' ')}")
    return f"Last saw {label} {', '.join(when) or 'before the clock was set back'}, {where}"


def elsewhere(recognizer: Recognizer, object_id: str) -> list[Stay]:
    """Where to look for an object that is gone, the likeliest first."""
    location = recognizer.places.of(object_id)
    if not (location and location.gone):
        return []
    usual = usual_places(recognizer.places.history(object_id))
    return [stay for stay in usual if not recognizer.places.alignment.is_doubtful(stay.place.epoch)]


def _at(recognizer: Recognizer, place: Place) -> str:
    region = recognizer.regions.at(place)
    return (
        f"in the {region}, " * bool(region) + f"at {coordinates(place.frame_id, *place.position)}"
    )


def _place_in_space(recognizer: Recognizer, object_id: str) -> str:
    """Sentences, with a space before them."""
    location, now = recognizer.places.of(object_id), recognizer.clock()
    if location is None:
        return ""
    at = _at(recognizer, location.place)
    if location.gone_at is not None:
        ago = f" {duration(now - location.gone_at)} ago" if now >= location.gone_at else ""
        said = f" It is gone: it was {at}, and was not there when the robot looked{ago}."
        usual = [_at(recognizer, stay.place) for stay in elsewhere(recognizer, object_id)[:3]]
        return said + f" It has usually been {'; or '.join(usual)}." * bool(usual)
    doubt = " Localisation has since jumped, so that may be off." if location.doubtful else ""
    return f" Its place is {at}.{doubt}"


def _place_in_picture(sighting: Sighting) -> str:
    box, (width, height) = sighting.box, sighting.frame_size
    column = min(int(3 * (box.x + box.width / 2) / max(width, 1)), 2)
    row = min(int(3 * (box.y + box.height / 2) / max(height, 1)), 2)
    return _PLACES[row][column]
