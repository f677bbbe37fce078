"""Choosing the block or column that the user left unnamed, or asking which."""

from collections.abc import Callable, Sequence
from typing import TypeGuard

from unsmear.base.errors import InputError
from unsmear.formats.columns import ColumnName, Table, listing
from unsmear.formats.names import bare, simplify


def choose_block(
    tables: Sequence[Table],
    block: ColumnName | None,
    *tests: Callable[[Table], object],
    otherwise: str = "",
) -> Table:
    """The block asked for, or else the only one to pass the first of `tests` that any passes."""
    blocks = {i if table.number is None else table.number: table for i, table in enumerate(tables)}
    if block is None:
        passing = ([i for i, table in blocks.items() if test(table)] for test in tests)
        found = next(filter(None, passing), list(blocks)) if len(blocks) > 1 else list(blocks)
    else:
        wanted = simplify(block) if isinstance(block, str) else None
        found = [i for i, table in blocks.items() if wanted and simplify(table.name) == wanted]
        found = found or [i for i in blocks if str(i) == str(block)]
        # VAMAS names such as "C 1s/8" end in a serial number.
        found = found or [i for i, t in blocks.items() if wanted and bare(t.name) == wanted]

    labels = [f"{i} ({blocks[i].name})".removesuffix(" ()") for i in found or blocks]
    if len(found) != 1:
        problem = "holds several blocks" if found else f"has no block {block!r}"
        shown = ", ".join(labels[:40]) + ", ..." * (len(labels) > 40)
        raise InputError(f"{tables[0].source} {problem}. Choose with --block: {shown}.{otherwise}")
    if len(blocks) > 1:
        blocks[found[0]].notes.insert(0, f"Read block {labels[0]}, one of {len(blocks)}.")
    return blocks[found[0]]


def only(candidates: Sequence[str], table: Table, option: str) -> str:
    """The one candidate for an option that the user left out."""
    if len(candidates) != 1:
        raise undecided(candidates, table, option)
    return candidates[0]


def undecided(candidates: Sequence[str], table: Table, option: str) -> InputError:
    return InputError(
        f"Cannot tell which column of {table.source} is {option}. Choose with "
        f"--{option.replace('_', '-')} from {listing(candidates or table.columns)}."
        + " To fit them all, give --each column."
        * (option == "y" and len(candidates) > 1)
    )


def is_column_name(option: object) -> TypeGuard[str]:
    """For options that take a column or a number: whether this is a column."""
    if not isinstance(option, str):
        return False
    try:
        float(option)
    except ValueError:
        return True
    return False
