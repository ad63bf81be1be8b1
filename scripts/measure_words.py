"""How well search and suggested names do, on the things of descriptions.yaml.

./run exec python scripts/measure_words.py DATA

DATA is the folder of the evaluation data. Each thing is known by one picture, at the store's size.
"""

import io
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from follower_ros.words.encoder import Encoder
from follower_ros.words.index import WordIndex
from follower_ros.words.matching import Matcher, prompt
from follower_ros.words.vocabulary import Vocabulary

_STORED_SIDE = 256


def stored_picture(folder: Path) -> bytes:
    image, file = Image.open(min(folder.rglob("*.jpg"))).convert("RGB"), io.BytesIO()
    image.thumbnail((_STORED_SIDE, _STORED_SIDE))
    image.save(file, "JPEG", quality=85)
    return file.getvalue()


def measure(data: Path, shelf: dict[str, Any], encoder: Encoder, matcher: Matcher) -> str:
    present, absent, index = shelf["present"], shelf["absent"], WordIndex()
    index.follow({folder: folder for folder in present})
    for folder in present:
        vector = encoder.picture(stored_picture(data / folder))
        index.note(folder, matcher.read(vector.astype(np.float16)))

    def best(description: str) -> str:
        found = index.search(encoder.texts([prompt(description)])[0], 1)
        return found[0][0] if found else ""

    missed = [words[0] for folder, words in present.items() if best(words[0]) != folder]
    imagined = [description for description in absent if best(description)]
    suggested = index.suggestions()
    wrong = [f"{w} for {present[f][0]}" for f, w in suggested.items() if w not in present[f][1:]]
    return (
        f"  first for {len(present) - len(missed)} of {len(present)}; not for {missed}\n"
        f"  nothing fits {len(absent) - len(imagined)} of {len(absent)} absent; not {imagined}\n"
        f"  {len(suggested)} get a suggestion, {len(suggested) - len(wrong)} right; not {wrong}"
    )


def main(data: Path) -> None:
    shelves = yaml.safe_load(Path(__file__).with_name("descriptions.yaml").read_text())
    with closing(Encoder()) as encoder:
        vocabulary = Vocabulary()
        words = vocabulary.vectors(encoder.texts)
        for name, shelf in shelves.items():
            print(name, measure(data, shelf, encoder, Matcher(vocabulary, words, words)), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
