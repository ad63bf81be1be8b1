"""Building blocks of a report. Each returns `Markup`, and escapes the plain strings it gets."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from importlib import resources

from markupsafe import Markup, escape

from follower_ros.tools.evaluation.intervals import Estimate

Cell = str | int | float | Decimal | Estimate
_PAGE = Markup("""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<header><h1>{title}</h1><p>{subtitle}</p></header>
<main>{body}</main>
</body>
</html>
""")


def page(title: str, subtitle: str, *blocks: Markup) -> str:
    """A whole HTML file that loads nothing from outside itself."""
    style = Markup(resources.files(__package__).joinpath("style.css").read_text("utf-8"))
    return str(_PAGE.format(title=title, subtitle=subtitle, style=style, body=join(blocks)))


def join(blocks: Iterable[Markup]) -> Markup:
    return Markup("\n").join(blocks)


def section(heading: str, *blocks: Markup) -> Markup:
    return Markup("<section><h2>{}</h2>\n{}</section>").format(heading, join(blocks))


def heading(text: str) -> Markup:
    return Markup("<h3>{}</h3>").format(text)


def paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def lead(text: str) -> Markup:
    return Markup('<p class="lead">{}</p>').format(text) if text else Markup()


def notice(text: str) -> Markup:
    return Markup('<p class="notice">{}</p>').format(text)


def row(*blocks: Markup) -> Markup:
    """Figures or tables side by side, wrapping on a narrow screen."""
    return Markup('<div class="row">{}</div>').format(join(blocks))


def tiles(figures: Iterable[tuple[str, Cell, str]]) -> Markup:
    """Headline figures, each as its name, its value and a line that says what it means."""
    tile = Markup('<div class="tile"><h3>{}</h3><div class="value">{}</div><p>{}</p></div>')
    cells = (tile.format(name, _value(value), meaning) for name, value, meaning in figures)
    return Markup('<div class="tiles">{}</div>').format(join(cells))


def table(header: Sequence[str], rows: Iterable[Sequence[Cell]], caption: str = "") -> Markup:
    """Columns of numbers are aligned to the right."""
    body = list(rows)
    sides = ["left" if isinstance(cell, str) else "right" for cell in (body or [header])[0]]

    def line(tag: str, cells: Sequence[Cell]) -> Markup:
        cell = Markup('<{0} class="{1}">{2}</{0}>')
        filled = zip(sides, map(_value, cells), strict=True)
        return Markup("<tr>{}</tr>").format(join(cell.format(tag, *pair) for pair in filled))

    return Markup(
        '<figure class="table"><table><thead>{}</thead><tbody>{}</tbody></table>'
        "<figcaption>{}</figcaption></figure>"
    ).format(line("th", header), join(line("td", cells) for cells in body), caption)


def definitions(heading: str, values: Mapping[str, object]) -> Markup:
    """Settings, as names and values."""
    pairs = join(Markup("<dt>{}</dt><dd>{}</dd>").format(*pair) for pair in values.items())
    return Markup("<div><h3>{}</h3><dl>{}</dl></div>").format(heading, pairs)


def image(data: bytes, media_type: str, description: str) -> Markup:
    return Markup('<img src="{}" alt="{}">').format(_data_url(data, media_type), description)


def download(data: bytes, media_type: str, name: str, text: str) -> Markup:
    return Markup('<a href="{}" download="{}">{}</a>').format(
        _data_url(data, media_type), name, text
    )


def figure(content: Markup, caption: str) -> Markup:
    return Markup("<figure>{}<figcaption>{}</figcaption></figure>").format(content, caption)


def card(pictures: Iterable[tuple[bytes, str]], caption: str) -> Markup:
    """JPEG pictures side by side, each with its own label, above one caption."""
    shown = join(figure(image(jpeg, "image/jpeg", label), label) for jpeg, label in pictures)
    return Markup('<div class="card"><div>{}</div><p>{}</p></div>').format(shown, caption)


def gallery(cards: Iterable[Markup], width: str = "wide") -> Markup:
    """Cards in a grid: `wide` ones for two pictures, `narrow` ones for one."""
    return Markup('<div class="gallery {}">{}</div>').format(width, join(cards))


def _data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode('ascii')}"


def _value(cell: Cell) -> Markup:
    if isinstance(cell, float):
        cell = Estimate(cell, float("nan"), 1)
    text = cell.text() if isinstance(cell, Estimate) else str(cell)
    mean, sign, spread = text.partition(" ") if isinstance(cell, Estimate) else (text, "", "")
    return Markup("{}<small>{}</small>").format(mean, sign + spread) if sign else escape(text)
