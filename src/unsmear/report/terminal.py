"""Pieces that every terminal report shares. Users' text is printed as it is, never as markup."""

import math
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from unsmear.base.estimate import Estimate


def plain_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def format_estimate(estimate: Estimate) -> str:
    """`value ± error`, with two significant digits in the error."""
    error = (estimate.high - estimate.low) / 2
    if error <= 0:
        return f"{estimate.value:.6g}"
    last_digit = math.floor(math.log10(error)) - 1
    exponent = math.floor(math.log10(max(abs(estimate.value), error)))
    if -4 <= exponent <= 5:
        decimals = max(-last_digit, 0)
        return f"{estimate.value:.{decimals}f} ± {error:.{decimals}f}"
    decimals, scale = max(exponent - last_digit, 0), 10.0**exponent
    return f"({estimate.value / scale:.{decimals}f} ± {error / scale:.{decimals}f})e{exponent}"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], title: str = "") -> None:
    table = Table(box=box.SIMPLE_HEAD, title=title, title_justify="left")
    for header in headers:
        table.add_column(header, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    plain_console().print(table)


def print_remarks(kind: str, remarks: Iterable[str]) -> None:
    """Notes or warnings, on standard error."""
    for remark in remarks:
        plain_console(stderr=True).print(f"{kind}: {remark}", soft_wrap=True)
