"""Charts for a report, as SVG drawn by matplotlib."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler

from follower_ros.tools.evaluation.intervals import Series
from follower_ros.tools.evaluation.report import page

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = BLUE, RED, GREEN, ORANGE, PURPLE, SKY, GREY = (
    "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#6b7480",
)  # fmt: skip
UNIT = (-0.02, 1.02)
_STYLE = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "follower_ros",  # Else ids are random, and a report does not repeat.
    "text.parse_math": False,  # A dollar sign in a user's name is a dollar sign.
}


@dataclass(frozen=True)
class Line:
    label: str
    curve: Series
    colour: str | None = None
    style: str = "-"
    """A matplotlib format, such as "--" or "o-"."""


def chart(draw: Callable[[Axes], object], x_label: str, y_label: str, caption: str) -> Markup:
    """A figure of whatever `draw` puts on the axes. Labelled parts get a legend."""
    svg = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text.
        # The legend has a strip of its own, so that charts side by side have equal axes.
        figure = Figure(figsize=(4.4, 3.3), layout=ConstrainedLayoutEngine(rect=(0, 0, 1, 0.89)))
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        draw(axes)
        if axes.get_legend_handles_labels()[0]:
            legend = axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
            legend.set_in_layout(False)
        figure.savefig(svg, format="svg", metadata={"Date": None})
    picture = page.image(svg.getvalue(), "image/svg+xml", f"{y_label} against {x_label}")
    link = page.download(svg.getvalue(), "image/svg+xml", f"{y_label or x_label}.svg", "SVG")
    return page.figure(picture, Markup("{} {}").format(caption, link))


def line_chart(
    lines: Sequence[Line],
    x_label: str,
    y_label: str,
    caption: str,
    y_range: tuple[float, float] | None = UNIT,
    x_range: tuple[float, float] | None = None,
) -> Markup:
    """Curves, each inside the band of its confidence interval."""

    def draw(axes: Axes) -> None:
        for line in lines:
            plot(axes, line)
        axes.set(xlim=x_range, ylim=y_range)
        if x_range is None and all(np.all(line.curve.x % 1 == 0) for line in lines):
            axes.locator_params("x", integer=True)

    return chart(draw, x_label, y_label, caption)


def plot(axes: Axes, line: Line) -> None:
    x, mean = line.curve.x, line.curve.mean
    (drawn,) = axes.plot(x, mean, line.style, color=line.colour, label=line.label, lw=1.5, ms=3.5)
    axes.fill_between(x, *line.curve.band, fc=drawn.get_color(), alpha=0.16)
