"""Where the robot left each object, seen from above."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from follower_ros.core.identity import short
from follower_ros.core.text import plain
from follower_ros.tools.evaluation.report import charts, page
from follower_ros.tools.evaluation.study import Located

_LISTED = 40


def section(objects: Sequence[Located]) -> Markup:
    """Of the frame that holds most of them."""
    if not objects:
        return Markup()
    ((frame_id, _),) = Counter(one.place.frame_id for one in objects).most_common(1)
    drawn = [one for one in objects if one.place.frame_id == frame_id]
    # A camera's optical frame has y pointing down, and z ahead.
    ahead = 1 if drawn[0].place.in_map else 2

    def draw(axes: Axes) -> None:
        for one in sorted(drawn, key=lambda one: bool(one.name)):
            x, y = one.place.position.x, one.place.position[ahead]
            width, depth = one.place.size.x, one.place.size[ahead]
            colour = charts.BLUE if one.name else charts.GREY
            corner = (x - width / 2, y - depth / 2)
            axes.add_patch(Rectangle(corner, width, depth, color=colour, alpha=0.2, lw=0))
            axes.plot(x, y, "o", color=colour, ms=4 if one.name else 2.5)
            axes.annotate(plain(one.name), (x, y), (3, 3), textcoords="offset points", fontsize=7)
        axes.set_aspect("equal", adjustable="datalim")

    caption = f"From above, in the frame {plain(frame_id)}. Objects with no name are grey."
    listed = sorted(drawn, key=lambda one: not one.name)[:_LISTED]
    rows: list[list[page.Cell]] = [
        [one.name or short(one.object_id), *(Decimal(f"{v:.2f}") for v in one.place.position)]
        for one in listed
    ]
    return page.section(
        "Places",
        page.row(
            charts.chart(draw, "x (m)", f"{'xyz'[ahead]} (m)", caption),
            page.table(["Object", "x", "y", "z"], rows, "In metres. places.csv has all of them."),
        ),
    )
