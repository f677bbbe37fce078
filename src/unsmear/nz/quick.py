"""The quick answers that a posterior replaces: the stack's usual error bars, and the best fit."""

from dataclasses import replace

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.nz.audit import chunks
from unsmear.nz.correction import Correction
from unsmear.nz.distribution import INSIDE, Distribution, tally_matrix
from unsmear.nz.extras import Extras
from unsmear.nz.labels import weights_of
from unsmear.nz.population import Population
from unsmear.nz.posterior import settle
from unsmear.nz.preview import random_subset
from unsmear.nz.priors import Dirichlet
from unsmear.nz.sample import Sample
from unsmear.nz.stack import Stack

_DRAWS = 500
_DRAWN_GALAXIES = 20_000
# A prior this weak keeps Newton's method off the boundary, and costs about this in ln L per bin.
_BARRIER = 1e-3


def stack_errors(sample: Sample, stack: Stack, rng: np.random.Generator) -> dict[str, Distribution]:
    """The stack with each of three error bars. None of them allows for its blurring."""
    masses = stack.masses.sum(axis=0)
    # Unequal weights count as fewer galaxies.
    counts = masses * masses.sum() / stack.squared_weights.sum()
    exact = Distribution.from_tallies(stack.tally(masses[None, None]), sample.rows.size)

    def about_stack(drawn: Floats, expected: Floats) -> Distribution:
        tallies = stack.tally(drawn[None])
        scattered = Distribution.from_tallies(tallies, sample.rows.size).centred_on(exact)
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
    rows = random_subset(sample.rows, _DRAWN_GALAXIES)
    parts, slots = chunks(rows, 512), cells.size

    def noise(chunk: Ints, stream: np.random.Generator) -> Floats:
        masses, weights = (
            sample.catalog.form.masses(chunk, cells),
            weights_of(sample.catalog, chunk),
        )
        below = np.cumsum(masses, axis=1)
        drawn = np.array([row.searchsorted(stream.random(_DRAWS)) for row in below])
        places = (drawn + slots * np.arange(_DRAWS)).ravel()
        counts = np.bincount(places, weights.repeat(_DRAWS), _DRAWS * slots).reshape(_DRAWS, slots)
        return np.asarray(counts - np.append(weights @ masses, weights @ (1 - below[:, -1])))

    total = sum(sample.pool.map(noise, parts, rng.spawn(len(parts))))
    return np.asarray(total * np.sqrt(sample.rows.size / rows.size))


def maximum_likelihood(sample: Sample, correction: Correction | None) -> Distribution:
    """The fractions in the bins under which the catalog is most probable. They have no errors."""
    nothing_else = Extras.of(None, 1.0, None)
    rough = Population.at_mode(sample, sample.rows, Dirichlet(_BARRIER), nothing_else, correction)
    responses = rough.problem.responses
    rho = settle(rough.problem, rough.mode.approximation, rough.mode.ripples).approximation.rho

    def summed_posteriors(rows: Ints, matrix: Floats) -> Floats:
        return np.asarray(rho * ((weights_of(sample.catalog, rows) / (matrix @ rho)) @ matrix))

    weighted = np.asarray(sum(responses.map(summed_posteriors)))
    tallies = weighted @ tally_matrix(responses.basis, sample.edges)
    return Distribution.from_tallies(tallies[None, None], sample.rows.size)
