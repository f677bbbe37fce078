"""What a page is made of, and the parts that both kinds of report share."""

import base64
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from unsmear.formats.results.record import Record
from unsmear.report.blocks import Block, Table
from unsmear.report.figures.style import offscreen

_DOTS_PER_INCH, _PIXELS_PER_INCH = 200, 116


@dataclass(frozen=True)
class Picture:
    source: str
    width: int
    caption: str


type Blocks = Iterable[Block | Picture]


@dataclass(frozen=True)
class Page:
    """Blocks are made as they are read, so a notebook pays only for the `answer`."""

    title: str
    verdict: str
    warnings: list[str]
    answer: Blocks
    sections: dict[str, Blocks]


def picture(caption: str, draw: Callable[..., Figure], record: Record, **options: Any) -> Picture:
    with offscreen():
        figure = draw(record, **options)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=_DOTS_PER_INCH, facecolor="white")
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return Picture(source, round(figure.get_figwidth() * _PIXELS_PER_INCH), caption)


def facts(entries: dict[str, str], title: str = "") -> Table:
    """Names and values, as a table without headers."""
    return Table((), list(entries.items()), title)


def reproduction(record: Record) -> Iterator[Table]:
    provenance = record.provenance
    settings = {name: in_words(value) for name, value in provenance["settings"].items() if value}
    settings.pop("model", None)  # The assumptions spell it out.
    yield facts(settings | {"seed": str(provenance["seed"])}, "Settings")
    sums = {f"{f['name']} ({f['bytes']:,} bytes)": f["sha256"] for f in provenance["inputs"]}
    yield facts(sums | {"the data as read": provenance["data_sha256"]}, "Checksums (SHA-256)")


def in_words(value: Any) -> str:
    """A setting from a record, short enough for a table."""
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.6g}"
        case list() if len(value) > 12:
            return f"{len(value):,} values ({in_words(value[0])}, …, {in_words(value[-1])})"
        case list():
            return ", ".join(
                f"({in_words(v)})" if isinstance(v, list) else in_words(v) for v in value
            )
        case {"type": kind, "sha256": digest}:
            return f"{kind}, checksum {digest[:12]}"
        case {"type": kind, **fields}:
            return f"{kind}: {', '.join(f'{k} {in_words(v)}' for k, v in fields.items())}"
    return str(value)
