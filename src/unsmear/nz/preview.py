"""A look at a few thousand galaxies, which sets the scales of the model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.nz.basis import following, midpoints, quantiles
from unsmear.nz.chunk import Chunk
from unsmear.nz.integrals import Integrals

_GALAXIES = 2048
_CELLS = 384


@dataclass(frozen=True)
class Preview:
    """The stack of a fair subset on cells that span every PDF, and those PDFs' summaries."""

    chunk: Chunk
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
    def of(cls, chunk: Chunk, galaxies: int, low: float, high: float, grid_end: float) -> Self:
        """`chunk` is a fair sample of `galaxies`, whose PDFs span `low` to `high`."""
        # The population reaches a little beyond its sample, which matters for exact redshifts.
        margin = max((high - low) * 2 / max(galaxies, 10), 1e-4)
        top = grid_end if high <= grid_end else np.inf
        span = np.array([max(low - margin, min(low, 0.0)), min(high + margin, top)])
        chunk = _evenly_chosen(chunk, span)
        cells = following(np.concatenate(chunk.form.inspect()[1:]), span, _CELLS)
        masses = chunk.form.masses(cells)
        lower, medians, upper = quantiles(masses, cells, (0.25, 0.5, 0.75))
        z, totals = midpoints(cells), np.maximum(masses.sum(axis=1), 1e-300)
        return cls(
            chunk=chunk,
            cells=cells,
            stack=masses.sum(axis=0) / totals.sum(),
            means=masses @ z / totals,
            modes=z[(masses / np.diff(cells)).argmax(axis=1)],
            medians=medians,
            widths=(upper - lower) / 1.349,
        )


def _evenly_chosen(chunk: Chunk, span: Floats) -> Chunk:
    """At even steps in the order of their means, so that the order of the rows plays no part."""
    if len(chunk) <= _GALAXIES:
        return chunk
    cells = np.linspace(span[0], span[1], 33)
    mean_of = Integrals(cells, midpoints(cells)[:, None])
    means = np.concatenate([mean_of(piece.form)[:, 0] for piece in chunk.split(2048)])
    steps = (np.arange(_GALAXIES) + 0.5) * len(chunk) / _GALAXIES
    return chunk.take(np.sort(np.argsort(means)[steps.astype(int)]))
