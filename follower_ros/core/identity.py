"""Ids and names, and how what a person typed is matched to them."""

import difflib
import functools
import unicodedata
import uuid
from collections.abc import Iterable

from follower_ros.errors import InvalidInput, NotFound

MAX_NAME_LENGTH = 100
SHORT_ID_LENGTH = 8
_SHORTEST_PREFIX = 6
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0\ufffc"  # not spaces to Unicode, yet drawn as such
_STROKED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
)


def new_id() -> str:
    return str(uuid.uuid4())


def derived_id(*parts: object) -> str:
    """An id that is the same whenever its parts are, so that replays and retries agree."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, "/".join(map(str, parts))))


def short(full_id: str) -> str:
    return full_id[:SHORT_ID_LENGTH]


def clean_name(text: str) -> str:
    """A name that a person has just given, as it is stored."""
    name = stored_name(text)
    if all(
        unicodedata.category(c) in ("Cf", "Mn", "Me", "Zs") or c in _BLANK_LETTERS for c in name
    ):
        raise InvalidInput("The name has no visible character.")
    return name


def stored_name(text: str) -> str:
    """A name as it is stored: any script, composed, with single spaces."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not name:
        raise InvalidInput("The name is empty.")
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidInput(f"A name has at most {MAX_NAME_LENGTH} characters, not {len(name)}.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InvalidInput("A name cannot hold control characters.")
    return name


def name_key(text: str) -> str:
    """Two names are one when their keys are equal: letter case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@functools.lru_cache(maxsize=1 << 14)
def search_key(text: str) -> str:
    """As `name_key`, but accents do not count either."""
    letters = unicodedata.normalize("NFKD", name_key(text))
    return "".join(c for c in letters if not unicodedata.combining(c)).translate(_STROKED)


def near_names(text: str, names: Iterable[str], most: int = 3) -> list[str]:
    """The names that a person who typed `text` may have meant, the likeliest first."""
    wanted, keys = search_key(text[:MAX_NAME_LENGTH]), {name: search_key(name) for name in names}
    if not wanted:
        return []
    within = (k for k in keys.values() if wanted in k or f" {k} " in f" {wanted} ")
    near = sorted(within, key=lambda key: abs(len(key) - len(wanted)))[:most]
    near += difflib.get_close_matches(wanted, set(keys.values()), most, cutoff=0.65)
    return sorted((n for n in keys if keys[n] in near), key=lambda n: near.index(keys[n]))[:most]


def typed_id(text: str) -> str:
    """The id, or its start, in what was typed. An unnamed object is shown as "object 7ecfdf04"."""
    return text.strip().lower().removeprefix("object ").strip()


def match_id(text: str, ids: Iterable[str], what: str) -> str:
    """The one id that starts with `text`. `what` names the kind of thing in the error."""
    prefix = typed_id(text)
    found = [i for i in ids if i.startswith(prefix)] if len(prefix) >= _SHORTEST_PREFIX else []
    if not found:
        raise NotFound(f"There is no {what} {text[:MAX_NAME_LENGTH]!r}.")
    if len(found) > 1:
        raise InvalidInput(f"{len(found)} {what} ids start with {prefix}; give more of the id.")
    return found[0]
