"""Columns of quantiles, and the levels that their names stand for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.stored import Recipe, Source
from unsmear.formats.columns import ColumnName, Table, listing
from unsmear.formats.names import REDSHIFT_STEM, SIDES, simplify
from unsmear.nz.catalog import Catalog

type Levels = dict[float, str]  # Column names, by ascending level.

_UPPER_END = {"68": NormalDist().cdf(1), "90": 0.95, "95": 0.975, "99": 0.995}
_NUMBERED = re.compile(r"(.*?)_?(?:q|p|quant(?:ile)?|perc(?:entile)?)?_?(\d+(?:[.p]\d+)?)%?")


def read_quantiles(
    table: Table, columns: Sequence[ColumnName], levels: Sequence[float] | None
) -> tuple[Recipe, str]:
    """From several columns or from one vector. Without `levels`, the names must give them."""
    names = [
        table.require(column) for column in ([columns] if isinstance(columns, str) else columns)
    ]
    if levels is None:
        levels = [found[1] for name in names if (found := _stem_and_level(name))]
        if len(levels) < len(names):
            raise InputError(f"Give --levels: the names {listing(names)} do not tell their levels.")
    values = Source(table, names)
    if values.read(slice(0, 100)).shape[1:] != (len(levels),):
        raise InputError(
            f"There are {len(levels)} levels, but not as many quantiles in {listing(names)}."
        )
    order = np.argsort(levels)
    stated = ", ".join(f"{level:.3g}" for level in levels[:9]) + ", ..." * (len(levels) > 9)
    recipe = Recipe(_in_order, [values, np.asarray(levels), order])
    return recipe, f"quantiles {stated} in {listing(names, most=9)}"


def _in_order(values: Floats, levels: Floats, order: Ints) -> Catalog:
    return Catalog.from_quantiles(values[:, order], levels[order])


def quantile_sets(table: Table) -> dict[str, Levels]:
    """For each stem, such as "fzboostz", the columns that are quantiles of its redshift."""
    sets: dict[str, Levels] = defaultdict(dict)
    for name in table.numeric():
        if len(table.shape(name)) == 1 and (found := _stem_and_level(name)):
            sets[found[0]][found[1]] = name
    if "" in sets and "z" in sets:  # As in z_median, l68, u68.
        sets["z"] |= sets.pop("")
    ordered = {stem: dict(sorted(levels.items())) for stem, levels in sets.items()}
    return {stem: levels for stem, levels in ordered.items() if _are_quantiles(table, stem, levels)}


def _stem_and_level(name: str) -> tuple[str, float] | None:
    """For names such as z_median, z_phot_l95, z_err68_high, z160 and q_2.5."""
    if match := re.fullmatch(r"(\w*?)med(ian)?", simplify(name)):
        return match[1], 0.5
    for side, sign in SIDES.items():
        pattern = rf"(\w*?)(?:err)?(?:(?:{side})(68|9[059])|(68|9[059])(?:{side}))"
        if match := re.fullmatch(pattern, simplify(name)):
            return match[1], 0.5 + sign * (_UPPER_END[match[2] or match[3]] - 0.5)
    if not (match := _NUMBERED.fullmatch(name.lower())):
        return None
    digits = match[2].replace("p", ".")
    is_per_mille = re.fullmatch(r"\d{3}", digits) and digits != "100"
    return simplify(match[1]), float(digits) / (
        1 if digits.startswith("0.") else 1000 if is_per_mille else 100
    )


def _are_quantiles(table: Table, stem: str, levels: Levels) -> bool:
    """Whether the columns are of redshift, span the median, and ascend as quantiles must."""
    if not re.fullmatch(f"({REDSHIFT_STEM})?", stem) or not min(levels) < 0.5 < max(levels) <= 1:
        return False
    values = Source(table, list(levels.values())).spread()
    fitted = values[np.ptp(values, axis=1) > 0]
    return bool(fitted.size and (np.diff(fitted) >= 0).all(axis=1).mean() > 0.9)
