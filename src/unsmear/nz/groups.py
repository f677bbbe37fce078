"""Each group's weighted n(z), draw by draw, from the fit of the parent sample.

A group's distribution is the weighted sum of its members' posteriors under that draw of the
parent. Which galaxies happened to be observed adds noise, drawn by perturbing each galaxy's share.
The perturbations are conditioned on one fact: unweighted, all the posteriors sum to the parent's
draw. So the noise that the parent's draws already hold is not counted twice. The sum holds only
to within the PDFs' ripples, which no choice of galaxies could make up for. Galaxies count
for what the ripples leave them worth.
"""

from dataclasses import replace

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.nz.compress import Responses
from unsmear.nz.pools import gram
from unsmear.nz.posterior import Posterior
from unsmear.nz.sample import Sample

_TOLERANCE = 0.15
_RIDGE = 0.02  # in galaxies: the condition is dropped where no galaxy informs it


def group_fractions(
    responses: Responses, sample: Sample, posterior: Posterior, rng: np.random.Generator
) -> Floats:
    """(group, chain, draw, function): each group's weight in each function, per galaxy."""
    size, weighted = posterior.rho.shape[2], sample.powers > 1
    result = np.zeros((sample.groups.slots, *posterior.rho.shape))
    if not (weighted or sample.groups.names):
        result[0] = posterior.rho
        return result
    expansion = posterior.expansion
    expansion = replace(expansion, tolerance=min(expansion.tolerance, _TOLERANCE))
    responses = responses.condensed(expansion, sample.pool, sample.powers)

    # Those of each galaxy's posterior and, if it differs, its weighted posterior.
    covariances, worth = {}, posterior.ripples.worth
    for group in range(sample.groups.slots):
        products = [worth * _products(responses, group, power) for power in range(sample.powers)]
        if products[0].any():
            covariances[group] = np.block([products[:2], products[1:]] if weighted else products)

    rho, galaxies = posterior.rho.reshape(-1, size), worth * responses.galaxies

    def summed_in(group: int | None, power: int) -> Floats:
        return worth * summed_posteriors(responses.likelihood(group, power), rho)

    summed = {group: summed_in(group, int(weighted)) for group in covariances}
    plain = summed_in(None, 0) if weighted else sum(summed.values())
    noises, excess = {}, plain - galaxies * rho
    for group, covariance in covariances.items():
        noise = _draw_normal(rng, covariance, size, len(rho))
        noises[group] = noise[:, -size:]
        excess += noise[:, :size]
    unweighted = np.sum([covariance[:size, :size] for covariance in covariances.values()], axis=0)
    slack = posterior.ripples.score_variance(posterior.compressed.likelihood, expansion.centre)
    if slack.any():
        excess += _draw_normal(rng, slack, size, len(rho))
    blame = np.linalg.solve(unweighted + slack + _RIDGE * np.eye(size), excess.T).T
    # The parent also holds galaxies where none was seen. They join the groups that lie nearest.
    nearness = np.exp(-4 * np.abs(np.arange(size)[:, None] - np.arange(size)))
    seen = nearness @ unweighted.sum(axis=1)
    floors = np.zeros(result.shape)
    for group, covariance in covariances.items():
        share = nearness @ covariance[-size:, :size].sum(axis=1) / np.maximum(seen, 1e-300)
        changes = noises[group] - blame @ covariance[:size, -size:] - _RIDGE * blame * share
        result[group] = (summed[group] + changes).reshape(posterior.rho.shape)
        floors[group] = (0.01 * galaxies * rho * share).reshape(posterior.rho.shape)
    return _made_positive(result, floors) / galaxies


def _made_positive(parts: Floats, floors: Floats) -> Floats:
    """Gaussian noise on a galaxy or two can leave less than nothing. The other parts pay for it."""
    total, parts = np.maximum(parts.sum(axis=0), floors.sum(axis=0)), np.maximum(parts, floors)
    return np.asarray(parts * (total / np.maximum(parts.sum(axis=0), 1e-300)))


def _products(responses: Responses, group: int, power: int) -> Floats:
    """The outer products of the group's posteriors, summed with a power of the weights."""
    exact = responses.exact.take(responses.exact.groups == group)
    posteriors = exact.matrix * responses.pooled[-1].expansion.centre
    total = gram(posteriors / posteriors.sum(axis=1, keepdims=True), exact.weights**power)
    for pooling in responses.pooled:
        centre = pooling.expansion.centre
        total += pooling.total(group, power).gram * np.outer(centre, centre)
    return total


def _draw_normal(rng: np.random.Generator, covariance: Floats, size: int, draws: int) -> Floats:
    # Weights come in any unit, which would cost the smaller block of `size` its digits.
    scales = np.sqrt(np.diag(covariance).reshape(-1, size).max(axis=1).clip(1e-300)).repeat(size)
    variances, modes = np.linalg.eigh(covariance / scales / scales[:, None])
    root = scales[:, None] * modes * np.sqrt(variances.clip(0))
    return np.asarray(rng.standard_normal((draws, variances.size)) @ root.T)


def summed_posteriors(likelihood: Likelihood, rho: Floats) -> Floats:
    """(draw, function): rho times the gradient of the log likelihood."""
    rows, gradient = likelihood.rows, -rho @ likelihood.scatter
    for start in range(0, len(rows), 512):
        block = slice(start, start + 512)
        gradient += (likelihood.weights[block] / (rho @ rows[block].T)) @ rows[block]
    return rho * gradient
