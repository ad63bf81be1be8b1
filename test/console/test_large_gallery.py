"""The gallery on a store of 5,000 objects. With -s it prints how long each step took."""

from dataclasses import replace
from statistics import median

from follower_ros.core.identity import new_id
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.synthetic.footage import cast, jpeg, view
from support import looks
from support.graph import PATIENCE, Graph
from support.stage import console_url

OBJECTS = 5000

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
    things = cast(12)
    seen = looks.encounter("anything", frames=1)
    views = [replace(seen.views[0], picture=jpeg(view(thing, size=(256, 192)))) for thing in things]
    with MemoryStore(folder) as store:
        recognizer = Recognizer(RecognitionSettings(), store)
        judgement, memory = recognizer.method.judge(seen, ()), recognizer.memory
        with recognizer.change():
            for number in range(OBJECTS):
                encounter = replace(seen, id=new_id(), views=(views[number % len(views)],))
                record = memory.objects[recognizer.store(encounter, judgement, None)]
                memory.put(replace(record, name=f"thing {number:04}"))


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
        page.close()
    for step, pairs in times.items():
        assert all(map(all, pairs))
        names, pictures = map(median, zip(*pairs, strict=True))
        print(f"{step}: names in {names:.0f} ms, pictures in {pictures:.0f} ms")
