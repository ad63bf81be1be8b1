"""`follower bench --only requests`: each way in, timed from a terminal as its user waits for it."""

import re
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import cv2

from follower_ros.core.encounter import Image
from follower_ros.core.settings import NAMESPACE
from follower_ros.errors import Unavailable
from follower_ros.tools.bench.footage import RATE, TableOfThings
from follower_ros.tools.ros.live_bench import LAYOUTS, Camera, bench_domain, command_of, running
from follower_ros.tools.synthetic import footage
from follower_ros.tools.synthetic.things import cast

SIZES = {"small": None, "large": (4032, 3024)}
"""Of the photos, if they are resized."""
_PATIENCE = 600


def measure_requests(
    store: Path, params: Path | None, entries: int, seconds: float, say: Callable[[str], None]
) -> dict[str, dict[str, float]]:
    """Seconds by request, first `small` and then `large`. One that is refused has no figure.

    Small is eleven objects and VGA photos. Large is `entries` more, and 12-megapixel photos.
    """
    script, files, figures = TableOfThings(), store / "inputs", {}
    shown = next(script.still())
    for name, pictures in script.lessons.items():
        _save(files / "small" / name, pictures)
    for thing in cast(len(script.lessons) + entries)[len(script.lessons) :]:
        _save(files / "large" / thing.name, [footage.view(thing, seed) for seed in range(2)])
    with bench_domain(store, "scene", params) as (camera, arguments):
        with running(LAYOUTS["one_process"], arguments, store) as robot:
            camera.until_ready(script.still(), robot)
            for size, pixels in SIZES.items():
                say(f"Timing {size} requests.")
                photos = _save(files / f"{size} photos", script.lessons[shown.name], pixels)
                scene = _save(files / f"{size} scene", [shown.frame.image], pixels)
                own = figures[size] = {"teach --from": _timed("teach", "--from", files / size)}
                own["search, behind those lessons"] = _timed("search", "red mug", "--timeout", 600)
                own["search"] = _timed("search", "blue ball")
                own["status"] = _timed("status")
                own["teach, four photos"] = _timed("teach", shown.name, photos)
                own["recognize"] = _timed("recognize", photos / "0.jpg")
                own["recognize --all"] = _timed("recognize", "--all", scene / "0.jpg")
                own["verify, one photo"] = _timed("verify", shown.name, photos / "0.jpg")
                camera.until_named(script.still(), robot)
                _watching(camera, script, _timed, "locate", shown.name)  # It loads its model.
                own["locate"] = _watching(camera, script, _timed, "locate", shown.name)
                own["verify, a look of 2 s"] = _watching(
                    camera, script, _timed, "verify", shown.name
                )
                own["the console's first picture"] = _watching(camera, script, _picture, robot.log)
        frames = [one.frame.image for one in islice(script.moving(), round(seconds * RATE))]
        for size in SIZES:
            own_frames = frames if size == "large" else frames[: len(frames) // 8]
            figures[size]["evaluate, over the recording's length"] = _evaluation(
                own_frames, files / f"{size} recording", params
            )
    return figures


def _save(folder: Path, images: list[Image], size: tuple[int, int] | None = None) -> Path:
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        sized = cv2.resize(image, size) if size else image
        (folder / f"{number}.jpg").write_bytes(footage.jpeg(sized))
    return folder


def _timed(*words: object) -> float:
    command, start = [*command_of("cli.main"), *map(str, words)], time.monotonic()
    done = subprocess.run(command, capture_output=True, timeout=_PATIENCE, check=False)
    return time.monotonic() - start if done.returncode < 2 else float("nan")


def _watching(
    camera: Camera, script: TableOfThings, work: Callable[..., float], *arguments: object
) -> float:
    with ThreadPoolExecutor(1) as thread:
        seconds, scene = thread.submit(work, *arguments), script.still()
        while not seconds.done():
            camera.play(scene, 0.1)
    return seconds.result()


def _picture(log: Path) -> float:
    """From asking for the page. The camera's picture is made only while somebody looks."""
    if not (address := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
        return float("nan")
    start, fetch = time.monotonic(), build_opener(ProxyHandler({})).open
    fetch(address[0]).close()
    while time.monotonic() - start < _PATIENCE / 10:
        with (
            suppress(OSError),
            fetch(f"{address[0]}/api/frame?camera={NAMESPACE}/embedding") as reply,
        ):
            if reply.status == 200:
                return time.monotonic() - start
        time.sleep(0.02)
    raise Unavailable("The console showed no picture.")


def _evaluation(frames: list[Image], folder: Path, params: Path | None) -> float:
    """Its stamps are new each time, so that nothing comes from the cache."""
    folder.mkdir()
    start = time.time()
    for number, frame in enumerate(frames):
        (folder / f"{start + number / RATE:.6f}.jpg").write_bytes(footage.jpeg(frame))
    options = ["--params", params] if params else []
    return _timed("evaluate", folder, "--out", f"{folder} report", *options) * RATE / len(frames)
