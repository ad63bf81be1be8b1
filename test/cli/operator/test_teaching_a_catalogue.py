import json

from follower_ros.nodes.client import Client
from follower_ros.tools.synthetic.footage import cast, jpeg, view
from support.graph import PATIENCE, Graph, wait_for

THINGS = cast(3)


def test_a_catalogue_is_taught_with_its_classes_and_each_failure_is_named(tmp_path):
    folder = tmp_path / "things"
    for thing in THINGS:
        (folder / thing.name).mkdir(parents=True)
        (folder / thing.name / "1.JPG").write_bytes(jpeg(view(thing)))
    (folder / "empty").mkdir()
    (folder / "broken").mkdir()
    (folder / "broken" / "1.jpg").write_bytes(b"no picture")
    (folder / "objects.csv").write_text(f"Object;Category\n{THINGS[0].name};crockery\n")
    with Graph(tmp_path) as graph, Client(timeout=PATIENCE, context=graph.context) as robot:
        graph.up(console=False).wait_for_output("Watching")
        done = graph.follower("teach", "--from", folder, "--timeout", PATIENCE)
        assert done.returncode == 1
        assert "[4/4] Learnt" in done.stdout and "Taught 3 of 5." in done.stdout
        assert (
            "Not taught: empty. It is empty." in done.stdout
            and "Not taught: broken." in done.stdout
        )
        for thing in THINGS:
            seen = robot.recognize([jpeg(view(thing, 1))]).recognition
            assert (seen.name or seen.maybe) == thing.name
        wait_for(lambda: "crockery" in [one.name for one in robot.get_classes().classes])
        assert robot.find("crockery").name == THINGS[0].name

        again = graph.follower("teach", "--from", folder, "--json", "--timeout", PATIENCE)
        assert [len(part) for part in json.loads(again.stdout).values()] == [3, 2]
        assert robot.status().objects == 3
        assert graph.follower("teach", "mug", "--from", folder).returncode == 2
