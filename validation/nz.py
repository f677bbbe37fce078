"""Simulation-based calibration of n(z) under the default prior (Talts et al. 2018).

A pilot fit sets what the default model takes from the data: its knots and their variances. These
are held fixed while populations are drawn from that prior, and a catalog from each population.
Each catalog goes through `infer_nz`: audit, integration, mode, compression, NUTS and groups. If all
of that is right, the rank of a true value among its posterior draws is uniform.
"""

import argparse
import sys
from dataclasses import dataclass, replace
from itertools import pairwise
from unittest.mock import patch

import numpy as np
from ranks import uniformity
from scipy.special import ndtr

import unsmear
from unsmear.kernels.nz.nuts import POSITION
from unsmear.nz import census
from unsmear.nz.basis import midpoints, subdivided
from unsmear.nz.chains import Chains
from unsmear.nz.mode import Model, softmax
from unsmear.nz.smooth import LOG_STRENGTH_SD, SmoothApproximation

EDGES = np.array([0, 0.4, 0.8, 1.2, 1.6, 10])
ERROR, CUT = 0.1, 0.8
CHAINS, DRAWS, THIN = 2, 100, 4
KEPT = CHAINS * DRAWS // THIN
FALSE_ALARM = 0.01  # for the whole table
QUANTITIES = [
    *(f"fraction from z = {low:g} to {high:g}" for low, high in pairwise(EDGES[:-1])),
    "mean redshift",
    "width",
    "smoothing strength",
    "mean of the near group",
    "mean of the far group",
    "width of the far group",
]
# Galaxies in each catalog, and in its subsample: the second is condensed in passes.
SETUPS = {"in memory": (2000, 2000), "streamed": (12_000, 3000)}


class FixedVariances(SmoothApproximation):
    def _retuned(self, peak):
        return self


@dataclass(frozen=True)
class FixedSmooth(unsmear.Smooth):
    fixed: Model = None

    def model(self, *_):
        return self.fixed


def pilot_model(galaxies):
    """The knots and variances that the default model gives a catalog like a real one."""
    rng = np.random.default_rng(0)
    z = rng.normal(rng.gamma(3, 0.25, galaxies), ERROR)
    catalog = unsmear.Catalog.from_gaussians(z, ERROR, pdfs="likelihood")
    population = unsmear.infer_nz(catalog, draws=10, seed=0).run.populations[0]
    tuned = population.best.mode.approximation
    start = replace(population.start, variances=tuned.variances, tau=tuned.tau)
    return Model(population.basis, FixedVariances(**vars(start)))


def draw_population(prior, rng):
    """The fractions and the log of the smoothing strength, straight from the prior's definition."""
    strength = rng.normal(0, LOG_STRENGTH_SD)
    bends = prior.parts @ rng.normal(0, np.exp(strength) * np.sqrt(prior.variances))
    return softmax(prior.offset + np.linalg.lstsq(prior.bends, bends)[0]), strength


def fitted(catalog, **options):
    """The fit, and its draws of the log strength, which a result does not keep."""
    traces, run = [], Chains.run

    def recorded(*args, **kwargs):
        traces.append(run(*args, **kwargs))
        return traces[-1]

    with patch.object(Chains, "run", recorded):
        fit = unsmear.infer_nz(catalog, **options)
    # Each doubling of `thin` halves the draws so far, and runs on.
    strengths, *later = (
        trace.points[:, :, POSITION, -1:] for trace in traces[-fit.diagnostics.thin.bit_length() :]
    )
    for doublings, more in enumerate(later, 1):
        strengths = np.concatenate([strengths[:, ::2], more[:, :: 2**doublings]], axis=1)
    return fit, strengths


def moments(masses, cells):
    """The mean and the width of masses that are even within their cells."""
    mean = masses @ midpoints(cells) / masses.sum()
    squares = (midpoints(cells) - mean) ** 2 + np.diff(cells) ** 2 / 12
    return mean, np.sqrt(masses @ squares / masses.sum())


def rank(true, drawn, rng):
    """Sums cannot tell tiny fractions from zero, so those tie, and ties are broken at random."""
    true, drawn = np.round(true, 9), np.round(drawn, 9)
    return np.sum(drawn < true) + rng.integers(np.sum(drawn == true) + 1)


def one_data_set(model, galaxies, rng):
    """The ranks of the `QUANTITIES`, NaN where one is not defined."""
    rho, strength = draw_population(model.start, rng)
    cells = model.basis.cells
    masses = model.basis.heights @ rho * np.diff(cells)
    below = np.append(0, np.cumsum(masses))
    z = rng.normal(np.interp(rng.random(galaxies), below, cells), ERROR)
    catalog = unsmear.Catalog.from_gaussians(z, ERROR, pdfs="likelihood", groups=[CUT])
    options = {"edges": EDGES, "chains": CHAINS, "draws": DRAWS, "seed": int(rng.integers(2**31))}
    fit, strengths = fitted(catalog, prior=FixedSmooth(fixed=model), **options)

    fine = subdivided(cells, 2e-4)
    masses = np.diff(np.interp(fine, cells, below))
    far = ndtr((midpoints(fine) - CUT) / ERROR)
    truths = [*np.diff(np.interp(EDGES[:-1], cells, below)), *moments(masses, fine), strength]
    whole = np.dstack([fit.draws[..., :-1], fit.result.whole.moment_draws, strengths])
    draws = whole[:, ::THIN].reshape(KEPT, -1).T
    ranks = [rank(true, drawn, rng) for true, drawn in zip(truths, draws, strict=True)]
    for name, share, moment in ("0", 1 - far, 0), ("1", far, 0), ("1", far, 1):
        # A choice that rests on the data alone leaves the ranks uniform.
        if name in fit.groups and fit.groups[name].galaxies >= 50:
            drawn = fit.groups[name].moment_draws[:, ::THIN, moment]
            ranks.append(rank(moments(masses * share, fine)[moment], drawn, rng))
        else:
            ranks.append(np.nan)
    return ranks


def simulate(setup, data_sets, seed=1):
    """(quantity, data set): the ranks."""
    galaxies, subsample = SETUPS[setup]
    model, streams = pilot_model(galaxies), np.random.default_rng(seed).spawn(data_sets)
    with patch.object(census, "SUBSAMPLE", subsample):
        return np.array([one_data_set(model, galaxies, rng) for rng in streams]).T


def p_value(ranks):
    return uniformity(ranks[~np.isnan(ranks)], KEPT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data-sets", type=int, nargs=2, default=[400, 200], help=str(list(SETUPS))
    )
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    found = [
        simulate(*pair, arguments.seed) for pair in zip(SETUPS, arguments.data_sets, strict=True)
    ]
    print("| quantity |" + "".join(f" {name}: data sets | within 68% | p |" for name in SETUPS))
    print("|---" * 7 + "|")
    for name, *each in zip(QUANTITIES, *found, strict=True):
        cells = [name]
        for ranks in each:
            known = ranks[~np.isnan(ranks)]
            within = np.mean(np.abs((known + 0.5) / (KEPT + 1) - 0.5) < 0.3413)
            cells += [known.size, f"{within:.0%}", f"{p_value(ranks):.2g}"]
        print("|", " | ".join(map(str, cells)), "|")
    values = [p_value(ranks) for table in found for ranks in table]
    limit = FALSE_ALARM / len(values)
    print(f"\nThe least p is {min(values):.2g}; below {limit:.1g} is a failure.")
    return int(min(values) < limit)


if __name__ == "__main__":
    sys.exit(main())
