"""The stack: the weighted mean of the PDFs as they stand."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.nz.audit import chunks
from unsmear.nz.basis import midpoints, subdivided
from unsmear.nz.labels import weights_of
from unsmear.nz.sample import Sample


@dataclass(frozen=True)
class Stack:
    """Per group: the summed weight in each cell and, last, outside the edges; and its square."""

    edges: Floats
    cells: Floats
    masses: Floats
    squared_weights: Floats

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """One pass. Cells are far narrower than the stack, so that wide bins bias no moment."""
        edges, groups = sample.edges, sample.groups
        finest = sample.preview.spread / (40 if sample.rows.size < 50_000 else 8)
        cells = subdivided(edges, max(finest, np.ptp(edges) / 2000))

        def add_up(rows: Ints) -> Floats:
            members = (groups.index[rows] == np.arange(groups.slots)[:, None]) * weights_of(
                sample.catalog, rows
            )
            inside = members @ sample.catalog.form.masses(rows, cells)
            outside = np.maximum(members.sum(axis=1) - inside.sum(axis=1), 0)
            return np.column_stack([inside, outside, (members**2).sum(axis=1)])

        sums = np.asarray(sum(sample.pool.map(add_up, chunks(sample.rows, 512))))
        return cls(edges, cells, sums[:, :-1], sums[:, -1])

    def tallies(self) -> Floats:
        """(group, 1, 1, tally)."""
        return self.tally(self.masses[:, None, None])

    def tally_draws(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        """(group, chain, draw, tally), with the counting errors of exact redshifts."""
        unit = self.squared_weights / np.maximum(self.masses.sum(axis=1), 1e-300)
        draws = [
            self.tally(rng.gamma(masses / max(scale, 1e-300), scale, (*shape, masses.size)))
            for masses, scale in zip(self.masses, unit, strict=True)
        ]
        return np.array(draws)

    def tally(self, masses: Floats) -> Floats:
        """That of any masses (..., cell + 1) laid out like the stack's."""
        inside, z = masses[..., :-1], midpoints(self.cells)
        bins = np.add.reduceat(inside, np.searchsorted(z, self.edges[:-1]), axis=-1)
        moments = inside @ np.array([np.ones(z.size), z, z**2]).T
        return np.concatenate([bins, moments, masses.sum(axis=-1, keepdims=True)], axis=-1)
