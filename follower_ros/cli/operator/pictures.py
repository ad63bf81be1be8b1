"""Pictures drawn with characters, which any terminal can show, over ssh too."""

import io
from collections.abc import Sequence

import PIL.Image
import PIL.ImageOps
from rich.color import Color
from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from follower_ros.cli.operator.robot import Robot
from follower_ros.cli.operator.text import literal
from follower_ros.errors import NotFound

_GAP = 2
_NARROWEST, _WIDEST = 8, 64
_LINES_OF_TEXT = 8
_RAMP = " .:-=+*#%@"


def side_by_side(robot: Robot, captioned: Sequence[tuple[str, str]], rows: int = 1) -> Table:
    """The pictures of (encounter id, caption) pairs, sized so that `rows` of them fit on screen."""
    terminal = robot.terminal
    across = (terminal.width + _GAP) // max(1, len(captioned)) - _GAP
    down = 2 * ((terminal.height - _LINES_OF_TEXT) // rows - 1)
    side = max(_NARROWEST, min(across, down, _WIDEST))
    grid = Table.grid(padding=(0, _GAP))
    for _ in captioned:
        grid.add_column(width=side, overflow="fold")
    grid.add_row(*(_fetched(robot, encounter_id, side) for encounter_id, _ in captioned))
    if any(caption for _, caption in captioned):
        grid.add_row(*(literal(caption, "bold") for _, caption in captioned))
    return grid


def draw(picture: PIL.Image.Image, side: int, terminal: Console) -> Text:
    """A picture in a square of `side` columns. A character is two pixels high."""
    width, height = PIL.ImageOps.contain(picture, (side, side)).size
    lines = max(1, height // 2)
    coloured = terminal.color_system and not terminal.no_color and not terminal.options.ascii_only
    if coloured:
        drawn = _half_blocks(picture.convert("RGB").resize((width, 2 * lines)))
    else:
        drawn = _shades(PIL.ImageOps.autocontrast(picture.convert("L").resize((width, lines))))
    return Text("\n", no_wrap=True, overflow="crop").join(drawn)


def _fetched(robot: Robot, encounter_id: str, side: int) -> Text:
    try:
        jpeg = robot.client.get_picture(encounter_id)
        return draw(PIL.Image.open(io.BytesIO(jpeg), formats=["JPEG"]), side, robot.terminal)
    except (NotFound, OSError):
        return Text("(no picture)")


def _pixel_rows(picture: PIL.Image.Image) -> list[bytes]:
    data = picture.tobytes()
    step = len(data) // picture.height
    return [data[start : start + step] for start in range(0, len(data), step)]


def _half_blocks(picture: PIL.Image.Image) -> list[Text]:
    colours = [
        [Color.from_rgb(*row[start : start + 3]) for start in range(0, len(row), 3)]
        for row in _pixel_rows(picture)
    ]
    lines = []
    for upper, lower in zip(colours[::2], colours[1::2], strict=True):
        styles = (Style.from_color(*pair) for pair in zip(upper, lower, strict=True))
        lines.append(Text.assemble(*(("▀", style) for style in styles)))
    return lines


def _shades(picture: PIL.Image.Image) -> list[Text]:
    return [
        Text("".join(_RAMP[level * len(_RAMP) // 256] for level in row))
        for row in _pixel_rows(picture)
    ]
