"""The likelihood of a whole catalog, in a form whose cost does not grow with the catalog.

Scale each galaxy's responses q so that q . centre = 1. A galaxy whose q . rho varies much over the
posterior stays exact. The others are pooled by redshift: a pool's mean row enters the logarithm,
and the scatter about it, which is small, enters to second order.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from unsmear.base.arrays import Bools, Floats, Ints
from unsmear.kernels.nz.likelihood import Likelihood, log_likelihood, pool_rows
from unsmear.nz.responses import Responses


@dataclass(frozen=True)
class Expansion:
    """Where the posterior lies, and the spread of q . rho above which a galaxy stays exact."""

    centre: Floats
    covariance: Floats
    tolerance: float

    def scaled(self, responses: Floats) -> tuple[Floats, Bools]:
        """The rows q, and which of them may be pooled."""
        q = responses * (1 / (responses @ self.centre))[:, None]
        # Most galaxies pass on a cheap upper bound of their spread.
        pooled = q @ np.sqrt(np.diag(self.covariance).clip(0)) < self.tolerance
        rest = q[~pooled]
        pooled[~pooled] = np.einsum("gk,gk->g", rest @ self.covariance, rest) < self.tolerance**2
        return q, pooled


@dataclass
class Pools:
    """Weighted sums over galaxies, which add up across chunks."""

    exact_rows: list[Floats]
    exact_weights: list[Floats]
    sums: Floats
    totals: Floats
    gram: Floats

    @classmethod
    def of(cls, q: Floats, pooled: Bools, weights: Floats, centre: Floats) -> Self:
        """Overwrites `q`."""
        sums, totals = np.zeros((centre.size, centre.size)), np.zeros(centre.size)
        pool_rows(q, weights, pooled, centre, sums, totals)
        exact = q[~pooled]
        q[~pooled] = 0
        products = q.T @ q if (weights == 1).all() else gram(q, weights)
        return cls([exact], [weights[~pooled]], sums, totals, products)

    def merge(self, other: Self) -> Self:
        self.exact_rows += other.exact_rows
        self.exact_weights += other.exact_weights
        self.sums += other.sums
        self.totals += other.totals
        self.gram += other.gram
        return self

    def likelihood(self) -> Likelihood:
        filled = self.totals > 0
        means, totals = self.sums[filled] / self.totals[filled, None], self.totals[filled]
        return Likelihood(
            rows=np.concatenate([means, *self.exact_rows]),
            weights=np.concatenate([totals, *self.exact_weights]),
            scatter=self.gram - gram(means, totals),
            design=np.zeros((0, self.totals.size)),
            signal=np.zeros(0),
        )


class Compressed(NamedTuple):
    likelihood: Likelihood
    expansion: Expansion
    exact_galaxies: int


def compress(responses: Responses, expansion: Expansion) -> Compressed:
    """One pass."""

    def pool_chunk(rows: Ints, matrix: Floats) -> Pools:
        return Pools.of(*expansion.scaled(matrix), np.ones(rows.size), expansion.centre)

    pools = reduce(Pools.merge, responses.map(pool_chunk))
    return Compressed(pools.likelihood(), expansion, sum(map(len, pools.exact_rows)))


def full_log_likelihood(responses: Responses, draws: Floats) -> Floats:
    """One pass: ln L of each of the `draws`, up to a constant."""
    return np.asarray(sum(responses.map(lambda _, matrix: np.log(matrix @ draws.T).sum(axis=0))))


def compression_error(
    responses: Responses, compressed: Likelihood, sampled: Likelihood, draws: Floats
) -> float:
    """One pass: the scatter over `draws` of the full log likelihood less the compressed one.

    Where the likelihood that was `sampled` is a discounted one, its errors count for less too.
    """

    def values(likelihood: Likelihood) -> Floats:
        return np.array([log_likelihood(likelihood, rho, np.empty(rho.size)) for rho in draws])

    full = full_log_likelihood(responses, draws)
    own = values(compressed)
    spread = own.std() if sampled is compressed else values(sampled).std()
    discount = spread / own.std() if spread < own.std() else 1.0
    return float(np.std(full - own) * discount)


def gram(rows: Floats, weights: Floats) -> Floats:
    """The sum of weight times the outer product of each row."""
    scaled = rows * np.sqrt(weights)[:, None]
    return scaled.T @ scaled
