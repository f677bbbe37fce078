"""Pieces that every terminal report shares. Users' text is printed as it is, never as markup."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as Grid

from unsmear.base.estimate import Estimate

_PIPED_WIDTH = 200


@dataclass(frozen=True)
class Table:
    """The terminal and the page show the same blocks: these, and sentences."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""


Block = str | Table
Summary = dict[str, Any]


def plain_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def format_estimate(estimate: Estimate) -> str:
    """`value ± error`, with two significant digits in the error."""
    error = float(f"{(estimate.high - estimate.low) / 2:.2g}")
    if error <= 0:
        return f"{estimate.value:.6g}"
    last_digit = math.floor(math.log10(error)) - 1
    exponent = math.floor(math.log10(max(abs(estimate.value), error)))
    if -4 <= exponent <= 5:
        value, error = round(estimate.value, -last_digit), round(error, -last_digit)
        decimals = max(-last_digit, 0)
        return f"{value:z.{decimals}f} ± {error:.{decimals}f}"
    decimals, scale = max(exponent - last_digit, 0), 10.0**exponent
    return f"({estimate.value / scale:.{decimals}f} ± {error / scale:.{decimals}f})e{exponent}"


def format_entry(entry: Mapping[str, float]) -> str:
    """The same, of an estimate in a summary."""
    return format_estimate(Estimate(entry["value"], entry["sd"], entry["low"], entry["high"]))


def print_blocks(blocks: Iterable[Block]) -> None:
    """A blank line sets each table apart."""
    console, after_text = plain_console(), False
    for block in blocks:
        if isinstance(block, Table):
            console.line(after_text)
            print_table(block.headers, block.rows, block.title)
        else:
            console.print(block, soft_wrap=True)
        after_text = isinstance(block, str)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], title: str = "") -> None:
    console, table = (
        plain_console(),
        Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1)),
    )
    for header in headers:
        table.add_column(header, justify="right" if header else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH  # A file has no edge at which to fold a number.
    if title:
        console.print(title, style="bold")
    console.print(table)
    console.line()


def print_remarks(kind: str, remarks: Iterable[str]) -> None:
    """Notes or warnings, on standard error."""
    for remark in remarks:
        plain_console(stderr=True).print(f"{kind}: {remark}", soft_wrap=True)
