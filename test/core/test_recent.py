from hypothesis import given
from hypothesis import strategies as st

from follower_ros.core.recent import Recent


@given(st.integers(1, 5), st.lists(st.integers(0, 9)))
def test_it_holds_the_keys_that_were_set_last_with_their_last_values(limit, keys):
    recent = Recent(limit)
    for turn, key in enumerate(keys):
        recent[key] = turn
        recent.get(keys[0])
    last_turns = {key: turn for turn, key in enumerate(keys)}
    assert list(recent.items()) == sorted(last_turns.items(), key=lambda item: item[1])[-limit:]


def test_recalling_makes_only_what_is_missing_and_spares_what_is_used():
    recent, made = Recent(2), []
    for key in "abacab":
        assert recent.recall(key, lambda key: made.append(key) or key.upper()) == key.upper()
    assert made == list("abcb")
