"""`continue_nz`: more draws from the chains of a finished run."""

import copy
from dataclasses import replace

from unsmear.base.errors import InputError
from unsmear.base.machines import machines_for
from unsmear.nz.fit import NzFit
from unsmear.nz.hierarchy import fit_hierarchy
from unsmear.nz.infer import check_draws, check_memory


def continue_nz(fit: NzFit, *, draws: int = 1000, threads: int | None = None) -> NzFit:
    """A new fit with `draws` more draws per chain. `fit` is left as it was.

    The chains go on from where they stopped, with their tuning and their random streams.
    """
    if not isinstance(fit, NzFit) or fit.run is None:
        raise InputError(
            "Only a posterior from infer_nz has chains: not a stack or a saved result."
        )
    if draws < 1:
        raise InputError(f"Ask for 1 or more further draws, not {draws}.")
    run, (chains, done, _) = fit.run, fit.draws.shape
    check_draws(chains, done + draws, fit.seed)
    check_memory(fit.sample, chains, done + draws)
    sampling, rng = copy.deepcopy((replace(run.sampling, draws=done + draws), run.rng))
    note = f"The run was continued from {done:,} draws per chain."
    with machines_for(threads) as machines:
        sample, model = fit.sample.on(machines), (run.prior, run.extras, fit.calibration)
        longer = fit_hierarchy(sample, fit.seed, *model, sampling, rng, run)
    return replace(longer, notes=[*longer.notes, note])
