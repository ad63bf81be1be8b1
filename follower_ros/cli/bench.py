"""`follower bench`."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from follower_ros.cli.checkup import why_no_ros
from follower_ros.cli.parameters import Params
from follower_ros.cli.terminal import say, warn
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput

_PARTS = {
    "embed": "One 640 x 480 frame, from decoded image to features",
    "propose": "One 640 x 480 keyframe, from decoded image to proposals",
    "growth": "Recognition, as its store grows",
    "classes": "Classes",
    "live": "All the nodes behind a camera, with one object at a time",
    "scene": "All the nodes behind a moving depth camera, with ten objects",
    "requests": "Each request from a terminal, in seconds",
}
_PROPOSALS = {"live": "centre", "scene": "scene"}
_BUSY_CORES = 0.25


def bench(
    out: Annotated[Path, Option(metavar="DIR", help="Where summary.json is written.")],
    only: Annotated[
        list[str] | None, Option(metavar="PARTS", help=f"Some of {','.join(_PARTS)}.")
    ] = None,
    params: Params = None,
    footage: Annotated[
        list[Path] | None,
        Option(metavar="RECORDING", help="Also time the proposer over this video or bag."),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Small stores and few repeats: a rough look.")
    ] = False,
) -> None:
    """Measure speed and memory beside the baselines. It needs no data and about 20 minutes."""
    from follower_ros.tools.bench import parts, report
    from follower_ros.tools.evaluation import outputs

    chosen, out = _chosen(only), expanded(out)
    extent = parts.QUICK if quick else parts.FULL
    outputs.prepare(out)
    summary: dict[str, Any] = {
        "machine": report.machine(),
        "extent": extent._asdict(),
        "skipped": {},
    }
    if (busy := summary["machine"]["busy_cores"]) > _BUSY_CORES:
        warn(f"Other programs keep {busy:.1f} cores busy, which distorts times and ratios.")
    # Not in the system's temporary folder, which may be in memory and then commits for free.
    with tempfile.TemporaryDirectory(prefix="stores-", dir=out.resolve()) as scratch:
        offline = parts.Parts(params, extent, Path(scratch), say, footage or [])
        for part in chosen:
            say(f"{_PARTS[part]}:")
            if part not in (*_PROPOSALS, "requests"):
                summary[part] = getattr(offline, part)()
            elif reason := why_no_ros():
                summary["skipped"][part] = reason
                say(f"  skipped: {reason}")
            elif part == "requests":
                from follower_ros.tools.ros.request_bench import measure_requests

                (store := Path(scratch) / part).mkdir()
                summary[part] = measure_requests(
                    store, params, extent.classes, extent.live_seconds, say
                )
            else:
                from follower_ros.tools.ros.live_bench import measure_live

                store = offline.store_for(part)
                seconds = extent.live_seconds
                summary[part] = measure_live(store, _PROPOSALS[part], params, seconds, say)
            for line in report.lines(part, summary[part]) if part in summary else ():
                say(line)
            summary = {**report.headlines(summary), **summary}
            outputs.write_json(out / "summary.json", summary)  # So that Ctrl-C loses one part only.
    say(f"Wrote summary.json to {out}")


def _chosen(only: list[str] | None) -> list[str]:
    names = ",".join(only or _PARTS).lower().replace(",", " ").split()
    if not names or not _PARTS.keys() >= set(names):
        raise InvalidInput(
            f"--only takes some of {', '.join(_PARTS)}, not {','.join(only or ())!r}."
        )
    return [part for part in _PARTS if part in names]
