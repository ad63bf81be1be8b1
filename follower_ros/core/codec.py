"""Records as plain values and back, for the store and the caches. Nothing is pickled.

It goes by a dataclass's fields, so a field that is added with a default needs no change here,
and what was written before it still reads.
"""

import dataclasses
import functools
import json
import sys
import types
import typing
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from follower_ros.core.encounter import NO_BOX, Blocks, Box, Encounter, View

_HALF = np.dtype("<f2")


class EncodedEncounter(NamedTuple):
    """An encounter less its pictures, as numbers, text and one run of bytes."""

    id: str
    source: str
    fingerprint: str
    start: int
    end: int
    frames: int
    revision: int
    frame_id: str
    width: int
    height: int
    track: str
    visible_with: str
    """JSON: ids."""
    views: str
    """JSON: [stamp, *box, *crop] of each view, as x, y, width, height. Format 2 had no crop."""
    layout: str
    """JSON: {block: length} of the encounter, and of one view."""
    checksum: int
    """CRC-32 of the features."""
    features: bytes
    """Little-endian float16: the encounter's blocks, then each view's."""
    details: str
    """JSON: {field: value} of every other field that differs from its default."""


_DETAILS = [
    field
    for field in dataclasses.fields(Encounter)
    if field.name not in {*EncodedEncounter._fields, "blocks", "frame_size"}
]


def to_json(value: object) -> str:
    """Dataclasses become objects, tuples become lists, and NumPy's numbers plain ones."""
    return json.dumps(value, default=_unknown_to_json, separators=(",", ":"))


def from_plain(kind: Any, value: Any) -> Any:
    """A value of that type from what `to_json` made of it, once that is parsed."""
    return _reader(kind)(value)


def encode_encounter(encounter: Encounter) -> EncodedEncounter:
    own, of_view = encounter.blocks, encounter.views[0].blocks
    parts = [*own.values(), *(view.blocks[name] for view in encounter.views for name in of_view)]
    features = np.concatenate(parts).astype(_HALF).tobytes()
    details = {f.name: v for f in _DETAILS if (v := getattr(encounter, f.name)) != f.default}
    return EncodedEncounter(
        id=encounter.id,
        source=encounter.source,
        fingerprint=encounter.fingerprint,
        start=int(encounter.start),
        end=int(encounter.end),
        frames=int(encounter.frames),
        revision=int(encounter.revision),
        frame_id=encounter.frame_id,
        width=int(encounter.frame_size[0]),
        height=int(encounter.frame_size[1]),
        track=encounter.track,
        visible_with=to_json(encounter.visible_with),
        views=to_json([[view.stamp, *view.box, *view.crop] for view in encounter.views]),
        layout=to_json([{name: len(b) for name, b in blocks.items()} for blocks in (own, of_view)]),
        checksum=zlib.crc32(features),
        features=features,
        details=to_json(details),
    )


def decode_encounter(encoded: EncodedEncounter, pictures: Sequence[bytes] = ()) -> Encounter:
    """Raises ValueError, TypeError or LookupError for what cannot have been encoded here."""
    own, of_view = _slices(encoded.layout)
    places = json.loads(encoded.views)
    values = _features(encoded)
    own_length = max(part.stop for part in own.values())
    by_view = values[own_length:].reshape(len(places), -1) if of_view else [values] * len(places)
    views = zip(places, pictures or [b""] * len(places), by_view, strict=True)
    readers = _field_readers(Encounter)
    return Encounter(
        id=encoded.id,
        source=sys.intern(encoded.source),
        fingerprint=sys.intern(encoded.fingerprint),
        start=encoded.start,
        end=encoded.end,
        blocks=_cut(values, own),
        views=tuple(
            View(stamp, Box(*boxes[:4]), picture, _cut(part, of_view), Box(*boxes[4:] or NO_BOX))
            for (stamp, *boxes), picture, part in views
        ),
        frames=encoded.frames,
        revision=encoded.revision,
        frame_id=sys.intern(encoded.frame_id),
        frame_size=(encoded.width, encoded.height),
        track=encoded.track,
        visible_with=tuple(json.loads(encoded.visible_with)),
        **{name: readers[name](v) for name, v in dict(json.loads(encoded.details)).items()},
    )


def decode_blocks(encoded: EncodedEncounter) -> Blocks:
    """Only the encounter's own blocks, which is quicker."""
    return _cut(_features(encoded), _slices(encoded.layout)[0])


def _features(encoded: EncodedEncounter) -> Any:
    if zlib.crc32(encoded.features) != encoded.checksum:
        raise ValueError(f"the features of encounter {encoded.id} fail their checksum")
    return np.frombuffer(encoded.features, _HALF)


def _unknown_to_json(value: Any) -> Any:
    return vars(value) if dataclasses.is_dataclass(value) else value.item()


@functools.cache
def _field_readers(kind: Any) -> dict[str, Callable[[Any], Any]]:
    return {name: _reader(hint) for name, hint in typing.get_type_hints(kind).items()}


@functools.cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:  # only `X | None`
        present = _reader(parts[0])
        return lambda value: None if value is None else present(value)
    if origin is tuple:  # only of one type
        item = _reader(parts[0])
        return lambda values: tuple(map(item, values))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = _field_readers(kind)
        return lambda values: kind(**{name: fields[name](v) for name, v in dict(values).items()})
    if hasattr(kind, "_fields"):
        items = _field_readers(kind).values()
        return lambda values: kind(*(read(v) for read, v in zip(items, values, strict=False)))
    return lambda value: value


def _cut(values: Any, slices: dict[str, slice]) -> Blocks:
    return {name: values[part] for name, part in slices.items()}


@functools.lru_cache
def _slices(layout: str) -> list[dict[str, slice]]:
    def of(lengths: dict[str, int]) -> dict[str, slice]:
        ends = np.cumsum(list(lengths.values()), dtype=int).tolist()
        return {
            name: slice(end - lengths[name], end) for name, end in zip(lengths, ends, strict=True)
        }

    return [of(lengths) for lengths in json.loads(layout)]
