import pytest

from follower_ros.classes.tree_file import read_tree
from follower_ros.errors import InvalidInput
from support.kinds import Robot, thing

KITCHEN = [("kitchen", ""), ("mug", "kitchen"), ("bowl", "kitchen"), ("toy", "")]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "tree.yaml").write_bytes(text.encode(encoding))
        return str(tmp_path / "tree.yaml")

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "kitchen:\n  - mug\n  - bowl\ntoy:\n",
        "# Ours\r\n---\r\nkitchen: [mug, bowl]\r\n\r\ntoy: []\r\n",
        "- kitchen:\n  - mug\n  - bowl\n  -\n- toy\n",
        '{"kitchen": {"mug": null, "bowl": {}}, "toy": ""}',
    ],
)
def test_every_way_of_nesting_gives_the_same_tree(saved, text, encoding):
    assert read_tree(saved(text, encoding)) == KITCHEN


def test_names_keep_their_spelling(saved):
    found = read_tree(saved("[no, 1.10, 007, 茶碗, 'nuts, mixed']"))
    assert [name for name, _ in found] == ["no", "1.10", "007", "茶碗", "nuts, mixed"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "names no class"),
        ("mug\nbowl\n", "plain text"),
        ("kitchen:\n  mug\n  bowl\n", "line 2 runs on"),
        ("kitchen: mug, bowl\n", r"line 1 needs \[a, b\]"),
        ("a: [mug]\nb: [Mug]\n", 'line 2 repeats "Mug"'),
        ("a: &loop\n  b: *loop\n", "repeats"),
        ("- [mug]\n", "has no name"),
        ("kitchen:\n\t- mug\n", "line 2"),
        ("- " + "x" * 101, "at most 100"),
        pytest.param("[" * 5000, "recursion", id="deep"),
        pytest.param("- a\n" * 70_000, "over 256 kB", id="large"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_tree(saved(text))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidInput, match=r"none\.yaml: No such file"):
        read_tree(str(tmp_path / "none.yaml"))


def test_a_class_of_the_file_claims_objects_once_it_has_an_example(saved):
    robot = Robot(tree=saved("kitchen: [mug, bowl]"))
    robot.see(thing("ball", 0), thing("pan", 0, taught_class="kitchen"))
    robot.see(thing("mug", 0, taught_class="mug"), thing("mug", 1))
    assert robot.classes() == {
        "things": ["ball 0"],
        "other kitchen": ["pan 0"],
        "mug": ["mug 0", "mug 1"],
    }
