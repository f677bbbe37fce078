"""A look at a few thousand galaxies, which sets the scales of the model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.nz.audit import Audit
from unsmear.nz.basis import quantiles
from unsmear.nz.forms import Form

_GALAXIES = 2048


@dataclass(frozen=True)
class Preview:
    """The stack of a random subset on cells that span every PDF, and those PDFs' summaries."""

    rows: Ints
    cells: Floats
    stack: Floats
    medians: Floats
    widths: Floats

    @classmethod
    def of(cls, form: Form, audit: Audit) -> Self:
        rows = random_subset(audit.rows, _GALAXIES)
        # The population reaches a little beyond its sample, which matters for exact redshifts.
        margin = max((audit.high - audit.low) * 2 / max(audit.rows.size, 10), 1e-4)
        low = max(audit.low - margin, min(audit.low, 0.0))
        high = audit.high + margin
        if audit.high <= form.grid_end():
            high = min(high, form.grid_end())
        ends = np.concatenate(form.inspect(rows)[1:]).clip(low, high)
        # Half of the cells are even and half follow the galaxies.
        even = np.linspace(low, high, 4096)
        share = np.searchsorted(np.sort(ends), even) / ends.size + np.linspace(0, 1, even.size)
        cells = np.interp(np.linspace(share[0], share[-1], 385), share, even)
        masses = form.masses(rows, cells)
        lower, medians, upper = (quantiles(masses, cells, level) for level in (0.25, 0.5, 0.75))
        return cls(rows, cells, masses.sum(axis=0) / masses.sum(), medians, (upper - lower) / 1.349)


def random_subset(rows: Ints, size: int) -> Ints:
    """Catalogs are often sorted, so their head is no fair sample. The seed plays no part."""
    if rows.size <= size:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
