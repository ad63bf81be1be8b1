"""The gallery on a store of 5,000 objects. With -s it prints how long each step took."""

import time
from contextlib import closing
from dataclasses import replace
from statistics import median

from follower_ros.core.identity import new_id
from follower_ros.nodes.client import Client
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.storage.word_store import WordStore
from follower_ros.tools.synthetic.footage import Thing, jpeg, view
from follower_ros.words.encoder import FINGERPRINT, Encoder
from support import looks
from support.graph import PATIENCE, Graph
from support.stage import console_url

OBJECTS, BALL = 5000, 2345
ADJECTIVES = ("red", "dotted", "spotted", "coffee", "ceramic")

# Milliseconds from a click or a search until the new names, and all pictures on screen, are there.
STEP = """async (query) => {
  const page = document.getElementById("objects"), grid = page.querySelector(".grid");
  const before = grid.textContent, start = performance.now();
  const until = async (holds) => {
    while (!holds() && performance.now() - start < 100000) await new Promise(requestAnimationFrame);
    return holds() ? performance.now() - start : null;
  };
  const search = page.querySelector("input");
  if (query) Object.assign(search, { value: query }).dispatchEvent(new Event("input"));
  else page.querySelector("[aria-label='Next page']").click();
  const names = await until(() => grid.textContent !== before);
  const onScreen = (image) => image.getBoundingClientRect().top < innerHeight;
  const images = [...grid.querySelectorAll("img")].filter(onScreen);
  return [names, await until(() => images.every((image) => image.naturalWidth))];
}"""


def fill_store(folder):
    """Mugs, but for a ball in the middle. Their pictures count as read by the naming node."""
    things = (Thing("mug", 0), Thing("ball", 0))
    seen = looks.encounter("anything", frames=1)
    views = [replace(seen.views[0], picture=jpeg(view(thing, size=(256, 192)))) for thing in things]
    shown = {}
    with MemoryStore(folder) as store:
        recognizer = Recognizer(RecognitionSettings(), store)
        judgement, memory = recognizer.judge.by_appearance(seen, ()), recognizer.memory
        with recognizer.change():
            for number in range(OBJECTS):
                encounter = replace(seen, id=new_id(), views=(views[number == BALL],))
                record = memory.objects[recognizer.store(encounter, judgement, None)]
                memory.put(replace(record, name=f"thing {number:04}"))
                shown[encounter.id] = number == BALL
    with closing(Encoder()) as encoder, closing(WordStore(folder, FINGERPRINT)) as words:
        vectors = [encoder.picture(one.picture).astype("<f2").tobytes() for one in views]
        rows = ((i, FINGERPRINT, vectors[is_ball]) for i, is_ball in shown.items())
        with words.database.transaction() as connection:
            connection.executemany("INSERT INTO pictures VALUES (?, ?, ?)", rows)


def seconds_to_search(robot, query):
    start = time.monotonic()
    assert len(robot.search(query).objects) == 10
    return time.monotonic() - start


def test_a_large_gallery_is_paged_and_searched_as_a_whole(browser, tmp_path):
    with Graph(tmp_path) as graph:
        fill_store(graph.store)
        graph.start("recognition").wait_for_output("Ready")
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(console_url(graph.start("operator")) + "#objects")
        page.get_by_text("1–48 of 5,000 objects").wait_for()
        times = {"next page": [page.evaluate(STEP, "") for _ in range(5)]}
        assert page.locator("#objects .name").first.inner_text() == f"thing {OBJECTS - 241}"
        times["search"] = [page.evaluate(STEP, f"THING 0{digit}") for digit in range(5)]
        names = page.locator("#objects .name").all_inner_texts()
        assert names == [f"thing {number:04}" for number in range(499, 451, -1)]
        graph.start("naming")
        page.get_by_label("Search").fill("a ball")
        described = page.locator("#objects .by-looks")
        assert described.locator(".name").first.inner_text() == f"thing {BALL}"
        page.get_by_label("Search").fill("a hammer")
        described.get_by_text("Nothing fits").wait_for()
        assert not page.locator("#objects .tile").count()
        page.close()
        with Client(timeout=PATIENCE, context=graph.context) as robot:
            seconds = [seconds_to_search(robot, f"{word} mug") for word in ADJECTIVES]
    print(f"search by description, from the client: {1000 * median(seconds):.0f} ms")
    for step, pairs in times.items():
        assert all(map(all, pairs))
        names, pictures = map(median, zip(*pairs, strict=True))
        print(f"{step}: names in {names:.0f} ms, pictures in {pictures:.0f} ms")
