"""`follower evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from follower_ros.cli.parameters import Backbone, Out, Params
from follower_ros.cli.terminal import say, warn


def evaluate(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Bags or videos in order, or a data set.")
    ],
    out: Out,
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="CSV of start,end,object[,category], in seconds from the first frame or as stamps."
            " Or true boxes, as COCO's JSON. Without it, a template and a contact sheet are"
            " written.",
        ),
    ] = None,
    topic: Annotated[str | None, Option(help="The image topic, if a bag has several.")] = None,
    method: Annotated[
        str | None,
        Option(metavar="default|paper", help="Unless given: paper under the paper protocol."),
    ] = None,
    backbone: Backbone = None,
    protocol: Annotated[
        str,
        Option(
            metavar="NAME", help="stream, paper, reid, taught, strangers, classes, find or masks."
        ),
    ] = "stream",
    order: Annotated[
        str | None,
        Option(
            metavar="devel|random|recorded",
            help="Unless given: devel for a sequence set, recorded for bags and videos.",
        ),
    ] = None,
    effort: Annotated[
        float | None,
        Option(help="Most questions per encounter (0.2). For the paper's method, alpha (0.35)."),
    ] = None,
    runs: Annotated[int | None, Option(help="Unless given: 10, or 1 in recorded order.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same results.")] = 0,
    params: Params = None,
    store: Annotated[
        Path | None, Option(metavar="DIR", help="Start from a copy of this store.")
    ] = None,
    teach: Annotated[
        Path | None,
        Option(metavar="DIR", help="Teach this catalogue first: a folder of photos for each name."),
    ] = None,
    verdicts: Annotated[
        Path | None,
        Option(metavar="FILE", help="An earlier run's names.csv, with right or wrong in its rows."),
    ] = None,
    absent: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A taught thing that was not there; may be repeated."),
    ] = None,
) -> None:
    """Measure how well the robot would have done, and what each question bought."""
    from threadpoolctl import threadpool_limits

    from follower_ros.tools.evaluation.evaluate import evaluate as carry_out
    from follower_ros.tools.evaluation.plan import Plan
    from follower_ros.tools.evaluation.report import figures

    choices = (method, backbone, protocol, order, effort, runs, seed)
    plan = Plan(inputs, out, labels, topic, *choices, params, store, teach, verdicts, absent or ())
    with threadpool_limits(1, "blas"):  # Its idle threads would spin on the models' cores.
        summary, findings, files = carry_out(plan, warn)
    for line in filter(None, (findings.sentence, summary["description"])):
        say(line)
    for title, value, _ in figures.described(findings.metrics):
        say(f"  {title:<34}{value}")
    if findings.further_metrics:
        say(f"{findings.further_heading}:")
    for title, value, _ in figures.described(findings.further_metrics):
        say(f"  {title:<34}{value}")
    say(f"Wrote {', '.join(files)} to {out}")
