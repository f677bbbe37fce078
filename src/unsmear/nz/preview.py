"""A look at a few thousand galaxies, which sets the scales of the model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.nz.basis import following, midpoints, quantiles
from unsmear.nz.forms import Form

_GALAXIES = 2048
_CELLS = 384


@dataclass(frozen=True)
class Preview:
    """The stack of a random subset on cells that span every PDF, and those PDFs' summaries."""

    rows: Ints
    cells: Floats
    stack: Floats
    means: Floats
    modes: Floats
    medians: Floats
    widths: Floats

    @property
    def spread(self) -> float:
        """The stack's standard deviation."""
        return float(np.sqrt(np.cov(midpoints(self.cells), aweights=self.stack, ddof=0)))

    @classmethod
    def of(cls, form: Form, rows: Ints, low: float, high: float) -> Self:
        # The population reaches a little beyond its sample, which matters for exact redshifts.
        margin = max((high - low) * 2 / max(rows.size, 10), 1e-4)
        top = form.grid_end() if high <= form.grid_end() else np.inf
        span = np.array([max(low - margin, min(low, 0.0)), min(high + margin, top)])
        rows = random_subset(rows, _GALAXIES)
        cells = following(np.concatenate(form.inspect(rows)[1:]), span, _CELLS)
        masses = form.masses(rows, cells)
        lower, medians, upper = quantiles(masses, cells, (0.25, 0.5, 0.75))
        z, totals = midpoints(cells), np.maximum(masses.sum(axis=1), 1e-300)
        return cls(
            rows=rows,
            cells=cells,
            stack=masses.sum(axis=0) / totals.sum(),
            means=masses @ z / totals,
            modes=z[(masses / np.diff(cells)).argmax(axis=1)],
            medians=medians,
            widths=(upper - lower) / 1.349,
        )


def random_subset(rows: Ints, size: int) -> Ints:
    """Catalogs are often sorted, so their head is no fair sample. The seed plays no part."""
    if rows.size <= size:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
