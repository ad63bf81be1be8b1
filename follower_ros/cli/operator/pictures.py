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
_QUADRANTS = " ▘▝▀▖▌▞▛▗▚▐▜▄▙▟█"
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
    """A picture in a square of `side` columns. A character is twice as high as it is wide."""
    width, height = PIL.ImageOps.contain(picture, (side, side)).size
    lines = max(1, height // 2)
    coloured = terminal.color_system and not terminal.no_color and not terminal.options.ascii_only
    if coloured:
        drawn = _quadrants(picture.convert("RGB").resize((2 * width, 2 * lines)))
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


def _quadrants(picture: PIL.Image.Image) -> list[Text]:
    rows = [
        [row[start : start + 3] for start in range(0, len(row), 3)] for row in _pixel_rows(picture)
    ]
    return [
        Text.assemble(*map(_cell, upper[::2], upper[1::2], lower[::2], lower[1::2]))
        for upper, lower in zip(rows[::2], rows[1::2], strict=True)
    ]


def _cell(*pixels: bytes) -> tuple[str, Style]:
    """A character has two colours: one for its brighter pixels, and one for the others."""
    middle = sum(map(sum, pixels)) / len(pixels)
    bright = [pixel for pixel in pixels if sum(pixel) > middle]
    dark = [pixel for pixel in pixels if pixel not in bright]
    shape = sum(1 << place for place, pixel in enumerate(pixels) if pixel in bright)
    return _QUADRANTS[shape], Style.from_color(_mean(bright or dark), _mean(dark))


def _mean(pixels: Sequence[bytes]) -> Color:
    return Color.from_rgb(*(sum(channel) / len(pixels) for channel in zip(*pixels, strict=True)))


def _shades(picture: PIL.Image.Image) -> list[Text]:
    return [
        Text("".join(_RAMP[level * len(_RAMP) // 256] for level in row))
        for row in _pixel_rows(picture)
    ]
