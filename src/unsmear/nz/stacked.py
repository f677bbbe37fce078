"""The answer that needs no model: the stack, and how often the PDFs hold the truth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unsmear.base.machines import Machines
from unsmear.nz import checks
from unsmear.nz.coverage import Coverage, stated_coverage
from unsmear.nz.distribution import Distributions
from unsmear.nz.fit import NzFit
from unsmear.nz.sample import Sample


def plain_stack(sample: Sample, seed: int) -> NzFit:
    """It has no errors yet."""
    stacked, known = sample.distributions(sample.stack.tallies()), sample.census.of_known_redshift()
    coverage = None if known is None else stated_coverage(known, sample.pool)
    findings = sample.sieve.audit.findings
    return NzFit(
        method="stack",
        edges=sample.edges,
        result=stacked,
        stack=stacked,
        catalog=sample.catalog,
        findings=findings,
        sample=sample.on(Machines()),  # A result outlives the threads.
        seed=seed,
        notes=list(sample.notes),
        warnings=[*map(str, findings), *_coverage_warnings(coverage)],
        coverage=coverage,
    )


def with_counting_errors(fit: NzFit, rng: np.random.Generator, shape: tuple[int, int]) -> NzFit:
    sample, exact = fit.sample, fit.stack
    drawn = sample.distributions(sample.stack.tally_draws(rng, shape))
    groups = {name: drawn.groups[name].centred_on(exact.groups[name]) for name in exact.groups}
    note = (
        "A stack is right only for posteriors whose prior is the sample's own n(z). Its errors "
        "are those of counting, and leave out that assumption."
    )
    return replace(
        fit,
        result=Distributions(drawn.whole.centred_on(exact.whole), groups, {}),
        notes=[*fit.notes, note],
        warnings=[*fit.warnings, *checks.edge_warnings(sample, exact)],
    )


def _coverage_warnings(coverage: Coverage | None) -> Iterator[str]:
    if coverage is None:
        return
    share = coverage.within(0.6827)
    if abs(share - 0.6827) > max(0.05, 2 / np.sqrt(coverage.pit.size)):
        yield (
            f"The PDFs' 68% intervals hold the true redshift for {share:.0%} of the galaxies. "
            "A calibration corrects this."
        )
