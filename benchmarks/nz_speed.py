"""Reference analysis A beside NumPyro's NUTS: the smallest bulk ESS per second, set-up included.

Both sample the same posterior (80 bins, Dirichlet(1) plus 1,000 reference redshifts) from the same
arrays, on every core. Imports and unsmear's cached compilation are not timed.

A peer that runs a short chain is credited with the full one: its sampling time and its ESS are
scaled up, but not its set-up or warm-up. Keep 250 draws or more: the least of 80 noisier estimates
of ESS would be too low.
"""

import argparse
import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from arviz_stats.base import array_stats
from scipy.special import ndtr

import unsmear
from unsmear.nz.mock import mock_survey

EDGES = np.linspace(-1, 7, 81)
CHAINS, DRAWS = 4, 1000


def with_unsmear(survey, draws):
    catalog = unsmear.Catalog.from_gaussians(survey.z, survey.z_err, pdfs="likelihood")
    options = {"prior": unsmear.Dirichlet(1), "reference": survey.reference, "edges": EDGES}
    return unsmear.infer_nz(catalog, chains=CHAINS, draws=draws, seed=1, **options).draws, 0.0


def with_numpyro(survey, draws, warm_up):
    """Single precision, parallel chains, and a start and a dense metric from the Laplace fit.

    Returns the draws and, for a short chain, the seconds that they took after the warm-up.
    """
    masses = np.diff(ndtr((EDGES - survey.z[:, None]) / survey.z_err[:, None]))
    alpha = 1 + np.histogram(survey.reference, EDGES)[0]
    total = len(masses) + alpha.sum()
    rho = (masses.sum(axis=0) + alpha) / total
    for _ in range(100):
        rho = (rho * ((1 / (masses @ rho)) @ masses) + alpha) / total
    # Rows scaled to give 1 at the mode keep the sum of logs accurate in single precision.
    shares = masses * rho / (masses @ rho)[:, None]
    covariance = np.linalg.inv(shares.T @ shares + np.diag(alpha))
    rows = jnp.asarray(np.where(shares > 1e-12, shares, 0), jnp.float32)

    def potential(x):
        """Independent Gamma masses rho exp(x), whose normalised vector has the posterior."""
        change = jnp.expm1(x)
        return total * rho @ change - alpha @ x - jnp.log1p(rows @ change).sum()

    kernel = numpyro.infer.NUTS(
        potential_fn=potential,
        dense_mass=True,
        inverse_mass_matrix=jnp.asarray(covariance),
        adapt_mass_matrix=False,
    )
    parallel = jax.local_device_count() >= CHAINS
    sampler = numpyro.infer.MCMC(
        kernel,
        num_warmup=warm_up,
        num_samples=draws,
        num_chains=CHAINS,
        chain_method="parallel" if parallel else "sequential",
        progress_bar=False,
    )
    starts = np.random.default_rng(1).multivariate_normal(0 * rho, covariance / 9, CHAINS)
    key, starts = jax.random.key(1), jnp.asarray(starts)
    if draws < DRAWS:  # Timing the warm-up apart costs a second compilation.
        sampler.warmup(key, init_params=starts)
        key, starts = jax.block_until_ready(sampler.post_warmup_state).rng_key, None
    start = time.perf_counter()
    sampler.run(key, init_params=starts, extra_fields=["num_steps"])
    steps = float(sampler.get_extra_fields()["num_steps"].mean())
    print(f"NumPyro took {steps:.0f} gradients a draw.", file=sys.stderr)
    gammas = rho * np.exp(np.asarray(sampler.get_samples(group_by_chain=True), np.float64))
    return gammas / gammas.sum(axis=-1, keepdims=True), time.perf_counter() - start


def timed(name, sample):
    start, cpu = time.perf_counter(), time.process_time()
    draws, sampling = sample()
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    each, count = array_stats.ess(np.moveaxis(draws, -1, 0)), draws[..., 0].size
    ess = each.min()
    if (factor := DRAWS / draws.shape[1]) > 1:
        print(f"| {name}, as run | {count:,} | {seconds:.2f} | {cpu:.2f} | {ess:,.0f} | |")
        longer = 1 + (factor - 1) * sampling / seconds
        name, count, ess = f"{name}, scaled up", CHAINS * DRAWS, factor * each.min()
        seconds, cpu = longer * seconds, longer * cpu
    print(f"| {name} | {count:,} | {seconds:.2f} | {cpu:.2f} | {ess:,.0f} | {ess / seconds:,.1f} |")
    return draws, ess / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--galaxies", type=int, default=20_000)
    parser.add_argument("--peer-draws", type=int, default=DRAWS, help="per chain")
    parser.add_argument("--peer-warm-up", type=int, help="150, or as many as the draws if fewer")
    arguments = parser.parse_args()
    warm_up = arguments.peer_warm_up or min(150, arguments.peer_draws)
    numpyro.set_host_device_count(CHAINS)
    survey = mock_survey(arguments.galaxies, seed=1)
    with_unsmear(mock_survey(min(arguments.galaxies, 40_000), seed=0), draws=50)

    print(f"{arguments.galaxies:,} galaxies on {os.cpu_count()} cores\n")
    print("| sampler | draws | seconds | CPU seconds | least ESS | ESS per second |")
    print("|---" * 6 + "|")
    ours, our_rate = timed("unsmear", lambda: with_unsmear(survey, DRAWS))
    theirs, their_rate = timed(
        "NumPyro", lambda: with_numpyro(survey, arguments.peer_draws, warm_up)
    )
    gap = np.abs(ours.mean(axis=(0, 1)) - theirs.mean(axis=(0, 1))) / ours.std(axis=(0, 1))
    print(f"\nRatio: {our_rate / their_rate:,.0f}. Means differ by {gap.max():.2f} sd at most.")


if __name__ == "__main__":
    main()
