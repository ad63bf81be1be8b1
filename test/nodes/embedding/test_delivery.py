"""The outbox against a recognition that is absent, slow to appear or unwilling."""

from contextlib import closing

import pytest
from rclpy.serialization import serialize_message

from follower_ros import msg, srv
from follower_ros.nodes.calls import DEEP, LATEST
from follower_ros.storage import outbox as outboxes
from follower_ros.storage.database import Database
from follower_ros.storage.outbox import Outbox
from support.camera import SMALL_MODEL, Camera, Health
from support.graph import Graph, wait_for
from support.scenes import moving


class Scripted:
    """Serves commit_encounter with the given result codes, and then with OK."""

    def __init__(self, graph):
        self.codes, self.offered, self.paused = [], [], []
        kind = srv.CommitEncounter
        graph.node.create_service(kind, "commit_encounter", self._reply, qos_profile=DEEP)

    def _reply(self, request, response):
        self.paused.append(request.paused)
        self.offered.append(request.encounter)
        response.result = msg.Result(code=self.codes.pop(0) if self.codes else 0, message="No.")
        return response


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path) as graph:
        yield graph


def test_finals_outlive_kill_9_and_refusals_and_arrive_in_order(graph):
    node = graph.start("embedding", **SMALL_MODEL)
    heard = graph.listen(msg.Encounter, "encounters")
    with Camera(graph) as camera:
        camera.show(*moving("ball"), *moving("board"), *moving("plant"))
        assert "still holds 3: Nothing serves" in camera.flush(0.3).message
    node.kill()
    first, second, third = (encounter for encounter in heard if encounter.final)

    with closing(Outbox(graph.store, "/follower/embedding", 10)) as outbox:
        outbox.put(b"\0\1\0\0 not an encounter", outbox.playhead)
        foreign = msg.Encounter(id="foreign", fingerprint="an earlier embedder")
        outbox.put(serialize_message(foreign), outbox.playhead)

    recognition = Scripted(graph)
    recognition.codes = [msg.Result.STORE_ERROR, msg.Result.OK, msg.Result.INVALID_INPUT]
    recognition.codes += [msg.Result.WRONG_EMBEDDER, msg.Result.OK, msg.Result.WRONG_EMBEDDER]
    node = graph.start("embedding", **SMALL_MODEL)
    wait_for(lambda: len(recognition.offered) == 6)
    assert recognition.offered == [first, first, second, third, third, foreign]
    node.wait_for_output(f"Discarded encounter {second.id}: No.")
    health = Health(graph)
    wait_for(lambda: (health["outbox"], health["encounters_lost"]) == ("0", "3"))
    picture = bytes(third.views[0].picture)[1000:1040]
    assert not any(picture in path.read_bytes() for path in graph.store.iterdir())

    with Camera(graph) as camera:
        camera.show(*moving("ball"))
        assert camera.flush(60.0).code == msg.Result.OK
    assert recognition.offered[-1].start == first.start
    assert recognition.offered[-1].id != first.id, "the same frames again are a new sighting"

    with Camera(graph) as camera:
        camera.show(*moving("board"))
    assert node.stop() == 0
    assert not [line for line in node.output.splitlines() if line[:1] != "["], "only its log"


def test_a_fresh_start_empties_the_outbox_and_a_pause_keeps_frames_out_of_it(graph):
    graph.start("embedding", **SMALL_MODEL)
    state = graph.node.create_publisher(msg.LearningState, "learning_state", LATEST)

    def tell(paused, fresh_start):
        state.publish(msg.LearningState(paused=paused, fresh_start=fresh_start))
        wait_for(lambda: stored("SELECT * FROM learning_state") == [(paused, fresh_start)])

    def stored(query):
        [path] = outboxes.files_in(graph.store)
        with Database(path, outboxes.VERSIONS, readonly=True) as database:
            return list(database.rows(query))

    with Camera(graph) as camera:
        tell(False, 0)
        camera.show(*moving("ball"))
        assert "still holds 1" in camera.flush(0.1).message
        tell(True, 7)
        assert stored("SELECT * FROM waiting") == []
        recognition = Scripted(graph)

        def is_heard():
            camera.show(*moving("board"))
            camera.flush(1.0)
            return recognition.paused

        wait_for(is_heard)
        camera.show(*moving("plant"))
        tell(False, 7)
        camera.show(*moving("ball"))
        camera.flush(60.0)
    assert recognition.paused[-3:] == [True, True, False]
