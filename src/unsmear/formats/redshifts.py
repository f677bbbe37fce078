"""Samples of redshifts and tabulated densities from files."""

import logging

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.choosing import choose_block
from unsmear.formats.columns import ColumnName, Table, listing
from unsmear.formats.files import FileName
from unsmear.formats.names import means
from unsmear.formats.table import read_tables
from unsmear.nz.density import Density

_LEAST_REDSHIFT = -0.1  # Below this, a value stands for "unknown": -1, -9, -99.
_GREATEST_REDSHIFT = 30


def read_redshifts(path: FileName, column: ColumnName | None = None) -> Floats:
    """A column of redshifts, row for row. True or spectroscopic ones are preferred."""
    table, name = _locate(path, column)
    return table.numbers(name or _redshift_column(table)).ravel()


def read_prior(path: FileName, column: ColumnName | None = None) -> Floats | Density:
    """A sample of redshifts, or a `Density` if the table has values against a grid of redshifts.

    `column` names the redshifts of a sample, or the values of a density.
    """
    table, name = _locate(path, column)
    if (density := _density(table, name)) is not None:
        return density
    sample = table.numbers(name or _redshift_column(table)).ravel()
    known = np.isfinite(sample) & (sample > _LEAST_REDSHIFT)
    if not known.all():
        logging.getLogger("unsmear").warning(
            f"Left out {(~known).sum():,} blank or negative redshifts in {path}."
        )
    return sample[known]


def _locate(path: FileName, column: ColumnName | None) -> tuple[Table, str | None]:
    """The table, and the column if one is named, perhaps after its block: photometry/redshift."""
    tables = read_tables(path)
    block, _, name = str(column).rpartition("/")
    if not any(block == table.name for table in tables if block):
        block, name = "", str(column)
    tests = (_redshift_columns,) if column is None else (lambda table: table.find(name),)
    table = choose_block(tables, block or None, *tests).unstacked()
    return table, None if column is None else table.require(name)


def _redshift_columns(table: Table) -> list[str]:
    names = table.numeric()
    for role in ("true_z", "plain_z", "z"):
        if found := [name for name in names if means(role, name)]:
            return found
    return []


def _redshift_column(table: Table) -> str:
    candidates = _redshift_columns(table) or [n for n in table.numeric() if not means("index", n)]
    if len(candidates) != 1:
        raise InputError(
            f"Cannot tell which column of {table.source} holds the redshifts. Name one of "
            f"{listing(candidates or table.columns)}."
        )
    return candidates[0]


def _density(table: Table, column: str | None) -> Density | None:
    """None where the table is a sample of galaxies, even one sorted by redshift."""
    ends = table.named_like("z_low")[:1] + table.named_like("z_high")[:1]
    axis = ends if len(ends) == 2 else table.named_like("grid")[:1] or [next(iter(table.columns))]
    others = [
        name
        for name in table.numeric()
        if name not in axis
        and table.shape(name) == table.shape(axis[0])
        and not any(means(role, name) for role in ("grid", "index", "id"))
    ]
    named = [name for name in others if means("density", name)]
    candidates = [column] if column else named or others
    if (
        not set(axis) <= set(table.numeric())
        or not candidates
        or column in axis
        or means("id", axis[0])
    ):
        return None
    z = np.column_stack([table.numbers(name).ravel() for name in axis])
    if not _is_grid(z[:, 0], may_be_coarse=bool(named)):
        return None
    if len(candidates) > 1:
        raise InputError(
            f"Name the density among the columns of {table.source}: {listing(candidates)}."
        )
    values = table.numbers(candidates[0]).ravel()
    if len(axis) == 1:
        return Density(z[:, 0], values)
    if means("share", candidates[0]):
        values = values / (z[:, 1] - z[:, 0])
    # Straight lines between the bins' centres, and level out to both ends.
    return Density(np.r_[z[0, 0], z.mean(axis=1), z[-1, 1]], np.r_[values[0], values, values[-1]])


def _is_grid(z: Floats, may_be_coarse: bool) -> bool:
    """The steps of a fine grid change gently; those of a sorted sample are random."""
    steps = np.diff(z)
    if z.size < 3 or not (steps > 0).all() or z[-1] > _GREATEST_REDSHIFT:
        return False
    return (may_be_coarse and z.size < 30) or bool(
        np.median(np.abs(np.diff(steps)) / steps[1:]) < 0.2
    )
