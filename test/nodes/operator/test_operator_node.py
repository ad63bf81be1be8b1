"""The operator node, with the probe as an owner of questions whose commits a test controls."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from rclpy.task import Future

from follower_ros import msg, srv
from follower_ros.core.identity import new_id, short
from follower_ros.errors import InvalidInput, NotFound, StoreError
from follower_ros.nodes.calls import LATEST, serve
from follower_ros.nodes.client import Client
from support.graph import PATIENCE, Graph, wait_for


class Owner:
    def __init__(self, graph):
        self.graph = graph
        self.name = graph.node.get_fully_qualified_name()
        self.ids = []
        self.offered = []
        self.disk = None
        self._list = graph.node.create_publisher(msg.OpenQuestions, "open_questions", LATEST)
        serve(graph.node, srv.AnswerQuestion, "~/commit_answer", self._commit)

    def ask(self, id=None):
        id = id or new_id()
        self.list([*self.ids, id])
        question = msg.Question(id=id, owner=self.name, kind="identity", text="Is this it?")
        return id, self.graph.call_async(srv.AskOperator, "ask_operator", question=question)

    def list(self, ids):
        self.ids = ids
        self._list.publish(msg.OpenQuestions(owner=self.name, ids=ids))

    async def _commit(self, request, response):
        if request.answer.question_id not in self.ids:
            raise NotFound("Not mine.")
        self.offered.append(request.answer)
        if error := self.disk and await self.disk:
            raise error
        response.result = msg.Result(message="On disk.", operation_id="operation")


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("operator")) as graph:
        graph.start("operator", console=False)
        yield graph


@pytest.fixture(scope="module")
def robot(graph):
    with Client(timeout=PATIENCE, context=graph.context) as client:
        yield client


@pytest.fixture(scope="module")
def the_owner(graph):
    return Owner(graph)


@pytest.fixture
def owner(the_owner, robot):
    the_owner.offered, the_owner.disk = [], None
    the_owner.list([])
    wait_for(lambda: not robot.list_questions())
    return the_owner


def asked(owner, robot):
    id, call = owner.ask()
    wait_for(lambda: listed(robot) == [id])
    return id, call


def listed(robot):
    return [question.id for question in robot.list_questions()]


def test_the_asker_gets_its_reply_when_a_person_answers_by_short_id(owner, robot):
    id, call = asked(owner, robot)
    assert not call.done()
    outcome = robot.answer(short(id), "same", ["mug"])
    assert (outcome.message, outcome.operation_id) == ("On disk.", "operation")
    wait_for(call.done)
    assert call.result().answer == msg.Answer(question_id=id, verdict="same", object_ids=["mug"])
    assert listed(robot) == []


def test_a_question_asked_again_is_one_question_with_one_waiting_call(owner, robot):
    id, first = asked(owner, robot)
    calls = [first, *(owner.ask(id)[1] for _ in range(30))]
    wait_for(lambda: sum(not call.done() for call in calls) == 1)
    assert listed(robot) == [id]
    robot.answer(id, "none")
    wait_for(lambda: all(call.done() for call in calls))
    assert [call.result().result.code for call in calls].count(msg.Result.OK) == 1


def test_fifty_questions_wait_at_once_and_each_gets_its_own_answer(owner, robot):
    calls = dict(owner.ask() for _ in range(50))
    wait_for(lambda: set(listed(robot)) == set(calls))
    with ThreadPoolExecutor(10) as people:
        list(people.map(lambda id: robot.answer(id, "same", [id]), calls))
    wait_for(lambda: all(call.done() for call in calls.values()))
    assert all(call.result().answer.object_ids == [id] for id, call in calls.items())


def test_an_answer_that_the_owner_cannot_store_fails_and_leaves_the_question_open(owner, robot):
    id, call = asked(owner, robot)
    owner.disk = Future()
    with ThreadPoolExecutor(1) as person:
        answering = person.submit(robot.answer, id, "none")
        wait_for(lambda: owner.offered)
        assert listed(robot) == [id]
        assert not answering.done()
        owner.disk.set_result(StoreError("The disk is full."))
        with pytest.raises(StoreError, match="disk is full"):
            answering.result()
    assert listed(robot) == [id]
    assert not call.done()


def test_the_call_of_a_withdrawn_question_ends_without_an_answer(owner, robot):
    _, call = asked(owner, robot)
    owner.list([])
    wait_for(call.done)
    assert call.result().result.code == msg.Result.CONFLICT
    assert listed(robot) == []


def test_an_answer_to_a_question_that_this_node_never_saw_reaches_its_owner(owner, robot):
    owner.list([id := new_id()])
    assert robot.answer(id, "none").message == "On disk."
    with pytest.raises(NotFound):
        robot.answer(new_id(), "none")


@pytest.mark.parametrize("fields", [{"owner": "/a"}, {"id": "q"}, {"id": "q", "owner": "/a b"}])
def test_a_question_without_id_or_owner_is_refused(graph, fields):
    reply = graph.call(srv.AskOperator, "ask_operator", question=msg.Question(**fields))
    assert reply.result.code == InvalidInput.code
