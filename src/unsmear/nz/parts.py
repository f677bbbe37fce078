"""Where a catalog's rows come from: memory, or a function that reads them when asked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from unsmear.nz.chunk import Chunk, taken

MOST_ROWS, _MOST_VALUES = 65_536, 8_000_000  # in one chunk


@dataclass(frozen=True)
class Part:
    """The rows `span` of a source, read `step` at a time. `first` is their place in the catalog.

    `held` has the fields of a `Chunk` that are in memory; the source, if any, gives the others.
    """

    span: range
    step: int
    held: dict[str, Any]
    source: Callable[[slice], Chunk] | None = None
    first: int = 0

    @classmethod
    def holding(cls, **fields: Any) -> Self:
        form = fields["form"]
        return cls(range(len(form)), rows_per_chunk(form.width), fields)

    def __len__(self) -> int:
        return len(self.span)

    def cut(self, start: int, stop: int) -> Self:
        """It holds no other rows, so it is cheap to send to another machine."""
        held = taken(self.held, slice(start, stop))
        return replace(self, span=self.span[start:stop], held=held, first=self.first + start)

    def pieces(self) -> Iterator[Self]:
        """Even ones: a last piece of one row could not tell its own grid from a shared one."""
        count = -(-len(self) // self.step)
        ends = (len(self) * i // count for i in range(count + 1))
        return (self.cut(start, stop) for start, stop in pairwise(ends))

    def read(self) -> Chunk:
        fields: dict[str, Any] = self.held | {"rows": self.first + np.arange(len(self))}
        if self.source is None:
            return Chunk(**fields)
        return replace(self.source(slice(self.span.start, self.span.stop)), **fields)


def rows_per_chunk(width: int) -> int:
    return int(np.clip(_MOST_VALUES // width, 16, MOST_ROWS))
