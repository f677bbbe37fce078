"""Each group's weighted n(z), draw by draw, from the fit of the parent sample.

A group's distribution is the weighted sum of its members' posteriors under that draw of the
parent. Which galaxies happened to be observed adds noise, drawn by perturbing each galaxy's share.
The perturbations are conditioned on one fact: unweighted, all the posteriors sum to the parent's
draw. So the noise that the parent's draws already hold is not counted twice. The sum holds only
to within the PDFs' ripples, which no choice of galaxies could make up for.
"""

from dataclasses import replace

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.nz.compress import Pools
from unsmear.nz.labels import Labels, weights_of
from unsmear.nz.posterior import Posterior
from unsmear.nz.responses import Responses

_TOLERANCE = 0.15
_RIDGE = 0.02  # in galaxies: the condition is dropped where no galaxy informs it


def group_fractions(
    responses: Responses, groups: Labels, posterior: Posterior, rng: np.random.Generator
) -> Floats:
    """(group, chain, draw, function): each group's weight in each function, per galaxy."""
    weighted, size = responses.catalog.weights is not None, responses.basis.size
    result = np.zeros((groups.slots, *posterior.rho.shape))
    if not (weighted or groups.names):
        result[0] = posterior.rho
        return result
    expansion = posterior.expansion
    expansion = replace(expansion, tolerance=min(expansion.tolerance, _TOLERANCE))

    def add_up(rows: Ints, matrix: Floats) -> dict[int, tuple[Pools, Floats]]:
        q, pooled = expansion.scaled(matrix)
        weights, labels = weights_of(responses.catalog, rows), groups.index[rows]
        # Each galaxy's posterior and, if it differs, its weighted posterior.
        terms = q * expansion.centre
        if weighted:
            terms = np.hstack([terms, terms * weights[:, None]])
        sums = {}
        for group in np.unique(labels):
            own = labels == group
            members = terms[own]
            pools = Pools.of(q[own], pooled[own], weights[own], expansion.centre)
            sums[int(group)] = pools, members.T @ members
        return sums

    pools: dict[int, Pools] = {}
    covariances: dict[int, Floats] = {}
    for sums in responses.map(add_up):
        for group, (part, covariance) in sums.items():
            pools[group] = pools[group].merge(part) if group in pools else part
            covariances[group] = covariances.get(group, 0) + covariance

    rho, galaxies = posterior.rho.reshape(-1, size), responses.rows.size
    noises, excess = {}, _summed_posteriors(posterior.compressed.likelihood, rho) - galaxies * rho
    for group, covariance in covariances.items():
        noise = _draw_normal(rng, covariance, len(rho))
        noises[group] = noise[:, -size:]
        excess += noise[:, :size]
    unweighted = sum(covariance[:size, :size] for covariance in covariances.values())
    slack = posterior.ripples.score_variance(posterior.compressed.likelihood, expansion.centre)
    if slack.any():
        excess += _draw_normal(rng, slack, len(rho))
    blame = np.linalg.solve(unweighted + slack + _RIDGE * np.eye(size), excess.T).T
    for group, covariance in covariances.items():
        summed = _summed_posteriors(pools[group].likelihood(), rho)
        perturbed = summed + noises[group] - blame @ covariance[:size, -size:]
        # Gaussian noise on a galaxy or two could leave less than nothing.
        result[group] = np.maximum(perturbed, 0.01 * np.abs(summed)).reshape(posterior.rho.shape)
    return result / galaxies


def _draw_normal(rng: np.random.Generator, covariance: Floats, draws: int) -> Floats:
    variances, modes = np.linalg.eigh(covariance)
    root = modes * np.sqrt(variances.clip(0))
    return np.asarray(rng.standard_normal((draws, variances.size)) @ root.T)


def _summed_posteriors(likelihood: Likelihood, rho: Floats) -> Floats:
    """(draw, function): rho times the gradient of the log likelihood."""
    rows, gradient = likelihood.rows, -rho @ likelihood.scatter
    for start in range(0, len(rows), 512):
        block = slice(start, start + 512)
        gradient += (likelihood.weights[block] / (rho @ rows[block].T)) @ rows[block]
    return rho * gradient
