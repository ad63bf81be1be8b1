"""Search, suggestions and named splits, in a made-up space with an axis for each word."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from follower_ros.classes.suggested_names import ClassToName
from follower_ros.core.identity import name_key
from follower_ros.errors import InvalidInput
from follower_ros.words.index import WordIndex
from follower_ros.words.labelling import name_classes
from follower_ros.words.matching import MAX_QUERY_LENGTH, Matcher, clean_query, prompt
from follower_ros.words.vocabulary import Vocabulary

VOCABULARY = Vocabulary()
AXES = np.eye(len(VOCABULARY.words), dtype=np.float32)
MATCHER = Matcher(VOCABULARY, AXES, AXES)


def text(word):
    return AXES[VOCABULARY.find(word)]


def picture(*words, strength=0.12):
    """It fits each of the words equally, about as well as a real picture fits its word."""
    return MATCHER.read((strength * sum(map(text, words))).astype(np.float16))


def index_of(**readings):
    index = WordIndex()
    index.follow({object_id: f"{object_id}'s picture" for object_id in readings})
    for object_id, reading in readings.items():
        index.note(f"{object_id}'s picture", reading)
    return index


def names(parent, *parts, others=()):
    """Each part is a list of pictures."""
    readings = {f"{p}/{n}": r for p, part in enumerate(parts) for n, r in enumerate(part)}
    tree = [ClassToName(name, name, "", []) for name in (parent, *others)]
    for p in range(len(parts)):
        tree.append(ClassToName(str(p), "", parent, [i for i in readings if i.startswith(f"{p}/")]))
    return name_classes(MATCHER, tree, readings)[-len(parts) :]


def test_search_gives_the_best_first_and_nothing_rather_than_the_least_bad():
    index = index_of(a=picture("mug", strength=0.1), b=picture("mug"), c=picture("shoe"))
    assert [found for found, _ in index.search(text("mug"), 10)] == ["b", "a"]
    assert index.search(0.3 * text("mug"), 10) == index.search(text("hammer"), 10) == []


def test_a_suggestion_is_as_specific_as_is_sure_and_never_vague():
    assert picture("mug").word == "mug"
    assert picture("mug", "teacup", "paper cup").word == "cup"
    assert picture("mug", "hammer").word == ""
    assert picture("mug", "fork", "plate").word == ""  # "tableware" would say too little
    assert picture("mug", strength=0.02).word == ""


def test_a_users_few_words_are_not_forced_on_other_things(tmp_path):
    (tmp_path / "words.yaml").write_text("- parts: [widget, bolt]")
    own = np.stack([text("fastener"), text("hook"), text("bolt")])
    matcher = Matcher(Vocabulary(str(tmp_path / "words.yaml")), own, AXES)
    assert matcher.read(picture("hook").vector).word == "widget"
    assert matcher.read((0.12 * text("mug") + 0.07 * text("hook")).astype(np.float16)).word == ""


def test_a_bad_vocabulary_is_refused_by_that_name(tmp_path):
    (tmp_path / "words.yaml").write_text("- mug\n- Mug")
    with pytest.raises(InvalidInput, match=r"vocabulary .*line 2 repeats"):
        Vocabulary(str(tmp_path / "words.yaml"))


def test_parts_get_the_most_specific_word_that_covers_them():
    mixed = [picture("apple"), picture("pear"), picture("lemon")]
    odd = [picture("mug"), picture("hammer"), picture("dog")]
    assert names("things", [picture("mug")] * 3, mixed, odd) == ["mug", "fruit", ""]


def test_a_hyponym_of_the_class_is_preferred_to_a_likelier_stranger():
    either = MATCHER.read((0.12 * text("tennis ball") + 0.11 * text("orange")).astype(np.float16))
    assert names("things", [either], [picture("pear")]) == ["tennis ball", "pear"]
    assert names("Fruits", [either], [picture("pear")]) == ["orange", "pear"]


def test_parts_of_one_kind_are_numbered_unless_their_class_has_that_word():
    mugs = [picture("mug")] * 2
    assert names("things", mugs, mugs) == ["mug 1", "mug 2"]
    assert names("things", mugs, [picture("pear")], others=["Mug"]) == ["mug 2", "pear"]
    assert names("mugs", mugs, mugs) == ["", ""]


WORDS = st.sampled_from(["mug", "cup", "apple", "pear", "fruit", "dog"])


@given(WORDS, st.lists(st.lists(WORDS, max_size=3), min_size=2, max_size=5))
def test_no_two_classes_ever_get_one_name(parent, parts):
    given_names = names(parent, *([picture(word) for word in part] for part in parts))
    keys = [name_key(name) for name in (parent, *given_names) if name]
    assert len(keys) == len(set(keys))


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.sampled_from(["", "1", "2"]))))
def test_the_index_holds_only_what_the_log_last_said(pages):
    index, latest = WordIndex(), {}
    for page in pages:
        shown = {object_id: object_id + mark if mark else "" for object_id, mark in page.items()}
        index.follow(shown)
        latest |= shown
        for encounter_id in index.backlog():
            index.note(encounter_id, picture("mug"))
        assert index.suggestions().keys() == {i for i, shown in latest.items() if shown}
    index.follow({}, whole=True)
    assert not (index.pictures() or index.readings() or index.backlog())


def test_a_picture_that_goes_to_another_object_is_not_read_again():
    index = index_of(a=picture("mug"), b=picture("shoe"))
    index.follow({"a": "", "b": "a's picture"})
    assert (index.suggestions(), index.backlog()) == ({"b": "mug"}, [])


@pytest.mark.parametrize("query", ["", " ?! ", "杯子", "x" * (MAX_QUERY_LENGTH + 1)])
def test_an_empty_or_overlong_query_is_refused(query):
    with pytest.raises(InvalidInput):
        clean_query(query)


def test_articles_and_spacing_do_not_change_a_query():
    queries = (" The  red mug", "my red mug", "Where is my red mug?")
    assert {prompt(clean_query(query)) for query in queries} == {prompt("red mug")}
