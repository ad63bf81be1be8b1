"""Ids and names, and how what a person typed is matched to them."""

import unicodedata
import uuid
from collections.abc import Iterable

from follower_ros.errors import InvalidInput, NotFound

MAX_NAME_LENGTH = 100
SHORT_ID_LENGTH = 8
_SHORTEST_PREFIX = 6


def new_id() -> str:
    return str(uuid.uuid4())


def derived_id(*parts: object) -> str:
    """An id that is the same whenever its parts are, so that replays and retries agree."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, "/".join(map(str, parts))))


def short(full_id: str) -> str:
    return full_id[:SHORT_ID_LENGTH]


def clean_name(text: str) -> str:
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


def match_id(text: str, ids: Iterable[str], what: str) -> str:
    """The one id that starts with `text`. `what` names the kind of thing in the error."""
    prefix = text.strip().lower()
    found = [i for i in ids if i.startswith(prefix)] if len(prefix) >= _SHORTEST_PREFIX else []
    if not found:
        raise NotFound(f"There is no {what} {text[:MAX_NAME_LENGTH]!r}.")
    if len(found) > 1:
        raise InvalidInput(f"{len(found)} {what} ids start with {prefix}; give more of the id.")
    return found[0]
