"""Made-up encounters by the hundred thousand, and stores that are full of them."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import SECOND, WHOLE, Blocks, Encounter
from follower_ros.core.identity import derived_id
from follower_ros.core.observation import Observation
from follower_ros.models.siglip import WIDTH
from follower_ros.recognition import grouping
from follower_ros.recognition.changes import pictured
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import Assignment
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.storage.word_store import WordStore
from follower_ros.tools.synthetic import footage
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.pooling import encounter_of
from follower_ros.vision.tuning import CUT
from follower_ros.words.encoder import FINGERPRINT

PER_OBJECT = 10
"""Encounters of each object in a filled store. Two of them were asked about."""

_OBJECT_SPREAD, _ENCOUNTER_SPREAD = 0.6, 0.25
_OBJECTS_A_COMMIT = 200
_THING_DIGITS = 12


def embedded_templates(embedder: Embedder, count: int) -> list[Encounter]:
    """Real encounters of synthetic things, so that made-up ones have the real blocks and sizes."""
    templates = []
    for seed, thing in enumerate(footage.cast(count)):
        shot = footage.Shot(thing, seed)
        frames = (
            Observation.of(second * SECOND, shot.image(second)) for second in range(CUT.views)
        )
        templates.append(encounter_of(embedder, frames, id=thing.name, source="bench"))
    return templates


class Stock:
    """Objects by number. Each is a template with its features distorted in a way of its own."""

    def __init__(self, templates: Sequence[Encounter]) -> None:
        self._templates = templates
        blocks = {**templates[0].views[0].blocks, **templates[0].blocks}
        self._longest = max(map(len, blocks.values()))

    def encounter(self, thing: int, sighting: int) -> Encounter:
        template = self._templates[thing % len(self._templates)]
        factors = np.exp(
            _OBJECT_SPREAD * self._noise(thing, 0)
            + _ENCOUNTER_SPREAD * self._noise(thing, 1 + sighting)
        )
        return replace(
            template,
            id=_encounter_id(thing, sighting),
            blocks=_distorted(template.blocks, factors),
            views=tuple(replace(v, blocks=_distorted(v.blocks, factors)) for v in template.views),
        )

    def _noise(self, *seed: int) -> NDArray[np.float32]:
        return np.random.default_rng(seed).standard_normal(self._longest, np.float32)


def shows_same_thing(encounter_id: str, other_id: str) -> bool:
    """The truth, for a simulated operator. To a method an id is only a key."""
    return encounter_id[-_THING_DIGITS:] == other_id[-_THING_DIGITS:]


def _encounter_id(thing: int, sighting: int) -> str:
    own, of_thing = derived_id("bench", thing, sighting), derived_id("bench", thing)
    return own[:-_THING_DIGITS] + of_thing[-_THING_DIGITS:]


def fill(folder: Path, stock: Stock, encounters: int) -> None:
    """Bring a store up to that many encounters. Theirs are empty pictures, to spare the disk."""
    with MemoryStore(folder) as store:
        # With the method, the store gets its search vectors as a robot's would.
        memory = Recognizer(RecognitionSettings(), store).memory
        things = range(thing_count(memory), encounters // PER_OBJECT)
        for first in range(0, len(things), _OBJECTS_A_COMMIT):
            with memory.transaction():
                for thing in things[first : first + _OBJECTS_A_COMMIT]:
                    _add_object(memory, stock, thing)


def read_pictures(folder: Path) -> None:
    """Give each object a vector for search, as a robot's have that has been running."""
    rng = np.random.default_rng(0)
    with MemoryStore(folder) as store, closing(WordStore(folder, FINGERPRINT)) as words:
        memory = Memory(store)
        for object_id in memory.objects:
            vector = rng.standard_normal(WIDTH)
            for encounter_id in pictured(memory, object_id):
                words.add(encounter_id, vector / np.linalg.norm(vector))


def thing_count(memory: Memory) -> int:
    """How many of the stock's objects `fill` has put in."""
    count = 0
    while _encounter_id(count, 0) in memory.encounters:
        count += 1
    return count


def _add_object(memory: Memory, stock: Stock, thing: int) -> None:
    encounters = [stock.encounter(thing, sighting) for sighting in range(PER_OBJECT)]
    object_id = ""
    for encounter in encounters:
        number = memory.next_number()
        object_id = object_id or grouping.new_object(memory, encounter.id, number)
        views = tuple(replace(view, picture=b"") for view in encounter.views)
        memory.put(replace(encounter, views=views))
        memory.put(Assignment(encounter.id, number, object_id))
    previous = memory.encounters.get(_encounter_id(thing - 1, 0))
    first = encounters[0]
    for other, same in ((encounters[1], True), (previous, False)):
        if other:
            gap = np.linalg.norm(first.blocks[WHOLE].astype(np.float32) - other.blocks[WHOLE])
            grouping.add_pair(memory, first.id, other.id, same, float(gap), "question")
    tally = memory.tally
    memory.put(
        replace(tally, encounters=tally.encounters + PER_OBJECT, questions=len(memory.pairs))
    )


def _distorted(blocks: Blocks, factors: NDArray[np.float32]) -> Blocks:
    """Signs and lengths stay, so that a histogram is still one, and a unit vector too."""
    result = {}
    for name, block in blocks.items():
        before = block.astype(np.float32)
        after = before * factors[: len(block)]
        result[name] = (after * np.sqrt(before @ before / (after @ after + 1e-12))).astype(
            block.dtype
        )
    return result
