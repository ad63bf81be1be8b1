"""The hyponymy paper's R: pictures of a class, found by its name in a folder of the user's."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from follower_ros.core.files import reading
from follower_ros.core.identity import search_key
from follower_ros.core.progress import track
from follower_ros.errors import InvalidInput
from follower_ros.sources.folders import folders_in, photos_in
from follower_ros.words.encoder import Encoder
from follower_ros.words.matching import Matcher, clean_query, match_scores, prompt
from follower_ros.words.vocabulary import Vocabulary, singulars

MAX_SEARCHED = 20_000


def retrieve(
    folder: Path,
    names: Sequence[str],
    limit: int,
    read: Callable[[Path], bytes],
    warn: Callable[[str], None],
) -> dict[str, list[Path]]:
    """For each name, the photos of the sub-folders of that name, or else those that fit it best.

    `read` gives a photo as a JPEG. A picture goes to one name at most.
    """
    with reading(folder):
        photos = _photos_below(folder)
    if not photos:
        raise InvalidInput(f"There are no photos in {folder}.")
    found: dict[str, list[Path]] = {name: [] for name in names}
    forms, unfiled = {form: name for name in names for form in _forms(name)}, list[Path]()
    for photo in photos:
        inner_first = photo.relative_to(folder.parent).parts[-2::-1]
        filed = (forms[f] for part in inner_first for f in _forms(part) if f in forms)
        found.get(next(filed, ""), unfiled).append(photo)
    found = {name: own[:: max(len(own) // limit, 1)] for name, own in found.items()}
    if unfiled and not all(found.values()):
        fitting = _by_words(unfiled, names, read, warn)
        found = {name: own or fitting[name] for name, own in found.items()}
    return {name: own[:limit] for name, own in found.items()}


def _forms(name: str) -> list[str]:
    return singulars(" ".join(re.split(r"[\s_-]+", search_key(name))))


def _photos_below(folder: Path) -> list[Path]:
    folders, seen = [folder], {folder.resolve()}
    for outer in folders:
        inner = {one.resolve(): one for one in folders_in(outer)}
        folders += [one for real, one in inner.items() if real not in seen]
        seen |= inner.keys()
    return [photo for one in folders for photo in photos_in(one)]


def _by_words(
    photos: Sequence[Path],
    names: Sequence[str],
    read: Callable[[Path], bytes],
    warn: Callable[[str], None],
) -> dict[str, list[Path]]:
    """The test is that of `search`, so a folder with no such thing gives nothing."""
    if len(photos) > MAX_SEARCHED:
        raise InvalidInput(
            f"Up to {MAX_SEARCHED:,} photos are searched by name, not {len(photos):,}. Put each"
            " class's in a sub-folder of its name."
        )
    prompts, encoder = [prompt(clean_query(name)) for name in names], Encoder("auto", threads=2)
    try:
        vocabulary = Vocabulary()
        words, texts = vocabulary.vectors(encoder.texts), encoder.texts(prompts)
        matcher, scored = Matcher(vocabulary, words, words), []
        for photo in track(photos, "Reading photos", len(photos)):
            try:
                picture = matcher.read(encoder.picture(read(photo)).astype(np.float16))
            except InvalidInput as error:
                warn(str(error))
                continue
            scores = [float(match_scores(text, [picture])[0]) for text in texts]
            scored.append((max(scores), names[int(np.argmax(scores))], photo))
    finally:
        encoder.close()
    scored.sort(reverse=True)
    return {name: [p for score, own, p in scored if score and own == name] for name in names}
