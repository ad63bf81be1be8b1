"""The demo, with real nodes and weights."""

import re
import urllib.request

import psutil
import pytest

from follower_ros.tools.synthetic.footage import cast
from support.graph import Graph, executable
from support.replay import labelled_bag


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path) as graph:
        (tmp_path / "scratch").mkdir()
        graph.environment |= {
            "TMPDIR": str(tmp_path / "scratch"),
            "DISPLAY": "",
            "WAYLAND_DISPLAY": "",
        }
        yield graph
        assert not list((tmp_path / "scratch").glob("follower-*"))


def parameters(graph, values):
    (graph.folder / "demo.yaml").write_text(f"/**: {{ros__parameters: {{{values}}}}}")
    return "--params", graph.folder / "demo.yaml"


def test_the_headless_demo_teaches_asks_splits_and_scores(graph):
    result = graph.follower("demo", "--headless")
    assert (result.returncode, result.stderr) == (0, "")
    told = result.stdout
    assert "synthetic" in told
    assert re.search(r'taught +"red dotted mug"', told)
    assert re.search(r'known +"orange wavy ball" +\(shown: orange wavy ball\)', told)
    assert re.search(r"asks +Is this .*\n +learns +It is", told)
    assert f"Questions: {told.count('  asks  ')}" in told
    assert re.search(r'split +Class "things" is split into', told)
    assert re.search(r"Classes: .*mug", told) and re.search(r"Classes: .*ball", told)
    assert len(re.findall(r"Its place is at \(.*\) m in map", told)) == 2
    assert re.search(
        r"(No, it is not|Unsure) .*\n +Driving to .*\n +Yes, it is .*\n.* measures ", told
    )
    assert float(re.search(r"ARI (\S+) on 8 labelled objects", told)[1]) > 0.7


def test_a_users_labels_answer_the_questions_of_a_headless_demo(graph):
    bag, labels = labelled_bag(graph.folder, cast(2) * 2)
    options = (
        "--labels",
        labels,
        *parameters(graph, "asking: always, naming: false, proposals: centre"),
    )
    result = graph.follower("demo", bag, "--headless", *options)
    assert result.returncode == 0, result.stderr
    assert re.search(r"asks +Is this .* \(showing orange wavy ball\)", result.stdout)
    assert re.search(r"learns +It is a new one", result.stdout)
    assert "ARI 1.00 on 2 labelled objects" in result.stdout


def test_on_a_users_bag_it_serves_the_console_until_ctrl_c_and_leaves_nothing(graph):
    bag, labels = labelled_bag(graph.folder, cast(2))
    demo = graph.spawn(
        executable("follower"),
        "demo",
        bag,
        "--labels",
        labels,
        *parameters(graph, "naming: false, proposals: centre"),
    )
    demo.wait_for_output("Ctrl-C ends it")
    assert "synthetic" not in demo.output
    assert re.search(r"new +object \w+ +\(shown: red dotted mug\)", demo.output)
    address = re.search(r"http://127\.0\.0\.1:\d+/", demo.output)[0]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
        assert b"<html" in page.read()
    children = psutil.Process(demo.popen.pid).children(recursive=True)
    assert demo.stop() == 0
    assert children and not any(child.is_running() for child in children)
    assert "Traceback" not in demo.output


def test_a_bad_parameter_ends_it_with_one_line(graph):
    result = graph.follower("demo", *parameters(graph, "max_rate: -1"))
    assert result.returncode == 2
    assert re.fullmatch(
        r"follower: .*demo.yaml, node embedding: Parameter max_rate must be .*\n", result.stderr
    )
