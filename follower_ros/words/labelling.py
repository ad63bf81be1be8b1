"""The hyponymy paper's function L: a name for each part of a class, more specific than its own."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from follower_ros.classes.suggested_names import ClassToName
from follower_ros.core.identity import MAX_NAME_LENGTH, name_key
from follower_ros.words.matching import Matcher, PictureEmbedding

_SAMPLE = 200


def name_classes(
    matcher: Matcher, tree: Sequence[ClassToName], readings: Mapping[str, PictureEmbedding]
) -> list[str]:
    """A name that no other class has for each one without, or nothing if no word surely fits.

    Parents come before their children. Parts that are of one kind get its word and a number.
    """
    vocabulary = matcher.vocabulary
    members: dict[str, list[PictureEmbedding]] = defaultdict(list)
    for entry in reversed(tree):
        members[entry.id] += [readings[i] for i in entry.object_ids if i in readings]
        members[entry.parent_id] += members[entry.id]
    kinds: dict[str, int | None] = {}  # each class's word, or else that of the nearest above it
    words: dict[str, str] = {}
    for entry in tree:
        above, own = kinds.get(entry.parent_id), vocabulary.find(entry.name)
        if not entry.name and (sample := members[entry.id]):
            own = matcher.word_for(sample[:: -(-len(sample) // _SAMPLE)], above)
            if own is not None and own != above:
                words[entry.id] = vocabulary.words[own]
        kinds[entry.id] = above if own is None else own
    return _distinct(tree, words)


def _distinct(tree: Sequence[ClassToName], words: Mapping[str, str]) -> list[str]:
    taken = {name_key(entry.name) for entry in tree}
    among_siblings = Counter((entry.parent_id, words.get(entry.id)) for entry in tree)
    names = []
    for entry in tree:
        name = word = words.get(entry.id, "")
        if word and (name_key(word) in taken or among_siblings[entry.parent_id, word] > 1):
            first = 2 if name_key(word) in taken else 1
            numbered = (f"{word[: MAX_NAME_LENGTH - 6]} {n}" for n in itertools.count(first))
            name = next(free for free in numbered if name_key(free) not in taken)
        taken.add(name_key(name))
        names.append(name)
    return names
