"""The likelihood of a whole catalog, in a form whose cost does not grow with the catalog."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood, log_likelihood
from unsmear.kernels.nz.pooling import add_logs
from unsmear.nz.pools import Exact, Expansion, Pooling, of_rows

_BLOCK = 2048


@dataclass(frozen=True)
class Responses:
    """A population's `galaxies`, in memory: some `exact`, and the rest already `pooled`.

    `error` is the scatter in ln L that pooling them brought.
    """

    galaxies: int
    exact: Exact
    pooled: tuple[Pooling, ...] = ()
    error: float = 0.0

    @classmethod
    def of(cls, galaxies: int, pooling: Pooling, earlier: tuple[Pooling, ...] = ()) -> Self:
        return cls(
            galaxies, Exact.concatenate(pooling.exact), (*earlier, replace(pooling, exact=[]))
        )

    @property
    def exact_galaxies(self) -> int:
        return self.exact.groups.size

    def condensed(self, expansion: Expansion, pool: Executor, powers: int = 0) -> Self:
        """With more of them pooled. Without `powers` of the weights, groups are not kept apart."""
        exact = self.exact if powers else self.exact._replace(groups=0 * self.exact.groups)
        parts = pool.map(
            lambda block: Pooling(expansion, powers or 1).add(block), exact.split(_BLOCK)
        )
        return self.of(self.galaxies, reduce(Pooling.merge, parts), self.pooled)

    def likelihood(self, group: int | None = None, power: int = 0) -> Likelihood:
        """That of one group or all, with each galaxy's term times a power of its weight."""
        exact = self.exact if group is None else self.exact.take(self.exact.groups == group)
        parts = [pooling.likelihood(group, power) for pooling in self.pooled]
        parts.append(of_rows(exact.matrix, exact.weights**power))
        return parts[0]._replace(
            rows=np.concatenate([part.rows for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            scatter=np.sum([part.scatter for part in parts], axis=0),
        )

    def log_likelihoods(self, draws: Floats, pool: Executor) -> Floats:
        """ln L of each of the `draws`, up to a constant."""
        blocks = pool.map(lambda block: summed_logs(block.matrix, draws), self.exact.split(_BLOCK))
        pooled = (values_at(pooling.likelihood(), draws) for pooling in self.pooled)
        return np.asarray(sum(blocks) + sum(pooled))


class Compressed(NamedTuple):
    likelihood: Likelihood
    expansion: Expansion
    exact_galaxies: int


def compress(responses: Responses, expansion: Expansion, pool: Executor) -> Compressed:
    condensed = responses.condensed(expansion, pool)
    return Compressed(condensed.likelihood(), expansion, condensed.exact_galaxies)


def compression_error(
    full: Floats, compressed: Likelihood, sampled: Likelihood, draws: Floats
) -> float:
    """The scatter over `draws` of their `full` log likelihood less the compressed one.

    Where the likelihood that was `sampled` is a discounted one, its errors count for less too.
    """
    own = values_at(compressed, draws)
    spread = own.std() if sampled is compressed else values_at(sampled, draws).std()
    discount = spread / own.std() if spread < own.std() else 1.0
    return float(np.std(full - own) * discount)


def values_at(likelihood: Likelihood, draws: Floats) -> Floats:
    return np.array([log_likelihood(likelihood, rho, np.empty(rho.size)) for rho in draws])


def summed_logs(matrix: Floats, draws: Floats) -> Floats:
    """The exact ln L of each of the `draws`, up to a constant."""
    # Differences between draws keep their digits in single precision.
    sums, changes = np.zeros(len(draws)), (draws - draws[0]).astype(matrix.dtype)
    add_logs(matrix, draws, matrix @ changes.T, sums)
    return sums
