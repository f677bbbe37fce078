"""`infer_nz`: from a catalog to a redshift distribution."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.cluster import Scheduler
from unsmear.base.errors import InputError
from unsmear.base.machines import machines_for
from unsmear.base.seeds import chosen_seed
from unsmear.nz.calibration import Calibration, calibrate
from unsmear.nz.catalog import Catalog
from unsmear.nz.chains import Sampling
from unsmear.nz.clustering import Clustering
from unsmear.nz.extras import Extras
from unsmear.nz.fit import NzFit
from unsmear.nz.hierarchy import fit_hierarchy
from unsmear.nz.priors import Prior, Smooth
from unsmear.nz.sample import Sample
from unsmear.nz.stacked import plain_stack, with_counting_errors
from unsmear.nz.validate import ascending, check_fits

MOST_BINS = 10_000
_MOST_DRAWS = 200_000
_CORRECTIONS = 32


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
    scheduler: Scheduler | None = None,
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
    scheduler
        A Dask scheduler's address, or a client. Its workers then read the catalog.

    Raises
    ------
    InputError
        If the input cannot be used; the message says why.
    """
    bins = None if edges is None else ascending(edges, "edges")
    extras = Extras.of(reference, reference_weight, clustering)
    _check_request(catalog, method, prior, extras, calibration)
    seed = chosen_seed(seed)
    check_draws(chains, draws, seed)
    if bins is not None and bins.size - 1 > MOST_BINS:
        raise InputError(f"There are {bins.size - 1:,} bins; the limit is {MOST_BINS:,}.")
    rng, *streams = np.random.default_rng(seed).spawn(chains + 1)

    with machines_for(threads, scheduler) as machines:
        sample = Sample.of(catalog, bins, machines)
        check_memory(sample, chains, draws)
        if method == "stack":
            return with_counting_errors(plain_stack(sample, seed), rng, (chains, draws))
        calibrated = None
        if calibration:
            calibrated = calibrate(calibration, sample, min(_CORRECTIONS, 2 * (draws // 10)), rng)
        sampling = Sampling(streams, draws)
        return fit_hierarchy(sample, seed, prior or Smooth(), extras, calibrated, sampling, rng)


def check_draws(chains: int, draws: int, seed: int) -> None:
    if seed < 0 or chains < 1 or draws < 10 or chains * draws > _MOST_DRAWS:
        raise InputError(
            f"Ask for 1 or more chains of 10 or more draws, up to {_MOST_DRAWS:,} draws in all, "
            "and a seed that is not negative."
        )


def check_memory(sample: Sample, chains: int, draws: int) -> None:
    values = (sample.groups.slots + sample.strata.slots) * chains * draws * sample.edges.size
    check_fits(values, "The draws", "Ask for fewer draws, bins or groups.")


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
    if extras and "strata" in catalog.columns:
        raise InputError(
            "A reference sample or a clustering signal describes one population, and strata are "
            "several. Fit each stratum by itself with its own, or leave out the strata."
        )
