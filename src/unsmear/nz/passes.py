"""A pass over a catalog: each chunk is read where it is worked on, and the results add up."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Protocol, Self

from unsmear.base.machines import Machines
from unsmear.base.progress import progress_bar
from unsmear.nz import parts
from unsmear.nz.catalog import Catalog
from unsmear.nz.chunk import Chunk

_MOST_TASKS = 4096  # Their results all go through one process.


class Sum(Protocol):
    def merge(self, later: Self, /) -> Self:
        """Add the sums of later rows to this one, and return it."""


def one_pass[S: Sum](
    catalog: Catalog,
    work: Callable[[], Callable[[Chunk], S]],
    machines: Machines,
    total: S | None = None,
) -> S:
    """The sum over chunks, in their order on any machines. Each task asks `work` what to do."""
    batches = list(_batches(catalog))
    tasks = (partial(_add_up, work(), batch) for batch in batches)
    with progress_bar("Reading the catalog") as advance:
        for done, result in enumerate(machines.in_order(tasks), 1):
            total = result if total is None else total.merge(result)
            advance(done / len(batches))
    assert total is not None
    return total


def _batches(catalog: Catalog) -> Iterator[list[parts.Part]]:
    """Wide rows come in short pieces. A run of them spares Parquet a search for each."""
    batch, rows = [], 0
    least = max(parts.MOST_ROWS // 2, len(catalog) / _MOST_TASKS)
    for piece in catalog.pieces():
        batch.append(piece)
        if (rows := rows + len(piece)) >= least:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


def _add_up[S: Sum](work: Callable[[Chunk], S], pieces: list[parts.Part]) -> S:
    return reduce(lambda total, one: total.merge(one), (work(piece.read()) for piece in pieces))
