import dataclasses
import json
import types
import typing
from collections.abc import Mapping

import numpy as np
import pytest

from follower_ros.core import codec
from follower_ros.core.encounter import Encounter
from follower_ros.core.sighting import Sighting


def made_up(kind, rng):
    """A value of that type in which no field has its default."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return made_up(parts[0], rng)
    if origin is Mapping:
        return {name: rng.normal(size=n).astype(np.float16) for name, n in {"z": 3, "a": 5}.items()}
    if origin is tuple:
        return tuple(made_up(parts[0], rng) for _ in parts)
    if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
        hints = typing.get_type_hints(kind).items()
        return kind(
            **{
                name: not getattr(kind, name, False) if hint is bool else made_up(hint, rng)
                for name, hint in hints
            }
        )
    number = int(rng.integers(2, 2**62))
    return {int: number, float: rng.random(), str: f'茶 "{number}', bytes: rng.bytes(9)}[kind]


def comparable(value):
    if dataclasses.is_dataclass(value):
        return type(value), comparable(vars(value))
    if isinstance(value, dict):
        return [(name, comparable(item)) for name, item in value.items()]
    if isinstance(value, tuple):
        return type(value), [comparable(item) for item in value]
    return (value.dtype, value.tolist()) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize("seed", range(3))
def test_every_field_of_an_encounter_comes_back(seed):
    encounter = made_up(Encounter, np.random.default_rng(seed))
    pictures = [view.picture for view in encounter.views]
    again = codec.decode_encounter(codec.encode_encounter(encounter), pictures)
    assert comparable(again) == comparable(encounter)


@pytest.mark.parametrize("seed", range(3))
def test_every_field_of_a_sighting_comes_back(seed):
    sighting = made_up(Sighting, np.random.default_rng(seed))
    again = codec.from_plain(Sighting, json.loads(codec.to_json(sighting)))
    assert comparable(again) == comparable(sighting)


def test_changed_features_are_noticed():
    encoded = codec.encode_encounter(made_up(Encounter, np.random.default_rng(0)))
    with pytest.raises(ValueError, match="checksum"):
        codec.decode_encounter(encoded._replace(features=encoded.features[::-1]))
