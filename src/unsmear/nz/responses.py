"""Each galaxy's likelihood for each basis function, a chunk of the catalog at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.nz.audit import chunks
from unsmear.nz.basis import Basis
from unsmear.nz.catalog import Catalog
from unsmear.nz.density import Density
from unsmear.nz.forms import Piecewise

_Result = TypeVar("_Result")
_CACHED_VALUES = 50_000_000


class CellLikelihoods(Protocol):
    def __call__(self, catalog: Catalog, rows: Ints, cells: Floats) -> Floats:
        """(row, cell): each likelihood's integral over each cell, up to a factor per row."""


def stated_likelihoods(catalog: Catalog, rows: Ints, cells: Floats) -> Floats:
    """The PDFs as the catalog states them, with their interim prior divided out."""
    masses = catalog.form.masses(rows, cells)
    if catalog.interim_prior is not None:
        prior = catalog.interim_prior
        masses /= np.maximum(relative_prior(prior, rows, cells), prior.floor)
    return masses


def relative_prior(prior: Density, rows: Ints, cells: Floats) -> Floats:
    """(row or 1, cell): the prior's mean in each cell, over its peak."""
    classes = np.zeros(1, np.int64) if prior.classes is None else prior.classes[rows]
    used, which = np.unique(classes, return_inverse=True)
    curves = Piecewise(prior.z[None], prior.values).masses(used, cells)
    # Cells that reach beyond the table are averaged over the part that it covers.
    covered = np.diff(cells.clip(prior.z[0], prior.z[-1]))
    with np.errstate(all="ignore"):
        values = prior.values[used]
        curves *= (np.trapezoid(values, prior.z) / values.max(axis=1))[:, None] / covered
    known = np.flatnonzero(covered > 0)
    if known.size:
        curves = curves[:, np.arange(covered.size).clip(known[0], known[-1])]
    curves[(used < 0) | (known.size == 0)] = 1.0
    return curves[which]


@dataclass
class Responses:
    """The matrix (galaxy, basis function). Its chunks are kept only if they are few."""

    catalog: Catalog
    rows: Ints
    basis: Basis
    pool: Executor
    likelihoods: CellLikelihoods = stated_likelihoods
    _cache: dict[int, Floats] = field(default_factory=dict, init=False)

    @property
    def cached(self) -> bool:
        return self.rows.size * self.basis.size <= _CACHED_VALUES

    def map(self, function: Callable[[Ints, Floats], _Result]) -> Iterator[_Result]:
        """One pass: `function(rows, responses)` for each chunk, on the pool, in order."""
        return self.pool.map(lambda rows: function(rows, self._chunk(rows)), chunks(self.rows))

    def _chunk(self, rows: Ints) -> Floats:
        matrix = self._cache.get(int(rows[0]))
        if matrix is None:
            matrix = self.basis.responses(self.likelihoods(self.catalog, rows, self.basis.cells))
            if self.cached:
                self._cache[int(rows[0])] = matrix
        return matrix
