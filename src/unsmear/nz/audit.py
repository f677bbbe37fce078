"""One pass over the catalog that finds the rows that cannot be used, and the range of the rest."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Ints
from unsmear.base.errors import InputError
from unsmear.nz.catalog import Catalog
from unsmear.nz.forms import Fault

_CHUNK = 2048
_NAMED = 5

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


@dataclass(frozen=True)
class Finding:
    """The rows, counted from 0, that share a fault. `names` has the first few IDs or rows."""

    fault: Fault
    rows: Ints
    names: str

    @property
    def left_out(self) -> bool:
        return self.fault in _LEFT_OUT

    def __str__(self) -> str:
        count = "1 row" if self.rows.size == 1 else f"{self.rows.size:,} rows"
        action = "Left out" if self.left_out else "Kept"
        return f"{action} {count} with {(_LEFT_OUT | _KEPT)[self.fault]} ({self.names})."


@dataclass(frozen=True)
class Audit:
    """The usable `rows`, the range that their PDFs span, and what was odd."""

    rows: Ints
    low: float
    high: float
    findings: tuple[Finding, ...]


def chunks(rows: Ints, size: int = _CHUNK) -> list[Ints]:
    """The same chunks for any number of threads, so that sums round in the same way."""
    return [rows[start : start + size] for start in range(0, rows.size, size)]


def audit_catalog(catalog: Catalog, lowest: float, pool: Executor) -> Audit:
    """Inspect every row. No redshift below `lowest` is possible."""
    faults = np.empty(len(catalog), np.uint16)
    unusable = sum(_LEFT_OUT)

    def inspect(rows: Ints) -> tuple[float, float]:
        with np.errstate(all="ignore"):
            found, low, high = catalog.form.inspect(rows)
        tests = [(Fault.OFF_GRID, high < lowest)]
        if catalog.weights is not None:
            weights = catalog.weights[rows]
            tests.append((Fault.BAD_WEIGHT, ~(np.isfinite(weights) & (weights >= 0))))
        prior = catalog.interim_prior
        if prior is not None and prior.classes is not None:
            classes = prior.classes[rows]
            tests.append((Fault.BAD_PRIOR, ~prior.valid[classes] & (classes >= 0)))
        for fault, holds in tests:
            found[holds & (found & unusable == 0)] = fault
        usable = found & unusable == 0
        faults[rows] = np.where(usable, found, found & unusable)
        return low.min(where=usable, initial=np.inf), high.max(where=usable, initial=-np.inf)

    lows, highs = zip(*pool.map(inspect, chunks(np.arange(len(catalog)), 8192)), strict=True)
    edge_spikes = faults == Fault.EDGE_SPIKE
    if 0 < edge_spikes.sum() <= np.count_nonzero(faults & int(Fault.INNER_SPIKE)):
        # Where many PDFs are narrower than a cell, one in the outermost cell is no sign of failure.
        faults[edge_spikes] = 0
        for rows in chunks(np.flatnonzero(edge_spikes)):
            _, low, high = catalog.form.inspect(rows)
            lows, highs = (*lows, low.min()), (*highs, high.max())

    odd = np.flatnonzero(faults)
    findings = tuple(
        Finding(fault, rows, _names(catalog, rows))
        for fault in _LEFT_OUT | _KEPT
        if (rows := odd[faults[odd] & int(fault) > 0]).size
    )
    rows = np.flatnonzero(faults & unusable == 0)
    if not rows.size:
        raise InputError(f"No row of the catalog can be used. {' '.join(map(str, findings))}")
    return Audit(rows, max(float(min(lows)), lowest), float(max(highs)), findings)


def label_text(label: object) -> str:
    """A label or an ID as people write it: no b'' around bytes, no .0 after a whole number."""
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label)


def _names(catalog: Catalog, rows: Ints) -> str:
    shown = rows[:_NAMED] if catalog.ids is None else catalog.ids[rows[:_NAMED]]
    names = ", ".join(map(label_text, shown)) + (", ..." if rows.size > _NAMED else "")
    return f"counting from 0: {names}" if catalog.ids is None else f"ID {names}"
