"""The result of `infer_nz`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.base.estimate import Estimate
from unsmear.base.machines import machines_for
from unsmear.base.workers import workers
from unsmear.nz.audit import Finding
from unsmear.nz.calibration import Calibrated
from unsmear.nz.catalog import Catalog
from unsmear.nz.chains import Sampling
from unsmear.nz.chunk import Chunk
from unsmear.nz.coverage import Coverage
from unsmear.nz.diagnostics import Diagnostics
from unsmear.nz.distribution import Distribution, Distributions
from unsmear.nz.extras import Extras
from unsmear.nz.galaxies import ESTIMATES, FittedPopulation, Galaxies, update_galaxies
from unsmear.nz.population import Population
from unsmear.nz.posterior import Posterior
from unsmear.nz.priors import Prior
from unsmear.nz.sample import Sample
from unsmear.nz.validate import ascending, check_fits

_UPDATED_VALUES = 500_000  # in one chunk of updated PDFs


@dataclass(frozen=True, repr=False)
class Run:
    """What continuing needs. `posteriors` has, for each stratum, one per correction."""

    prior: Prior
    extras: Extras
    sampling: Sampling
    rng: np.random.Generator
    populations: list[Population]
    posteriors: list[list[Posterior]]


@dataclass(frozen=True, repr=False)
class NzFit:
    """The redshift distribution of a population, and of its groups and strata.

    `stack` holds the stacked PDFs, for comparison. `findings` lists the odd rows of the catalog,
    `blind` the redshift ranges that the interim prior hides, and `coverage` how often the PDFs
    hold the catalog's true redshifts. `seed` repeats the run.
    """

    method: str
    edges: Floats
    result: Distributions
    stack: Distributions
    catalog: Catalog
    findings: tuple[Finding, ...]
    sample: Sample
    seed: int
    notes: list[str]
    warnings: list[str]
    coverage: Coverage | None = None
    diagnostics: Diagnostics | None = None
    calibration: Calibrated | None = None
    blind: list[tuple[float, float]] = field(default_factory=list)
    populations: list[FittedPopulation] = field(default_factory=list)
    run: Run | None = None

    def __repr__(self) -> str:
        return (
            f"<NzFit of {self.result.whole.galaxies:,} galaxies: mean redshift "
            f"{self.mean_z.value:.4f} ± {self.mean_z.sd:.4f}, width {self.width.value:.4f}>"
        )

    @property
    def draws(self) -> Floats:
        """(chain, draw, bin): the fraction of galaxies in each bin."""
        return self.result.whole.draws

    @cached_property
    def log_posterior(self) -> Floats:
        """(chain, draw): the log likelihood plus the log prior, up to a constant.

        With a calibration, each correction's stretch of draws has its own constant.
        """
        if self.run is None:
            raise InputError("A stack has no posterior.")
        with workers(1):  # For its limit on BLAS's threads.
            strata = [np.hstack([p.log_density() for p in runs]) for runs in self.run.posteriors]
        return np.asarray(np.sum(strata, axis=0))

    @property
    def mean_z(self) -> Estimate:
        return self.result.whole.mean_z

    @property
    def width(self) -> Estimate:
        """The standard deviation of n(z)."""
        return self.result.whole.width

    @property
    def groups(self) -> dict[str, Distribution]:
        return self.result.groups

    @property
    def strata(self) -> dict[str, Distribution]:
        return self.result.strata

    @property
    def errors(self) -> str:
        """What the error bars include."""
        if self.method == "stack":
            return "counting only"
        return "statistical and calibration" if self.calibration else "statistical only"

    def group_covariance(self) -> Floats:
        """The covariance of the groups' mean redshifts and then their widths, in their order."""
        moments = np.array([group.moment_draws.reshape(-1, 2) for group in self.groups.values()])
        if not moments.size:
            return np.zeros((0, 0))
        return np.cov(np.concatenate([moments[..., 0], moments[..., 1]]))

    def galaxies(self) -> Galaxies:
        """Each galaxy's PDF and point estimates, updated by the population."""
        values = len(self.catalog) * (self.edges.size + len(ESTIMATES))
        check_fits(values, "The galaxies", "Take them a chunk at a time, from galaxy_chunks().")
        return Galaxies.concatenate(list(self.galaxy_chunks()))

    def galaxy_chunks(self) -> Iterator[Galaxies]:
        """The same, a few thousand galaxies at a time, in one more pass over the catalog."""
        self._require_population()
        update = partial(update_galaxies, self.sample.sieve, self.populations, self.edges)
        size = max(_UPDATED_VALUES // self.edges.size, 1)
        chunks = (chunk for piece in self.catalog.pieces() for chunk in piece.read().split(size))
        return _on_threads(partial(update, chunk) for chunk in chunks)

    def updated_pdfs(self, rows: ArrayLike, edges: ArrayLike) -> Floats:
        """(row, bin): the updated PDFs of the catalog's `rows` alone, integrated over any bins."""
        wanted, order = np.unique(np.ravel(rows), return_inverse=True)
        if wanted.dtype.kind not in "iu" or not 0 <= wanted[0] <= wanted[-1] < len(self.catalog):
            raise InputError(f"rows must be whole numbers from 0 to {len(self.catalog) - 1:,}.")
        return self.updated(self.catalog.read(wanted), ascending(edges, "edges"))[order]

    def updated(self, chunk: Chunk, edges: Floats) -> Floats:
        """The same for rows that were already read."""
        self._require_population()
        return update_galaxies(self.sample.sieve, self.populations, edges, chunk).pdfs

    def _require_population(self) -> None:
        if not self.populations:
            raise InputError("A stack infers no population, so it cannot update the galaxies.")

    def summary(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "method": self.method,
            "errors": self.errors,
            "edges": self.edges.tolist(),
            **self.result.whole.summary(),
            "groups": {name: group.summary() for name, group in self.groups.items()},
            "group_covariance": self.group_covariance().tolist(),
            "strata": {name: stratum.summary() for name, stratum in self.strata.items()},
            "stack": self.stack.whole.values()
            | {"groups": {name: group.values() for name, group in self.stack.groups.items()}},
            "diagnostics": asdict(self.diagnostics) if self.diagnostics else None,
            "calibration": self.calibration.summary() if self.calibration else None,
            "coverage": self.coverage.summary() if self.coverage else None,
            "blind": [list(ends) for ends in self.blind],
            "audit": [
                {
                    "fault": str(finding.fault.name).lower(),
                    "left_out": finding.left_out,
                    "count": finding.count,
                    "rows": finding.rows.tolist(),
                }
                for finding in self.findings
            ],
            "seed": self.seed,
            "notes": self.notes,
            "warnings": self.warnings,
        }


def _on_threads(tasks: Iterable[Callable[[], Galaxies]]) -> Iterator[Galaxies]:
    with machines_for(None) as machines:
        yield from machines.in_order(tasks)
