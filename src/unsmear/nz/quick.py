"""The quick answers that a posterior replaces: the stack's usual error bars, and the best fit."""

from dataclasses import replace

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.masses import count_draws
from unsmear.nz.calibration import Calibrated
from unsmear.nz.chunk import Chunk
from unsmear.nz.distribution import INSIDE, Distribution, tally_matrix
from unsmear.nz.extras import Extras
from unsmear.nz.groups import summed_posteriors
from unsmear.nz.population import Population
from unsmear.nz.priors import Dirichlet
from unsmear.nz.sample import Sample
from unsmear.nz.search import settle
from unsmear.nz.streaming import condense

_DRAWS = 500
_DRAWN_GALAXIES = 20_000
# A prior this weak keeps Newton's method off the boundary, and costs about this in ln L per bin.
_BARRIER = 1e-3


def stack_errors(sample: Sample, rng: np.random.Generator) -> dict[str, Distribution]:
    """The stack with each of three error bars. None of them allows for its blurring."""
    stack = sample.stack
    masses = stack.masses.sum(axis=0)
    # Unequal weights count as fewer galaxies.
    counts = masses * masses.sum() / stack.squared_weights.sum()
    exact = Distribution.from_tallies(stack.tally(masses[None, None]), sample.galaxies)

    def about_stack(drawn: Floats, expected: Floats) -> Distribution:
        tallies = stack.tally(drawn[None])
        scattered = Distribution.from_tallies(tallies, sample.galaxies).centred_on(exact)
        # Dividing each draw by its own total would turn Poisson errors into multinomial ones.
        draws = tallies[..., :INSIDE].clip(0) / stack.tally(expected)[INSIDE]
        return replace(scattered, draws=draws, sd=draws.std(axis=(0, 1)))

    poisson = rng.poisson(counts, (_DRAWS, counts.size))
    multinomial = rng.multinomial(round(counts.sum()), counts / counts.sum(), _DRAWS)
    return {
        "Poisson": about_stack(poisson.astype(np.float64), counts),
        "multinomial": about_stack(multinomial * counts.sum() / round(counts.sum()), counts),
        "PDF draws": about_stack(masses + _drawing_noise(sample, stack.cells, rng), masses),
    }


def _drawing_noise(sample: Sample, cells: Floats, rng: np.random.Generator) -> Floats:
    """(draw, cell + 1): the counts of one redshift drawn from each PDF, less their mean.

    Galaxies are independent, so a large catalog's noise is that of a random subset, scaled up.
    """
    subset = sample.random(_DRAWN_GALAXIES)
    parts = list(subset.split(512))

    def noise(chunk: Chunk, stream: np.random.Generator) -> Floats:
        masses, weights = chunk.form.masses(cells), chunk.shares
        counts = np.zeros((_DRAWS, cells.size))
        count_draws(masses, weights, stream.random((len(chunk), _DRAWS)), counts)
        expected = weights @ masses
        return np.asarray(counts - np.append(expected, weights.sum() - expected.sum()))

    total = sum(sample.pool.map(noise, parts, rng.spawn(len(parts))))
    return np.asarray(total * np.sqrt(sample.galaxies / len(subset)))


def maximum_likelihood(sample: Sample, calibrated: Calibrated | None) -> Distribution:
    """The fractions in the bins under which the catalog is most probable. They have no errors."""
    if calibrated:
        calibrated = replace(calibrated, draws=[calibrated.best])
    model = Dirichlet(_BARRIER), Extras.of(None, 1.0, None), calibrated
    strata = np.flatnonzero(sample.strata.counts).tolist()
    populations = [Population.at_mode(sample, stratum, *model) for stratum in strata]
    condense(sample, populations)
    tallies = np.zeros((1, 1, sample.edges.size + 3))
    for population in populations:
        problem, mode = population.settled(population.readings[0], sample.pool)
        rho = settle(problem, mode.approximation, mode.ripples).approximation.rho
        weighted = problem.responses.likelihood(power=min(sample.powers - 1, 1))
        tallies += summed_posteriors(weighted, rho[None]) @ tally_matrix(
            population.basis, sample.edges
        )
    return Distribution.from_tallies(tallies, sample.galaxies)
