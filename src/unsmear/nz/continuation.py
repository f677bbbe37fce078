"""`continue_nz`: more draws from the chains of a finished run."""

import copy
from dataclasses import replace

from unsmear.base.errors import InputError
from unsmear.base.workers import workers
from unsmear.nz.fit import NzFit
from unsmear.nz.hierarchy import fit_hierarchy
from unsmear.nz.infer import check_draws, check_memory, plain_stack
from unsmear.nz.stack import Stack


def continue_nz(fit: NzFit, *, draws: int = 1000, threads: int | None = None) -> NzFit:
    """A new fit with `draws` more draws per chain. `fit` is left as it was.

    The chains go on from where they stopped, with their tuning and their random streams.
    """
    if not isinstance(fit, NzFit) or fit.run is None or fit.sample is None:
        raise InputError(
            "Only a posterior from infer_nz has chains: not a stack or a saved result."
        )
    if draws < 1:
        raise InputError(f"Ask for 1 or more further draws, not {draws}.")
    run, (chains, done, _) = fit.run, fit.draws.shape
    check_draws(chains, done + draws, fit.seed)
    check_memory(fit.sample, chains, done + draws)
    sampling, rng = copy.deepcopy((replace(run.sampling, draws=done + draws), run.rng))
    with workers(threads) as pool:
        sample = fit.sample.on(pool)
        stacked = plain_stack(sample, Stack.of(sample), fit.seed)
        notes = [*stacked.notes, f"The run was continued from {done:,} draws per chain."]
        stacked = replace(stacked, notes=notes)
        return fit_hierarchy(
            stacked, sample, run.prior, run.extras, fit.calibration, sampling, rng, run.posteriors
        )
