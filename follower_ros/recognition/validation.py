"""Refuses encounters that would spoil memory."""

import numpy as np

from follower_ros.core.encounter import CLASS, MAX_VIEWS, WHOLE, Blocks, Encounter
from follower_ros.errors import InvalidInput, WrongEmbedder
from follower_ros.recognition.memory import Memory

_MAX_ID_LENGTH = 200
_MAX_BLOCK_LENGTH = 1 << 17
_MAX_PICTURE_BYTES = 2 << 20


def check_embedder(stored: str, offered: str, source: str) -> None:
    if stored and offered != stored:
        raise WrongEmbedder(
            f"{source} embeds with {offered}, but the store was made with {stored}. Go back to "
            "that embedder, use another store, or convert it with `follower memory reembed`."
        )


def check_encounter(memory: Memory, encounter: Encounter) -> None:
    check_embedder(memory.fingerprint, encounter.fingerprint, encounter.source)
    problem = _problem(memory, encounter)
    if problem:
        raise InvalidInput(f"An encounter from {encounter.source[:200]} {problem}.")


def _problem(memory: Memory, encounter: Encounter) -> str:
    if not (0 < len(encounter.id) <= _MAX_ID_LENGTH and encounter.fingerprint):
        return "lacks a usable id or fingerprint"
    if not 1 <= len(encounter.views) <= MAX_VIEWS:
        return f"has {len(encounter.views)} views, not 1 to {MAX_VIEWS}"
    if any(len(view.picture) > _MAX_PICTURE_BYTES for view in encounter.views):
        return "has a picture of over 2 MB"
    if WHOLE not in encounter.blocks or CLASS not in encounter.blocks:
        return f"lacks the feature block {WHOLE} or {CLASS}"
    model = memory.encounters.newest() or encounter
    pairs = [(encounter.blocks, model.blocks)]
    pairs += [(view.blocks, model.views[0].blocks) for view in encounter.views]
    for blocks, expected in pairs:
        if _sizes(blocks) != _sizes(expected):
            return f"has features of sizes {_sizes(blocks)}, not {_sizes(expected)}"
    values = [block for blocks, _ in pairs for block in blocks.values()]
    if not all(0 < len(block) <= _MAX_BLOCK_LENGTH for block in values):
        return "has an empty or oversized feature block"
    if not np.isfinite(np.concatenate(values)).all():
        return "has features that are not finite"
    return ""


def _sizes(blocks: Blocks) -> dict[str, int]:
    return {name: len(block) for name, block in blocks.items()}
