"""`infer_nz`: from a catalog to a redshift distribution."""

import secrets
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.errors import InputError
from unsmear.base.workers import workers
from unsmear.nz import checks
from unsmear.nz.calibration import Calibration, calibrate
from unsmear.nz.catalog import Catalog
from unsmear.nz.chains import Sampling
from unsmear.nz.clustering import Clustering
from unsmear.nz.coverage import Coverage, stated_coverage
from unsmear.nz.distribution import Distributions
from unsmear.nz.extras import Extras
from unsmear.nz.fit import NzFit
from unsmear.nz.forms import is_known_redshift
from unsmear.nz.hierarchy import fit_hierarchy
from unsmear.nz.preview import random_subset
from unsmear.nz.priors import Prior, Smooth
from unsmear.nz.sample import Sample
from unsmear.nz.stack import Stack
from unsmear.nz.validate import ascending

MOST_BINS = 10_000
_MOST_DRAWS = 200_000
_MOST_VALUES = 250_000_000
_CORRECTIONS = 32
_SCORED_GALAXIES = 20_000


def infer_nz(
    catalog: Catalog,
    *,
    edges: ArrayLike | None = None,
    method: Literal["hierarchical", "stack"] = "hierarchical",
    prior: Prior | None = None,
    reference: ArrayLike | None = None,
    reference_weight: float = 1.0,
    calibration: Calibration | None = None,
    clustering: Clustering | None = None,
    chains: int = 4,
    draws: int = 1000,
    seed: int | None = None,
    threads: int | None = None,
) -> NzFit:
    """Infer the redshift distribution of the population that a catalog was drawn from.

    Parameters
    ----------
    edges
        Those of the output bins. By default, even bins from 0 to the top of the PDFs' range.
    method
        "hierarchical" gives the posterior; "stack" only averages the PDFs.
    prior
        `Smooth()`, the default; `Dirichlet(alpha)`; or `LogPrior(function)` for your own.
    reference, reference_weight
        Exact redshifts of other galaxies from the same population, and what each counts for.
    calibration
        Galaxies with PDFs and true redshifts, from which the PDFs' faults are learnt.
    clustering
        A clustering-redshift measurement of the same population.
    chains, draws
        The number of chains, and of draws kept from each.
    seed, threads
        The same seed gives the same result for any number of threads.

    Raises
    ------
    InputError
        If the input cannot be used; the message says why.
    """
    bins = None if edges is None else ascending(edges, "edges")
    extras = Extras.of(reference, reference_weight, clustering)
    _check_request(catalog, method, prior, extras, calibration)
    seed = secrets.randbits(32) if seed is None else seed
    check_draws(chains, draws, seed)
    if bins is not None and bins.size - 1 > MOST_BINS:
        raise InputError(f"There are {bins.size - 1:,} bins; the limit is {MOST_BINS:,}.")
    rng, *streams = np.random.default_rng(seed).spawn(chains + 1)

    with workers(threads) as pool:
        sample = Sample.of(catalog, bins, pool)
        check_memory(sample, chains, draws)
        stack = Stack.of(sample)
        fit = plain_stack(sample, stack, seed)
        if method == "stack":
            drawn = sample.distributions(stack.tally_draws(rng, (chains, draws)))
            return _with_counting_errors(fit, sample, drawn)
        calibrated = None
        if calibration:
            corrections = min(_CORRECTIONS, 2 * (draws // 10))
            calibrated = calibrate(calibration, sample.catalog, corrections, rng, pool)
        sampling = Sampling(streams, draws)
        return fit_hierarchy(fit, sample, prior or Smooth(), extras, calibrated, sampling, rng)


def check_draws(chains: int, draws: int, seed: int) -> None:
    if seed < 0 or chains < 1 or draws < 10 or chains * draws > _MOST_DRAWS:
        raise InputError(
            f"Ask for 1 or more chains of 10 or more draws, up to {_MOST_DRAWS:,} draws in all, "
            "and a seed that is not negative."
        )


def check_memory(sample: Sample, chains: int, draws: int) -> None:
    parts = sample.groups.slots + sample.strata.slots
    if (values := parts * chains * draws * sample.edges.size) > _MOST_VALUES:
        raise InputError(
            f"The draws would take {8e-9 * values:.1f} GB. Ask for fewer draws, bins or groups."
        )


def _check_request(
    catalog: Catalog, method: str, prior: object, extras: Extras, calibration: Calibration | None
) -> None:
    if not isinstance(catalog, Catalog):
        raise InputError("infer_nz needs a Catalog, from read_catalog or a Catalog.from_ method.")
    if method == "stack":
        if prior or extras or calibration:
            raise InputError("A stack uses no prior, reference, calibration or clustering.")
        return
    if method != "hierarchical":
        raise InputError(f'method must be "hierarchical" or "stack", not {method!r}.')
    if not isinstance(prior, Prior | None):
        raise InputError(
            f"prior must be Smooth(), Dirichlet(alpha) or LogPrior(function), not {prior!r}."
        )
    if catalog.pdfs is None:
        raise InputError(
            "Say what the PDFs are, since files do not record it: --pdfs posterior (most photo-z "
            "codes, and every trained one) or --pdfs likelihood; pdfs= in Python. "
            "--method stack needs neither."
        )
    if not catalog.gives_likelihoods and calibration is None:
        raise InputError(
            "Posterior PDFs hold a prior that must be divided out. Give it with --interim-prior "
            "(for a trained code, its training redshifts), learn it from galaxies of known "
            "redshift with --calibration, or just average the PDFs with --method stack. "
            'In Python: interim_prior=, calibration= or method="stack".'
        )
    if extras and catalog.strata is not None:
        raise InputError(
            "A reference sample or a clustering signal describes one population, and strata are "
            "several. Fit each stratum by itself with its own, or leave out the strata."
        )


def plain_stack(sample: Sample, stack: Stack, seed: int) -> NzFit:
    """What can be said without a model. It has no errors yet."""
    catalog, stacked, coverage = sample.catalog, sample.distributions(stack.tallies()), None
    if catalog.true_z is not None:
        known = sample.rows[is_known_redshift(catalog.true_z[sample.rows])]
        if known.size:
            rows = random_subset(known, _SCORED_GALAXIES)
            coverage = stated_coverage(catalog.form, rows, catalog.true_z, sample.pool)
    return NzFit(
        method="stack",
        edges=sample.edges,
        result=stacked,
        stack=stacked,
        catalog=catalog,
        findings=sample.audit.findings,
        seed=seed,
        notes=list(catalog.notes),
        warnings=[*map(str, sample.audit.findings), *_coverage_warnings(coverage)],
        coverage=coverage,
        sample=sample.on(Executor()),  # A result outlives the threads.
    )


def _with_counting_errors(fit: NzFit, sample: Sample, drawn: Distributions) -> NzFit:
    exact = fit.stack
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
