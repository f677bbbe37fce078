"""What each pass does to a chunk first: drop the bad rows, and label the rest."""

from dataclasses import dataclass, replace

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.nz.audit import Audit
from unsmear.nz.chunk import Chunk
from unsmear.nz.density import Density
from unsmear.nz.integrals import Integrals
from unsmear.nz.labels import Labels


class Cuts:
    """Groups by each PDF's median, with np.digitize's numbers. Without edges, it does nothing."""

    def __init__(self, edges: Floats | None) -> None:
        self._masses = None if edges is None else Integrals(np.r_[-1e3, edges])

    def __call__(self, chunk: Chunk) -> Chunk:
        if self._masses is None or not len(chunk):
            return chunk
        masses = np.concatenate([self._masses(piece.form) for piece in chunk.split(2048)])
        return replace(chunk, groups=np.sum(np.cumsum(masses.T.copy(), axis=0) <= 0.5, axis=0))


@dataclass(frozen=True)
class Sieve:
    """Readies rows for a job. It holds none itself, so it is cheap to send to another machine.

    `prior` is the interim prior that all galaxies share, if there is one.
    """

    audit: Audit
    cuts: Cuts
    groups: Labels
    strata: Labels
    prior: Density | None

    def __call__(self, chunk: Chunk) -> Chunk:
        """The usable rows, labelled."""
        return self.labelled(self.cuts(chunk.where(self.audit.usable(chunk))))

    def labelled(self, chunk: Chunk) -> Chunk:
        """With slots in place of the groups and strata."""
        return replace(
            chunk,
            groups=self.groups.index(chunk.groups, len(chunk)),
            strata=self.strata.index(chunk.strata, len(chunk)),
            interim_prior=self.prior or chunk.interim_prior,
        )
