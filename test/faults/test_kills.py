"""kill -9 of each node at random moments. For the full run, add -s --kills 200 --scenes."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from follower_ros.errors import Conflict, InvalidInput, NotFound, Unavailable
from follower_ros.nodes.client import Client
from follower_ros.recognition.memory import Memory
from follower_ros.storage import inspection
from follower_ros.storage.class_transfer import read_classes
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.tools.synthetic import footage
from support.broadcast import broadcasting, touring
from support.graph import Graph, wait_for

NODES = {
    "embedding": {"input_size": 70, "threads": 1, "max_seconds": 1.0, "max_rate": 3.0},
    "recognition": {"asking": "always", "max_questions_per_hour": 0},
    "restructuring": {},
    "operator": {"console": False},
    "naming": {},
}


class Operator:
    """Teaches, answers and splits without rest, and notes what the robot acknowledged."""

    def __init__(self, robot):
        self.robot = robot
        self.lessons, self.answers, self.classes = {}, {}, set()
        self.stop = threading.Event()
        self._things = iter(footage.cast(100_000))
        self._rng = random.Random(1)

    def keep(self, doing):
        while not self.stop.wait(0.3):
            with suppress(Unavailable, Conflict, NotFound, InvalidInput):
                doing()

    def teach(self):
        thing, name = next(self._things), f"lesson {time.monotonic_ns()}"
        taught = self.robot.teach(name, [footage.jpeg(footage.view(thing))])
        self.lessons[taught.encounter_id] = name

    def answer(self):
        for question in self.robot.list_questions():
            # "Same" about a named object would rightly merge its name away.
            same = not question.subject_name and self._rng.random() < 0.5
            verdict = "accept" if question.kind == "split" else "same" if same else "none"
            self.robot.answer(question.id, verdict, [question.options[0].id] if same else [])
            if question.kind == "split":
                self.classes.update(option.id for option in question.options)
            else:
                self.answers[question.id] = verdict

    def split(self):
        for leaf in self.robot.get_classes().classes:
            if leaf.leaf and len(leaf.object_ids) >= 6:
                split = self.robot.split_class(leaf.id, parts=2, apply=True)
                self.classes.update(child.id for child in split.children)

    def search(self):
        try:
            return self.robot.search("a mug").message
        except Unavailable as error:
            return print(error)

    def progress(self):
        return len(self.lessons), len(self.answers), len(self.classes)


def test_nothing_acknowledged_is_lost_when_nodes_are_killed(tmp_path, request):
    kills, rng = request.config.getoption("kills"), random.Random(0)
    images = [footage.view(thing, seed) for thing in footage.cast(8) for seed in range(4)]
    scenes = request.config.getoption("scenes")
    settings = NODES | (
        {"embedding": {**NODES["embedding"], "proposals": "scene"}} if scenes else {}
    )
    with Graph(tmp_path) as graph, ThreadPoolExecutor() as pool:
        nodes = {name: graph.start(name, **parameters) for name, parameters in settings.items()}
        camera = touring(graph, 5) if scenes else broadcasting(graph, images, 3)
        with Client(timeout=5 if scenes else 2, context=graph.context) as robot, camera:
            operator = Operator(robot)
            tasks = [operator.teach, operator.answer, operator.split]
            working = [pool.submit(operator.keep, task) for task in tasks]
            try:
                wait_for(lambda: all(operator.progress()), what="a lesson, an answer and a split")
                rounds = (rng.sample(list(NODES), len(NODES)) for _ in itertools.count())
                for name in itertools.islice(itertools.chain.from_iterable(rounds), kills):
                    time.sleep(rng.uniform(0, 3))  # at times so short that a node is still starting
                    assert nodes[name].running, nodes[name].output
                    nodes[name].kill()
                    nodes[name] = graph.start(name, **settings[name])
                lessons, answers, _ = operator.progress()
                wait_for(lambda: len(operator.lessons) > lessons, what="teaching to work again")
                wait_for(lambda: len(operator.answers) > answers, what="answers to work again")
                assert wait_for(operator.search, what="a search to work again")
            finally:
                operator.stop.set()
                for task in working:
                    task.result()
        for node in nodes.values():
            assert node.running, node.output
            node.kill()

    assert not any("Traceback" in process.output for process in graph.processes)
    assert inspection.check(graph.store) == []
    with MemoryStore(graph.store) as store:
        memory = Memory(store)
    assert bool(memory.places) == scenes
    assert all(memory.assignments[i].taught for i in operator.lessons)
    names = {i: memory.objects[memory.object_of(i)].name for i in operator.lessons}
    assert names == operator.lessons
    assert all(memory.receipts[i].content.startswith(v) for i, v in operator.answers.items())
    assert operator.classes <= read_classes(graph.store).classes.keys()
    print(f"\n{kills} kills; kept all lessons, answers and classes made: {operator.progress()}")
