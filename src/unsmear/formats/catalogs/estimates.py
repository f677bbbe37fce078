"""Tables that sum each PDF up in a few columns: a redshift and its errors, or quantiles."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.errors import InputError
from unsmear.formats.columns import ColumnName, Table, is_column_name, listing, only
from unsmear.formats.names import ERROR, means, simplify
from unsmear.nz.catalog import Catalog

# Patterns for simplified names. A stem, such as "fzboostz", marks the columns of one code.
_POINT = "best|peak|mean|median|med|mode"
_ESTIMATE = re.compile(rf"(?P<stem>\w*?(?:z|redshift|zphot|zphoto|zpdf))(?:{_POINT}|b|p|ml)?")
_SIDES = {"l|lo|low|lower|min|minus": -1, "u|hi|high|up|upper|max|plus": 1}
_ONE_SIGMA = NormalDist().cdf(1)
_CENTRAL = {"68": _ONE_SIGMA, "90": 0.95, "95": 0.975, "99": 0.995}
_QUANTILE = re.compile(
    r"(.*?)_?(?:q|p|quant(?:ile)?|perc(?:entile)?)?_?(\d+(?:[.p]\d+)?)%?", re.IGNORECASE
)


def has_estimates(table: Table) -> bool:
    return bool(_estimates(table))


def has_quantiles(table: Table, prefixes: Sequence[str]) -> bool:
    """Whether the runs of columns with these prefixes are quantiles, and so not PDFs on a grid."""
    names = [name for found in _quantile_sets(table).values() for name in found.values()]
    return all(any(re.match(rf"{re.escape(p)}\d", name) for name in names) for p in prefixes)


def read_estimates(
    table: Table,
    z: ColumnName | None,
    z_err: str | float | None,
    z_low: ColumnName | None,
    z_high: ColumnName | None,
) -> Catalog:
    """The fullest description of the PDFs that agrees with the columns that the user named."""
    if (z_low is None) != (z_high is None) or (z_low is not None and z_err is not None):
        raise InputError("Give either z_err, or both z_low and z_high.")
    estimates = _estimates(table) if z is None else [table.require(z)]
    if z_low is not None and z_high is not None:
        return _two_sided(
            table, only(estimates, table, "z"), table.require(z_low), table.require(z_high)
        )
    if z_err is not None:
        return _gaussians(table, only(estimates, table, "z"), z_err)

    stems = {"", *map(_stem, estimates)} if z is not None else None
    sets = [s for stem, s in _quantile_sets(table).items() if stems is None or stem in stems]
    # With a redshift named, its own error comes first; otherwise quantiles tell more.
    if (
        len(sets) == 1
        and len(sets[0]) > 2
        and not (
            z is not None and _errors(table, estimates[0]) and estimates[0] not in sets[0].values()
        )
    ):
        return read_quantiles(table, list(sets[0].values()), list(sets[0]))
    described = [name for name in estimates if _errors(table, name) or _bounds(table, name)]
    name = only(described if len(sets) < 2 and described else estimates, table, "z")
    if bounds := _bounds(table, name):
        return _two_sided(table, name, *bounds)
    if not _errors(table, name):
        raise InputError(
            f"{table.source} has no PDFs, and no errors that are plainly those of {name!r}. Name "
            f"them with --z-err (0 for exact redshifts), from {listing(table.columns)}."
        )
    return _gaussians(table, name, only(_errors(table, name), table, "z_err"))


def read_quantiles(
    table: Table, columns: Sequence[ColumnName], levels: Sequence[float] | None
) -> Catalog:
    """From several columns or from one vector. Without `levels`, the names must give them."""
    names = [table.require(column) for column in columns]
    if levels is None:
        known = {name: level for s in _quantile_sets(table).values() for level, name in s.items()}
        if not known.keys() >= set(names):
            raise InputError(
                f"Give --levels: the names {listing(names)} do not tell their quantiles."
            )
        levels = [known[name] for name in names]
    values = table.numbers(names[0]) if len(names) == 1 else table.matrix(names)
    stated = ", ".join(f"{level:.3g}" for level in levels)
    order = np.argsort(levels) if np.shape(levels) == values.shape[1:] else slice(None)
    notes = [f"PDFs: quantiles {stated} in {listing(names)}."]
    return Catalog.from_quantiles(values[..., order], np.asarray(levels)[order], notes=notes)


def _gaussians(table: Table, z: str, z_err: str | float) -> Catalog:
    if is_column_name(z_err):
        name = table.require(z_err)
        notes = [f"PDFs: Gaussians with z = {z!r}, z_err = {name!r}."]
        return Catalog.from_gaussians(*table.matrix([z, name]).T, notes=notes)
    if not 0 <= (width := float(z_err)) < np.inf:
        raise InputError(f"z_err must be a column, or a number that is not negative, not {z_err}.")
    if width == 0:
        return Catalog.from_redshifts(table.numbers(z), notes=[f"Exact redshifts: {z!r}."])
    notes = [f"PDFs: Gaussians with z = {z!r}, z_err = {width:g}."]
    return Catalog.from_gaussians(table.numbers(z), width, notes=notes)


def _two_sided(table: Table, z: str, low: str, high: str) -> Catalog:
    """`low` and `high` are the ends of the 68% interval, or their distances from z."""
    centre, below, above = table.matrix([z, low, high]).T
    fitted = (centre > 0) & np.isfinite(below + above)
    are_ends = _mostly(((below <= centre) & (centre <= above))[fitted], 0.7)
    if not are_ends and _mostly(((below <= centre) & (centre <= above))[fitted], 0.4):
        raise InputError(
            f"In {table.source}, {low!r} and {high!r} are neither plainly errors of {z!r} "
            "nor the ends of an interval around it."
        )
    if are_ends:
        below, above = centre - below, above - centre
    elif _mostly(below[fitted] <= 0, 0.5):
        below = -below
    kind = "the ends of its 68% interval" if are_ends else "its errors"
    notes = [f"PDFs: two half Gaussians with z = {z!r}, and {low!r} and {high!r} as {kind}."]
    return Catalog.from_two_sided(centre, below, above, notes=notes)


def _mostly(holds: ArrayLike, share: float) -> bool:
    return bool(np.count_nonzero(holds) > share * np.size(holds))


def _estimates(table: Table) -> list[str]:
    """The columns that may be a photometric redshift."""
    names = [n for n in table.numeric() if _ESTIMATE.fullmatch(simplify(n)) or means("z", n)]
    names = [n for n in names if not re.search("mag|flux", simplify(n)) and not means("z_err", n)]
    return [name for name in names if not means("true_z", name)] or names


def _stem(estimate: str) -> str:
    match = _ESTIMATE.fullmatch(simplify(estimate))
    return simplify(estimate) if match is None else match["stem"]


def _errors(table: Table, estimate: str) -> list[str]:
    name, stem = simplify(estimate), _stem(estimate)
    patterns = (
        f"{name}({ERROR})|({ERROR}|d){name}|{stem}({ERROR}){name.removeprefix(stem)}",
        f"{stem}({ERROR})" if name.endswith("mean") or len(_estimates(table)) == 1 else "",
    )
    for pattern in patterns:
        if found := [n for n in table.numeric() if re.fullmatch(pattern, simplify(n))]:
            return found
    return table.named_like("z_err") if _estimates(table) == [estimate] else []


def _bounds(table: Table, estimate: str) -> tuple[str, str] | None:
    """Columns for the two sides. A bare min and max are left alone: codes differ in their level."""
    stem = f"({simplify(estimate)}|{_stem(estimate)}|z)?"
    low, high = (
        [
            name
            for name in table.numeric()
            if re.fullmatch(f"{stem}({ERROR})?(68)?({side})(68|{ERROR})?", simplify(name))
            and not re.fullmatch(f"{stem}(min|max|l|u)", simplify(name))
        ]
        for side in _SIDES
    )
    return (low[0], high[0]) if len(low) == len(high) == 1 else None


def _quantile_sets(table: Table) -> dict[str, dict[float, str]]:
    """For each stem, the columns that are quantiles of redshift, by ascending level."""
    sets: dict[str, dict[float, str]] = defaultdict(dict)
    for name in table.numeric():
        if found := _as_quantile(name):
            sets[found[0]][found[1]] = name
    for name in _estimates(table):
        if simplify(name).endswith(("median", "med")) or (
            simplify(name) == _stem(name) == "lpzpdf"
        ):
            sets[_stem(name)].setdefault(0.5, name)
    ordered = {stem: dict(sorted(found.items())) for stem, found in sets.items()}
    return {stem: found for stem, found in ordered.items() if _are_quantiles(table, stem, found)}


def _as_quantile(name: str) -> tuple[str, float] | None:
    """The stem and level in names such as `z_phot_l95`, `z_err68_high`, `z160` and `q_2.5`."""
    for side, sign in _SIDES.items():
        pattern = rf"(\w*?)(?:err)?(?:(?:{side})(68|9[059])|(68|9[059])(?:{side}))"
        if match := re.fullmatch(pattern, simplify(name)):
            return match[1], 0.5 + sign * (_CENTRAL[match[2] or match[3]] - 0.5)
    if not (match := _QUANTILE.fullmatch(name)):
        return None
    digits = match[2].lower().replace("p", ".")
    scale = (
        1
        if digits.startswith("0.")
        else 1000
        if len(digits) == 3 and digits.isdecimal() and digits != "100"
        else 100
    )
    return simplify(match[1]), float(digits) / scale


def _are_quantiles(table: Table, stem: str, columns: dict[float, str]) -> bool:
    """Whether the columns are of redshift, span the median, and ascend as quantiles must."""
    if not (stem == "" or _ESTIMATE.fullmatch(stem)) or not min(columns) < 0.5 < max(columns) <= 1:
        return False
    steps = np.diff(table.matrix(list(columns.values()), slice(1000)))
    return _mostly(~(steps < 0).any(axis=1), 0.8)
