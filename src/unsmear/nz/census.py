"""The first pass: count the usable galaxies, find their range, and draw a random subsample."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from unsmear.base.arrays import Bools
from unsmear.base.errors import InputError
from unsmear.base.machines import Machines
from unsmear.nz.audit import UNUSABLE, Audit, Finding, inspect_rows
from unsmear.nz.catalog import Catalog
from unsmear.nz.chunk import Chunk
from unsmear.nz.faults import Fault, is_known_redshift
from unsmear.nz.labels import Labels
from unsmear.nz.passes import one_pass
from unsmear.nz.sieve import Cuts

SUBSAMPLE = 32_768  # galaxies of each stratum, while there are four strata or fewer
_KNOWN = None  # Beside the strata, the key of the galaxies of known redshift.


@dataclass
class Lottery:
    """The galaxies with the lowest lots so far. None whose lot is above `bound` can win."""

    bound: float = 1.0
    chunks: list[Chunk] = field(default_factory=list)

    def merge(self, other: Self, winners: int) -> None:
        self.chunks += other.chunks
        if sum(map(len, self.chunks)) > 2 * winners:
            self.bound = float(self.drawn(winners).lots().max(initial=0))

    def drawn(self, winners: int) -> Chunk:
        lots = [chunk.lots() for chunk in self.chunks]
        last = np.sort(np.concatenate(lots))[:winners].max(initial=0)
        kept = [chunk.where(own <= last) for chunk, own in zip(self.chunks, lots, strict=True)]
        self.chunks = [Chunk.concatenate(kept)]
        return self.chunks[0]


@dataclass
class Census:
    """Usable galaxies: their labels, total weight and range, and up to `known` with a true z."""

    known: int
    groups: Labels = field(default_factory=lambda: Labels("groups"))
    strata: Labels = field(default_factory=lambda: Labels("strata"))
    weight: float = 0.0
    low: float = np.inf
    high: float = -np.inf
    grid_end: float = 0.0
    known_galaxies: int = 0
    lotteries: dict[str | None, Lottery] = field(default_factory=dict)

    @property
    def galaxies(self) -> int:
        return sum(self.strata.found.values())

    def merge(self, other: Self) -> None:
        self.groups.merge(other.groups)
        self.strata.merge(other.strata)
        self.weight += other.weight
        self.known_galaxies += other.known_galaxies
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.grid_end = max(self.grid_end, other.grid_end)
        for name, lottery in other.lotteries.items():
            self.lotteries.setdefault(name, Lottery()).merge(lottery, self._winners(name))

    def subsample(self, stratum: str) -> Chunk:
        """All of a small stratum."""
        return self.lotteries[stratum].drawn(self._winners(stratum))

    def random(self, size: int) -> Chunk:
        """Up to `size` galaxies of all strata, each as likely as any other."""
        counts = self.strata.found
        parts = {name: self.subsample(name) for name in sorted(counts)}
        fair = min(
            [1, *(one.lots().max() for name, one in parts.items() if len(one) < counts[name])]
        )
        parts = {name: one.random(size) for name, one in parts.items()}
        return Chunk.concatenate([one.where(one.lots() <= fair) for one in parts.values()]).random(
            size
        )

    def of_known_redshift(self) -> Chunk | None:
        return self.lotteries[_KNOWN].drawn(self.known) if self.known_galaxies else None

    def _winners(self, name: str | None) -> int:
        if name is _KNOWN:
            return self.known
        return min(SUBSAMPLE, max(4 * SUBSAMPLE // len(self.strata.found), SUBSAMPLE // 16))


@dataclass
class _Count:
    """Only the whole catalog shows whether the rows with a spike at an edge are `usable` too."""

    usable: Census
    spiked: Census
    findings: dict[Fault, Finding]

    def merge(self, later: Self) -> Self:
        self.usable.merge(later.usable)
        self.spiked.merge(later.spiked)
        for fault, finding in later.findings.items():
            before = self.findings.get(fault)
            self.findings[fault] = before.followed_by(finding) if before else finding
        return self


def take_census(
    catalog: Catalog, lowest: float, known: int, machines: Machines
) -> tuple[Audit, Census]:
    """One pass. No redshift below `lowest` is possible."""
    total, cuts = _Count(Census(known), Census(known), {}), Cuts(catalog.group_edges)

    def counting() -> partial[_Count]:
        """The bounds only save sending rows that cannot win, so their timing decides nothing."""
        bounds = {name: lottery.bound for name, lottery in total.usable.lotteries.items()}
        return partial(_count, lowest, cuts, known, bounds)

    one_pass(catalog, counting, machines, total)
    found, census = total.findings, total.usable
    # Where many PDFs are narrower than a cell, one in the outermost cell is no sign of failure.
    if Fault.INNER_SPIKE in found and 0 < total.spiked.galaxies <= found[Fault.INNER_SPIKE].count:
        del found[Fault.EDGE_SPIKE]
        census.merge(total.spiked)
    audit = Audit.of(lowest, found)
    if not census.galaxies:
        raise InputError(f"No row of the catalog can be used. {' '.join(map(str, audit.findings))}")
    census.low = max(census.low, lowest)
    return audit, census


def _count(
    lowest: float, cuts: Cuts, known: int, bounds: dict[str | None, float], chunk: Chunk
) -> _Count:
    faults, low, high = inspect_rows(chunk, lowest)

    def census_of(counted: Bools) -> Census:
        if not counted.any():
            return Census(known)
        rows = cuts(chunk.where(counted))
        ends = float(low[counted].min()), float(high[counted].max())
        census = Census(known, low=ends[0], high=ends[1], grid_end=rows.form.grid_end())
        census.weight = float(rows.shares.sum())
        census.groups.add(rows.groups, len(rows))
        entrants: dict[str | None, Bools] = {**census.strata.add(rows.strata, len(rows))}  # type: ignore[dict-item]
        if rows.true_z is not None:
            entrants[_KNOWN] = is_known_redshift(rows.true_z)
            census.known_galaxies = int(entrants[_KNOWN].sum())
        lots = rows.lots()
        for name, own in entrants.items():
            census.lotteries[name] = Lottery(
                chunks=[rows.where(own & (lots <= bounds.get(name, 1)))]
            )
        return census

    present = Fault(int(np.bitwise_or.reduce(faults)))
    findings = {one: Finding.of(one, chunk, np.flatnonzero(faults & int(one))) for one in present}
    spiked = faults == Fault.EDGE_SPIKE
    return _Count(census_of(faults & UNUSABLE == 0), census_of(spiked), findings)
