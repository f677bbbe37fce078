"""Each galaxy's likelihood for each basis function, a chunk of the catalog at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from unsmear.base.arrays import Floats, Ints
from unsmear.nz.audit import chunks
from unsmear.nz.basis import Basis
from unsmear.nz.catalog import Catalog
from unsmear.nz.interim import stated_likelihoods

_Result = TypeVar("_Result")
_CACHED_VALUES = 50_000_000


class CellLikelihoods(Protocol):
    def __call__(self, catalog: Catalog, rows: Ints, cells: Floats) -> Floats:
        """(row, cell): each likelihood's integral over each cell, up to a factor per row."""


@dataclass
class Responses:
    """The matrix (galaxy, basis function). Its chunks are kept only if they are few."""

    catalog: Catalog
    rows: Ints
    basis: Basis
    pool: Executor
    likelihoods: CellLikelihoods = stated_likelihoods
    _cache: dict[int, Floats] = field(default_factory=dict, init=False)

    def map(self, function: Callable[[Ints, Floats], _Result]) -> Iterator[_Result]:
        """One pass: `function(rows, responses)` for each chunk, on the pool, in order."""
        return self.pool.map(lambda rows: function(rows, self._chunk(rows)), chunks(self.rows))

    def _chunk(self, rows: Ints) -> Floats:
        matrix = self._cache.get(int(rows[0]))
        if matrix is None:
            matrix = self.basis.responses(self.likelihoods(self.catalog, rows, self.basis.cells))
            if self.rows.size * self.basis.size <= _CACHED_VALUES:
                self._cache[int(rows[0])] = matrix
        return matrix
