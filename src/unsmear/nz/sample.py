"""A catalog made ready for a fit: audited, labelled, and given its output bins."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.base.machines import Machines
from unsmear.nz.basis import subdivided
from unsmear.nz.catalog import Catalog
from unsmear.nz.census import SUBSAMPLE, Census, take_census
from unsmear.nz.chunk import Chunk
from unsmear.nz.distribution import INSIDE, TOTAL, Distribution, Distributions
from unsmear.nz.integrals import Integrals
from unsmear.nz.interim import blind_ranges, made_consistent
from unsmear.nz.labels import BLANK, Labels
from unsmear.nz.passes import Sum, one_pass
from unsmear.nz.preview import Preview
from unsmear.nz.sieve import Cuts, Sieve
from unsmear.nz.stack import Stack

_BIN_WIDTHS = np.outer(10.0 ** np.arange(-4, 1), [1, 2, 5]).ravel()
_MOST_DEFAULT_BINS = 150
_SCORED_GALAXIES = 20_000

type Job = Callable[[Chunk], Sum]


@dataclass
class Sample:
    catalog: Catalog
    census: Census
    sieve: Sieve
    preview: Preview
    edges: Floats
    blind: list[tuple[float, float]]
    notes: list[str]
    machines: Machines
    _stack: Stack | None = None

    @classmethod
    def of(cls, catalog: Catalog, edges: Floats | None, machines: Machines) -> Self:
        """One pass. Redshifts are not negative, unless the edges say so."""
        lowest = 0.0 if edges is None else min(edges[0], 0.0)
        audit, census = take_census(catalog, lowest, _SCORED_GALAXIES, machines)
        if not census.weight:
            raise InputError("Every weight is zero.")
        span = census.low, census.high, census.grid_end
        preview = Preview.of(census.random(SUBSAMPLE), census.galaxies, *span)
        if edges is None:
            edges = _default_edges(max(preview.cells[-1], census.grid_end))
        stated, notes = preview.chunk.interim_prior, list(catalog.notes)
        shared = made_consistent(stated, preview) if stated and stated.classes is None else None
        if shared and shared is not stated:
            notes.append("The interim prior was filled in where it vanishes but the PDFs do not.")
        sieve = Sieve(audit, Cuts(catalog.group_edges), census.groups, census.strata, shared)
        preview = replace(preview, chunk=sieve.labelled(preview.chunk))
        blind = blind_ranges(stated, edges)
        return cls(catalog, census, sieve, preview, edges, blind, notes, machines)

    def on(self, machines: Machines) -> Self:
        return replace(self, machines=machines)

    @property
    def pool(self) -> Executor:
        return self.machines.pool

    @property
    def galaxies(self) -> int:
        return self.census.galaxies

    @property
    def groups(self) -> Labels:
        return self.census.groups

    @property
    def strata(self) -> Labels:
        return self.census.strata

    @property
    def powers(self) -> int:
        """How many powers of the weights, from 0, the groups' sums need."""
        return 3 if "weights" in self.catalog.columns else 1

    def subsample(self, stratum: int) -> Chunk:
        """A random part of the stratum in that slot, or all of a small one."""
        return self.sieve.labelled(self.census.subsample([*self.strata.names, BLANK][stratum]))

    def random(self, size: int) -> Chunk:
        """Up to `size` galaxies of the whole sample, without a pass."""
        return self.sieve.labelled(self.census.random(size))

    @property
    def stack(self) -> Stack:
        if self._stack is None:
            self.sums([])
        assert self._stack is not None
        return self._stack

    def sums(self, jobs: Sequence[Job]) -> list[Any]:
        """One pass, for all `jobs` at once. The first one also makes the stack."""
        stacking = []
        if self._stack is None:
            # Cells are far narrower than the stack, so that wide bins bias no moment.
            finest = self.preview.spread / (40 if self.galaxies < 50_000 else 8)
            cells = subdivided(self.edges, max(finest, np.ptp(self.edges) / 2000))
            stacking.append(partial(Stack.of, self.edges, Integrals(cells), self.groups.slots))
        work = partial(_Sums.of, self.sieve, [*jobs, *stacking])
        sums = one_pass(self.catalog, lambda: work, self.machines).each
        if stacking:
            self._stack = sums.pop()
        return sums

    def distributions(self, by_group: Floats, by_stratum: Floats | None = None) -> Distributions:
        """From tallies (label, chain, draw, tally). Parts outside the edges are left out."""
        whole = by_group.sum(axis=0)
        if not _reaches_inside(whole):
            raise InputError(
                f"No galaxy lies between the edges, {self.edges[0]:g} and {self.edges[-1]:g}: "
                f"the PDFs span {self.census.low:.3g} to {self.census.high:.3g}."
            )

        def parts(labels: Labels, tallies: Floats | None) -> dict[str, Distribution]:
            return {
                name: Distribution.from_tallies(tallies[i], labels.found[name])
                for i, name in enumerate(labels.names)
                if tallies is not None and _reaches_inside(tallies[i])
            }

        return Distributions(
            Distribution.from_tallies(whole, self.galaxies),
            parts(self.groups, by_group),
            parts(self.strata, by_stratum),
        )


@dataclass
class _Sums:
    each: list[Any]

    @classmethod
    def of(cls, sieve: Sieve, jobs: Sequence[Job], chunk: Chunk) -> Self:
        usable = sieve(chunk)
        return cls([job(usable) for job in jobs])

    def merge(self, later: Self) -> Self:
        self.each = [own.merge(more) for own, more in zip(self.each, later.each, strict=True)]
        return self


def _reaches_inside(tallies: Floats) -> bool:
    return bool(tallies[..., INSIDE].sum() > 1e-9 * tallies[..., TOTAL].sum())


def _default_edges(top: float) -> Floats:
    width = _BIN_WIDTHS[np.argmax(top <= _BIN_WIDTHS * _MOST_DEFAULT_BINS)]
    return np.asarray(np.arange(max(np.ceil(top / width - 1e-6), 1) + 1) * width).round(6)
