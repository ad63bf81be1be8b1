"""Writes SigLIP's vectors of the shipped vocabulary. Run it after a change of words or model.

./run exec python scripts/write_word_vectors.py
"""

from contextlib import closing

import numpy as np

from follower_ros.words.encoder import FINGERPRINT, Encoder
from follower_ros.words.vocabulary import PROMPT, SHIPPED_VECTORS, Vocabulary

if __name__ == "__main__":
    vocabulary = Vocabulary()
    with closing(Encoder()) as encoder:
        vectors = vocabulary.vectors(encoder.texts).astype(np.float16)
    prompts = [PROMPT.format(word) for word in vocabulary.words]
    np.savez_compressed(SHIPPED_VECTORS, fingerprint=FINGERPRINT, prompts=prompts, vectors=vectors)
