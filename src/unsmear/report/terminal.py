"""Printing on the terminal. Users' text is printed as it is, never as markup."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as Grid

from unsmear.report.blocks import Block, Table

_PIPED_WIDTH = 200


def print_blocks(blocks: Iterable[Block]) -> None:
    """A blank line sets each table apart."""
    console, after_text = _console(), False
    for block in blocks:
        if isinstance(block, Table):
            console.line(after_text)
            _print_table(block)
        else:
            console.print(block, soft_wrap=True)
        after_text = isinstance(block, str)


def print_remarks(**remarks: Iterable[str]) -> None:
    """On standard error, each after its kind: `note`, `warning` or `error`."""
    console = _console(stderr=True)
    for kind, texts in remarks.items():
        for text in texts:
            console.print(f"{kind}: {text}", soft_wrap=True)


def _print_table(table: Table) -> None:
    console, grid = _console(), Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    for header in table.headers:
        grid.add_column(header, justify="right" if header else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*row)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH  # A file has no edge at which to fold a number.
    if table.title:
        console.print(table.title, style="bold")
    console.print(grid)
    console.line()


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
