"""The benchmark's figures as lines for a terminal, with the project's targets beside them."""

import os
import platform
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import psutil

from follower_ros import __version__
from follower_ros.models import hardware
from follower_ros.models.agreement import MIN_COSINE

Figures = Mapping[str, Any]

_CONTENDERS = {
    "paper": "the paper's ResNet-152, eager fp32",
    "eager": "our model, eager fp32",
    "onnx_runtime": "our model, ONNX Runtime fp32 (CPU)",
    "eager_not_square": "the same, on our 768 x 576",
    "onnx_runtime_int8": "our model, ONNX Runtime int8 (CPU)",
}
_DECISION_TARGETS = {10_000: "p95 under 10 ms", 100_000: "p95 under 30 ms"}
_CENTRE_TARGETS = {"moving": "at most 1", "still": "under 0.3", "name": "p95 under 300 ms"}
_SCENE_TARGETS = {"moving": "", "still": "", "name": "", "boxes": "at least 10"}


def machine() -> dict[str, Any]:
    return {
        "processor": hardware.processor_name(),
        "cores": len(os.sched_getaffinity(0)),
        "bf16": hardware.has_bf16(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "busy_cores": sum(psutil.cpu_percent(0.5, percpu=True)) / 100,
        "python": platform.python_version(),
        "follower_ros": __version__,
    }


def headlines(summary: Figures) -> dict[str, float]:
    """The figures at the top of summary.json, from the parts that have run."""
    found = {}
    if "embed" in summary:
        found["embed_speedup"] = summary["embed"]["speedups"]["paper"]
    if "propose" in summary:
        found["propose_speedup"] = summary["propose"]["speedups"]["eager"]
    if "scene" in summary:
        launched = summary["scene"]["separate_processes"]
        found["scene_cores"] = launched["cores_moving"]
        found["scene_wait_p95_s"] = launched["lag"]["p95_ms"] / 1000
        found["scene_name_p95_s"] = launched["right_name"]["p95_ms"] / 1000
    for row in summary.get("growth", ()):
        if row["encounters"] == 100_000:
            found |= {"open_100k_s": row["open_s"], "memory_100k_mb": row["memory_mb"]}
    return found


def lines(part: str, figures: Any) -> Iterator[str]:
    writers: dict[str, Callable[[Any], Iterator[tuple[str, ...]]]] = {
        "embed": _embed,
        "growth": _growth,
        "classes": _classes,
        "propose": _propose,
        "requests": _requests,
        "live": partial(_live, _CENTRE_TARGETS),
        "scene": partial(_live, _SCENE_TARGETS),
    }
    for what, value, *target in writers[part](figures):
        yield f"  {what:<40}{value:<44}{''.join(f'target: {t}' for t in target if t)}".rstrip()


def _embed(figures: Figures) -> Iterator[tuple[str, ...]]:
    on_gpu = figures["device"] == "cuda"
    targets = {"ours": "under 2 ms", "eager": "5 times"} if on_gpu else {}
    targets = targets or {"paper": "10 times, with bf16", "onnx_runtime": "over 1"}
    yield from _contest(figures, targets)
    lowest = figures["times"]["ours"]["lowest_cosine"]
    yield "lowest cosine to eager fp32", f"{lowest:.4f}", f"at least {MIN_COSINE}"


def _propose(figures: Figures) -> Iterator[tuple[str, ...]]:
    on_cpu = {"eager": "3 times", "onnx_runtime_int8": "over 1"}
    yield from _contest(
        figures, on_cpu if figures["device"] == "cpu" else {"ours_with_30_crops": "8 ms"}
    )
    for path, own in figures["footage"].items():
        ours, theirs = own["ours_s"], own["onnx_runtime_int8_s"]
        value = f"{ours:.1f} s; {theirs / ours:.2f} times as fast as ONNX Runtime"
        yield f"{own['keyframes']} keyframes of {path[-20:]}", value, "2 times"


def _requests(figures: Figures) -> Iterator[tuple[str, ...]]:
    yield "", ", ".join(figures)
    for request in figures["small"]:
        yield request, ", ".join(f"{own[request]:.2f}" for own in figures.values())


def _contest(figures: Figures, targets: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
    yield "ours is", figures["model"]
    for name, times in figures["times"].items():
        value = f"{times['median_ms']:.1f} ms"
        if speedup := figures["speedups"].get(name):
            value += f"; ours is {speedup:.2f} times as fast"
        yield _CONTENDERS.get(name, name.replace("_", " ")), value, targets.get(name, "")
    for name, reason in figures["skipped"].items():
        yield _CONTENDERS[name], f"skipped: {reason}"


def _growth(rows: list[Figures]) -> Iterator[tuple[str, ...]]:
    for row in rows:
        size = row["encounters"]
        yield (
            f"{size:,}: search, decide and commit",
            _ms(row["final"]),
            _DECISION_TARGETS.get(size, ""),
        )
        held = f"{row['open_s']:.1f} s, {row['memory_mb']:.0f} MB, {row['store_mb']:.0f} MB"
        yield f"{size:,}: opening, memory, disk", held, "3 s, 800 MB" * (size == 100_000)


def _classes(figures: Figures) -> Iterator[tuple[str, ...]]:
    yield "one object's update", f"{figures['update_ms']:.2f} ms"
    yield "one class's check", f"{figures['check_ms']:.2f} ms"
    yield f"memory for {figures['classes']} classes", f"{figures['memory_mb']:.0f} MB"


def _live(targets: Mapping[str, str], layouts: Figures) -> Iterator[tuple[str, ...]]:
    for layout, row in layouts.items():
        yield f"{layout.replace('_', ' ')}:", f"{row['frame_rate']:.1f} frames a second"
        first, last = (row[f"lag_{end}_quarter"]["p95_ms"] for end in ("first", "last"))
        yield (
            "  a frame's wait, p95",
            f"{first:.0f} ms at first, {last:.0f} at the end",
            "100 ms",
        )
        yield (
            "  frames dropped, and unhandled",
            f"{row['frames_dropped']}, {row['frames_unhandled']}",
        )
        yield "  frames with boxes, a second", f"{row['box_rate']:.1f}", targets.get("boxes", "")
        yield "  cores, moving scene", f"{row['cores_moving']:.2f}", targets["moving"]
        yield "  cores, still scene", f"{row['cores_still']:.2f}", targets["still"]
        yield "  appearance to its right name", _ms(row["right_name"]), targets["name"]
        yield "  memory", f"{row['memory_mb']:.0f} MB", "under 2500 MB, or 1500 without naming"
        yield "  restart to the first frame handled", f"{row['restart_s']:.1f} s", "under 4 s"
        yield "  restart to the first right name", f"{row['restart_to_name_s']:.1f} s"


def _ms(times: Figures) -> str:
    return f"median {times['median_ms']:.1f} ms, p95 {times['p95_ms']:.1f} ms"
