import numpy as np

from follower_ros.core.encounter import WHOLE
from follower_ros.storage import inspection
from follower_ros.tools.bench.stock import PER_OBJECT, Stock, fill
from support import looks

STOCK = Stock([looks.encounter("mug")])


def test_a_store_filled_in_two_goes_is_sound_and_of_the_size_asked(tmp_path):
    fill(tmp_path, STOCK, 30)
    fill(tmp_path, STOCK, 70)
    facts = inspection.describe(tmp_path)
    assert (facts["encounters"], facts["objects"], facts["answers"]) == (70, 70 // PER_OBJECT, 13)
    assert inspection.check(tmp_path) == []


def test_sightings_of_one_thing_differ_but_less_than_two_things():
    first, again, other = (STOCK.encounter(*key).blocks[WHOLE] for key in ((0, 0), (0, 1), (1, 0)))
    assert 0 < np.linalg.norm(first - again) < np.linalg.norm(first - other)
