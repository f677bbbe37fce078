"""Tables that sum each PDF up in a few columns: a redshift and its errors, or quantiles."""

import re

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.quantiles import quantile_sets, read_quantiles
from unsmear.formats.catalogs.stored import Recipe, Source
from unsmear.formats.choosing import is_column_name, only
from unsmear.formats.columns import ColumnName, Table, listing
from unsmear.formats.names import ERROR, REDSHIFT_STEM, SIDES, bare, means
from unsmear.nz.catalog import Catalog

_ESTIMATE = re.compile(
    rf"(?P<stem>{REDSHIFT_STEM})(best|peak|mean|median|med|mode|map|obs|est|b|p|ml)?"
)


def has_estimates(table: Table) -> bool:
    return bool(_estimates(table) or quantile_sets(table))


def read_estimates(
    table: Table,
    z: ColumnName | None,
    z_err: str | float | None,
    z_low: ColumnName | None,
    z_high: ColumnName | None,
) -> tuple[Recipe, str]:
    """The fullest description that agrees with the columns that the user named, and its words."""
    if (z_low is None) != (z_high is None) or (z_low is not None and z_err is not None):
        raise InputError("Give either z_err, or both z_low and z_high.")
    estimates = _estimates(table) if z is None else [table.require(z)]
    if not estimates and not quantile_sets(table):
        raise InputError(
            f"Cannot tell where {table.source} keeps its PDFs or redshifts. Name them with --pdf, "
            f"or with --z and --z-err, from {listing(table.columns)}."
        )
    if z_low is not None and z_high is not None:
        return _two_sided(table, only(estimates, table, "z"), *map(table.require, (z_low, z_high)))
    if z_err is not None:
        return _gaussians(table, only(estimates, table, "z"), z_err)

    sets = [
        s
        for stem, s in quantile_sets(table).items()
        if z is None or stem in ("", _stem(estimates[0]))
    ]
    described = [name for name in estimates if _errors(table, name) or _sides(table, name)]
    # Three quantiles or more tell more than an error, unless the user chose another redshift.
    if len(sets) == 1 and (
        not described or (len(sets[0]) > 2 and (z is None or described[0] in sets[0].values()))
    ):
        return read_quantiles(table, list(sets[0].values()), list(sets[0]))
    name = only(described if described and len(sets) < 2 else estimates, table, "z")
    if sides := _sides(table, name):
        return _two_sided(table, name, *sides)
    if not (errors := _errors(table, name)):
        raise InputError(
            f"{table.source} has no PDFs, and no errors that are plainly those of {name!r}. Name "
            f"them with --z-err (0 for exact redshifts), from {listing(table.columns)}."
        )
    return _gaussians(table, name, only(errors, table, "z_err"))


def _gaussians(table: Table, z: str, z_err: str | float) -> tuple[Recipe, str]:
    if is_column_name(z_err):
        name = table.require(z_err)
        recipe = Recipe(Catalog.from_gaussians, _side_by_side(table, z, name))
        return recipe, f"Gaussians with z = {z!r}, z_err = {name!r}"
    if not 0 <= (width := float(z_err)) < np.inf:
        raise InputError(f"z_err must be a column, or a number that is not negative, not {z_err}.")
    centres = Source(table, [z])
    if width == 0:
        return Recipe(Catalog.from_redshifts, [centres]), f"exact redshifts in {z!r}"
    words = f"Gaussians with z = {z!r}, z_err = {width:g}"
    return Recipe(Catalog.from_gaussians, [centres, width]), words


def _two_sided(table: Table, z: str, low: str, high: str) -> tuple[Recipe, str]:
    """`low` and `high` are the ends of the 68% interval, or their distances from z."""
    columns = _side_by_side(table, z, low, high)
    centre, below, above = Source(table, [z, low, high]).spread().T
    fitted = (centre > 0) & np.isfinite(below + above)
    enclosed = np.sum(fitted & (below <= centre) & (centre <= above)) / max(fitted.sum(), 1)
    if 0.4 < enclosed <= 0.7:
        raise InputError(
            f"In {table.source}, {low!r} and {high!r} are neither plainly errors of {z!r} nor "
            "the ends of an interval around it. Use --quantiles and --levels, or --z-err."
        )
    are_ends, sign = enclosed > 0.7, -1 if (below[fitted] <= 0).all() else 1
    kind = "the ends of its 68% interval" if are_ends else "its errors"
    words = f"two half Gaussians with z = {z!r}, and {low!r} and {high!r} as {kind}"
    return Recipe(_from_two_sided, [*columns, are_ends, sign]), words


def _from_two_sided(z: Floats, low: Floats, high: Floats, are_ends: bool, sign: int) -> Catalog:
    """`sign` is that of the lower errors as they are written."""
    return Catalog.from_two_sided(z, *((z - low, high - z) if are_ends else (sign * low, high)))


def _side_by_side(table: Table, *names: str) -> list[Source]:
    shapes = {table.shape(name) for name in names}
    if len(shapes) > 1 or shapes.pop()[1:] not in ((), (1,)):
        raise InputError(
            f"In {table.source}, {listing(names)} must each have one value per galaxy."
        )
    return [Source(table, [name]) for name in names]


def _estimates(table: Table) -> list[str]:
    """The columns that may be a photometric redshift: not the true one, an error or the z band."""
    names = [
        name
        for name in table.numeric()
        if _ESTIMATE.fullmatch(bare(name))
        and not (
            means("z_err", name) or means("true_z", name) or re.search("mag|flux|err", bare(name))
        )
    ]
    has_bands = {"r", "i"} <= set(map(bare, table.columns))
    return [name for name in names if not (has_bands and bare(name) == "z")]


def _stem(estimate: str) -> str:
    match = _ESTIMATE.fullmatch(bare(estimate))
    return bare(estimate) if match is None else match["stem"]


def _errors(table: Table, estimate: str) -> list[str]:
    name, stem, estimates = bare(estimate), _stem(estimate), _estimates(table)
    own = f"{name}({ERROR})|({ERROR}|d){name}|{stem}({ERROR}){name.removeprefix(stem)}"
    # An error that names no estimate goes with the mean, or with the only one.
    shared = f"{stem}({ERROR})" if name.endswith("mean") or estimates == [estimate] else "(?!)"
    for pattern in (own, shared):
        if found := [n for n in table.numeric() if re.fullmatch(pattern, bare(n))]:
            return found
    return table.named_like("z_err") if estimates in ([], [estimate]) else []


def _sides(table: Table, estimate: str) -> tuple[str, str] | None:
    """The lower and upper columns. A bare min and max are not: their level varies by code."""
    stem = f"({bare(estimate)}|{_stem(estimate)}|z)?"
    low, high = (
        [
            name
            for name in table.numeric()
            if re.fullmatch(f"{stem}({ERROR})?(68)?({side})(68|{ERROR})?", bare(name))
            and not re.fullmatch(f"{stem}(min|max|l|u)", bare(name))
        ]
        for side in SIDES
    )
    return (low[0], high[0]) if len(low) == len(high) == 1 else None
