import json

from follower_ros.nodes.client import Client
from follower_ros.storage import transfer
from follower_ros.storage.class_transfer import import_classes
from follower_ros.storage.memory_store import MemoryStore
from support.graph import PATIENCE, Graph, wait_for
from support.room import Room


def test_a_running_robot_imports_objects_classes_and_places_and_refuses_a_bad_file(tmp_path):
    with MemoryStore(tmp_path / "other") as store:
        room = Room({"mug": 1.0}, store=store)
        room.look("mug")
        mug = room.point_at("mug", "mug").object_id
        room.robot.save_sightings()
    member = {"id": mug, "class": "crockery", "pinned": "crockery", "taught": ""}
    classes = {"classes": [{"name": "crockery", "parent": ""}], "members": [member]}
    import_classes(tmp_path / "other", classes, {mug: mug})
    transfer.export(tmp_path / "other", file := tmp_path / "export")
    with Graph(tmp_path) as graph, Client(timeout=PATIENCE, context=graph.context) as robot:
        graph.start("recognition")
        graph.start("restructuring")
        assert not robot.status().objects and robot.get_classes()
        refused = graph.follower("memory", "import", __file__, "--store", graph.store)
        assert refused.returncode == 2 and "not a whole file" in refused.stderr
        done = graph.follower("memory", "import", file, "--store", graph.store, "--same-map")
        assert "Imported 1 object (1 new)" in done.stdout, done.stderr
        found = robot.find("mug")
        assert (found.place.x, found.approach.y) == (1, -1)
        assert robot.get_picture(found.shown_encounter_id)
        wait_for(
            lambda: (
                [(c.name, c.object_ids) for c in robot.get_classes().classes if c.object_ids]
                == [("crockery", [mug])]
            )
        )
        assert not [*graph.store.glob("*.request"), *graph.store.glob("*.reply")]
    assert json.loads(
        graph.follower("memory", "check", "--json", "--store", graph.store).stdout
    ) == {"problems": []}
