"""Long tables, which have a point in each row and a column that names its spectrum."""

from collections.abc import Collection, Sequence
from unicodedata import normalize

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.formats.columns import Table
from unsmear.formats.names import means
from unsmear.formats.spectra.choice import ERROR_KINDS
from unsmear.lines.spectrum import MIN_POINTS

# How many times over several spectra cover their x. Arms and echelle orders overlap less.
_LEAST_COVER = 1.5


def rows_by_id(parts: Sequence[Table], ids: str) -> dict[str, Ints]:
    """The rows that share each ID, wherever they stand, counted through all the parts."""
    numbers: dict[str, int] = {}
    labels = (normalize("NFC", label) for part in parts for label in part.labels(ids))
    owners = np.fromiter((numbers.setdefault(label, len(numbers)) for label in labels), np.int64)
    rows = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
    return dict(zip(numbers, rows, strict=True))


def id_columns(table: Table, x: Floats, used: Collection[object]) -> list[str]:
    """The columns, other than those `used`, that plainly part the rows into several spectra."""
    known = np.isfinite(x)
    steps = np.diff(x[known])
    names = table.named_like("id")
    goes_back = (steps > 0).any() and (steps < 0).any()
    if goes_back or _LEAST_COVER * np.count_nonzero(steps) < steps.size:  # Or read no other column.
        names += [name for name in table.columns if name not in names]
    return [
        name
        for name in names
        if name not in used
        and table.shape(name) == x.shape
        and not any(means(role, name) for role in (*ERROR_KINDS, "flag"))
        and _parts_spectra(
            np.unique(table.values(name)[known], return_inverse=True)[1],
            x[known],
            is_named_id=means("id", name),
        )
    ]


def _parts_spectra(owners: Ints, x: Floats, *, is_named_id: bool) -> bool:
    """One weak sign may be chance, or mark the parts of one spectrum, so two are needed."""
    if not 2 <= owners.max(initial=0) + 1 <= x.size / MIN_POINTS:
        return False
    return _share_a_grid(owners, x) or is_named_id + _restarts(owners, x) + _overlap(owners, x) >= 2


def _share_a_grid(owners: Ints, x: Floats) -> bool:
    """Whether the same x recur under several owners, equally often under each."""
    _, repeats = np.unique(owners + 1j * x, return_counts=True)
    return bool(repeats.size >= _LEAST_COVER * np.unique(x).size and np.ptp(repeats) == 0)


def _restarts(owners: Ints, x: Floats) -> bool:
    """Whether x runs one way, and mostly goes back where the owner changes."""
    steps, changes = np.sign(np.diff(x)), np.diff(owners) != 0
    if changes.all():
        return False
    direction = steps[~changes].mean()
    return bool(abs(direction) > 0.8 and (steps[changes] * direction < 0).mean() >= 2 / 3)


def _overlap(owners: Ints, x: Floats) -> bool:
    low, high = np.full(owners.max() + 1, np.inf), np.full(owners.max() + 1, -np.inf)
    np.minimum.at(low, owners, x)
    np.maximum.at(high, owners, x)
    return bool((high - low).sum() > _LEAST_COVER * np.ptp(x))
