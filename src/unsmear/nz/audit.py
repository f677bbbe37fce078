"""The rows of a catalog that cannot be used, and those that are only odd."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Bools, Ints
from unsmear.nz.chunk import Chunk
from unsmear.nz.faults import Fault, Inspection
from unsmear.nz.labels import label_text

_NAMED, _LISTED = 5, 1000

_LEFT_OUT = {
    Fault.NOT_FINITE: "NaN or infinite values",
    Fault.SENTINEL: "a sentinel such as -99",
    Fault.NEGATIVE: "negative errors or probabilities",
    Fault.ALL_ZERO: "a PDF that is all zero",
    Fault.DISORDERED: "quantiles or nodes out of order",
    Fault.EDGE_SPIKE: "a spike at the grid's edge, the mark of a failed fit",
    Fault.OFF_GRID: "a PDF off the grid, wholly below its lowest redshift",
    Fault.BAD_WEIGHT: "a weight that is NaN, infinite or negative",
    Fault.BAD_PRIOR: "an interim prior that is NaN, negative or all zero",
}
_KEPT = {
    Fault.DIPS_BELOW_ZERO: "small negative values, counted as zero",
    Fault.CLIPPED: "tails clipped to zero, which a calibration can restore",
    Fault.RUNS_OFF_GRID: "a PDF that is clipped by the top of its grid",
}
UNUSABLE = sum(_LEFT_OUT)


@dataclass(frozen=True)
class Finding:
    """How many rows share a fault, the first thousand of them from 0, and the first few IDs."""

    fault: Fault
    count: int
    rows: Ints
    ids: tuple[str, ...]

    @classmethod
    def of(cls, fault: Fault, chunk: Chunk, places: Ints) -> Self:
        ids = () if chunk.ids is None else tuple(map(label_text, chunk.ids[places[:_NAMED]]))
        return cls(fault, places.size, chunk.rows[places[:_LISTED]], ids)

    def followed_by(self, later: Self) -> Self:
        rows, ids = np.append(self.rows, later.rows)[:_LISTED], (self.ids + later.ids)[:_NAMED]
        return type(self)(self.fault, self.count + later.count, rows, ids)

    @property
    def left_out(self) -> bool:
        return self.fault in _LEFT_OUT

    def __str__(self) -> str:
        count = "1 row" if self.count == 1 else f"{self.count:,} rows"
        names = ", ".join(self.ids or map(str, self.rows[:_NAMED])) + ", ..." * (
            self.count > _NAMED
        )
        action, kind = (
            "Left out" if self.left_out else "Kept",
            "ID" if self.ids else "counting from 0:",
        )
        return f"{action} {count} with {(_LEFT_OUT | _KEPT)[self.fault]} ({kind} {names})."


@dataclass(frozen=True)
class Audit:
    """What was odd about a catalog in which no redshift below `lowest` is possible."""

    lowest: float
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, lowest: float, found: dict[Fault, Finding]) -> Self:
        return cls(lowest, tuple(found[fault] for fault in _LEFT_OUT | _KEPT if fault in found))

    def usable(self, chunk: Chunk) -> Bools:
        """Bad rows too many to list are found again in each pass, which bounds the memory."""
        left_out = [finding for finding in self.findings if finding.left_out]
        if all(finding.count == finding.rows.size for finding in left_out):
            return ~np.isin(chunk.rows, [row for finding in left_out for row in finding.rows])
        faults = sum(finding.fault for finding in left_out)
        return np.asarray(inspect_rows(chunk, self.lowest).faults & int(faults) == 0)


def inspect_rows(chunk: Chunk, lowest: float) -> Inspection:
    """A row that is unusable has the one fault that makes it so."""
    with np.errstate(all="ignore"):
        found, low, high = chunk.form.inspect()
    tests = [(Fault.OFF_GRID, high < lowest)]
    if chunk.weights is not None:
        tests.append((Fault.BAD_WEIGHT, ~(np.isfinite(chunk.weights) & (chunk.weights >= 0))))
    prior = chunk.interim_prior
    if prior is not None and prior.classes is not None:
        tests.append((Fault.BAD_PRIOR, ~prior.valid[prior.classes] & (prior.classes >= 0)))
    beyond_doubt = int(UNUSABLE - Fault.EDGE_SPIKE)  # Spikes may yet be forgiven.
    for fault, holds in tests:
        found[holds & (found & beyond_doubt == 0)] = fault
    return Inspection(np.where(found & UNUSABLE, found & UNUSABLE, found), low, high)
