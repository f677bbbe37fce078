"""Sums over galaxies that stand in for them near one population.

Scale each galaxy's responses q so that q . centre = 1. A galaxy whose q . rho varies much over the
posterior stays exact. The others are pooled by redshift: a pool's mean row enters the logarithm,
and the scatter about it, which is small, enters to second order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from unsmear.base.arrays import Bools, Floats, Ints
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.kernels.nz.pooling import pool_rows, scale_rows
from unsmear.nz.labels import members_of


class Exact(NamedTuple):
    """Galaxies one by one: their responses (galaxy, function), groups and weights."""

    matrix: Floats
    groups: Ints
    weights: Floats

    def take(self, rows: slice | Bools) -> Self:
        return type(self)(self.matrix[rows], self.groups[rows], self.weights[rows])

    def split(self, size: int) -> Iterator[Self]:
        return (self.take(slice(i, i + size)) for i in range(0, max(self.groups.size, 1), size))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Expansion:
    """Where the posterior lies, and the spread of q . rho above which a galaxy stays exact."""

    centre: Floats
    covariance: Floats
    tolerance: float

    @classmethod
    def of(cls, centre: Floats, covariance: Floats, galaxies: int, tolerance: float) -> Self:
        # Any fraction, however small at the centre, may rise to about one galaxy's worth.
        return cls(centre, covariance + np.eye(centre.size) / galaxies**2, tolerance)

    def scaled(self, responses: Floats) -> tuple[Floats, Floats, Ints]:
        """The rows q, their spreads and their pools. Most spreads pass on a cheap upper bound."""
        q, spreads = np.empty_like(responses), np.empty(len(responses))
        places, sds = np.empty(len(q), np.int64), np.sqrt(np.diag(self.covariance).clip(0))
        scale_rows(responses, self.centre, sds, q, spreads, places)
        if (doubtful := spreads >= self.tolerance).any():
            rest = responses[doubtful]
            squares = np.einsum("gk,gk->g", rest @ self.covariance.astype(rest.dtype), rest)
            spreads[doubtful] = np.sqrt(squares.clip(0)) / (rest @ self.centre)
        return q, spreads, places


class Pools(NamedTuple):
    """Weighted sums over galaxies: of q and of 1 in each pool, and of the outer product of q."""

    sums: Floats
    totals: Floats
    gram: Floats

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(np.zeros((size, size)), np.zeros(size), np.zeros((size, size)))

    def merge(self, other: Self) -> None:
        for own, more in zip(self, other, strict=True):
            own += more

    def likelihood(self, centre: Floats) -> Likelihood:
        filled = self.totals > 0
        means, totals = self.sums[filled] / self.totals[filled, None], self.totals[filled]
        # The scatter of q . centre is zero but for rounding, which would tilt the likelihood.
        scatter = self.gram - gram(means, totals)
        tilt = scatter @ centre - 0.5 * centre @ scatter @ centre
        return of_rows(means, totals)._replace(scatter=scatter - tilt - tilt[:, None])


@dataclass
class Pooling:
    """Galaxies so far: `pools` for each group and each of the `powers` of the weights, or `exact`.

    Beyond `most` exact galaxies, those of the least spread are pooled after all. If it is
    `sampling`, group 0 is a random part of them all, which alone measures the pools' scatter.
    """

    expansion: Expansion
    powers: int = 1
    most: float = np.inf
    sampling: bool = False
    pools: dict[tuple[int, int], Pools] = field(default_factory=dict)
    exact: list[Exact] = field(default_factory=list)

    def add(self, galaxies: Exact) -> Self:
        q, spreads, places = self.expansion.scaled(galaxies.matrix)
        stays = spreads >= self.expansion.tolerance
        exact = galaxies.take(stays)
        self.exact.append(exact._replace(matrix=exact.matrix.astype(np.float64)))
        q[stays] = 0
        for group, own in members_of(galaxies.groups):
            measures = not (self.sampling and group)
            # Rows of no weight add nothing, and are copied out only to spare their products.
            kept = own if measures and not own.all() else slice(None)
            rows, weights, pooled = q[kept], galaxies.weights[kept], (own & ~stays)[kept]
            for power in range(self.powers):
                sums, totals, products = self._pools(group, power)
                pool_rows(rows, weights**power * pooled, places[kept], sums, totals)
                if measures:
                    products += gram(rows, weights**power) if power else rows.T @ rows
        return self

    def merge(self, later: Self) -> Self:
        for key, pools in later.pools.items():
            self._pools(*key).merge(pools)
        self.exact += later.exact
        if sum(part.groups.size for part in self.exact) > self.most:
            galaxies, self.exact = Exact.concatenate(self.exact), []
            spreads = self.expansion.scaled(galaxies.matrix)[1]
            tolerance = float(np.sort(spreads)[-int(self.most) // 2])
            # Just above it, so that a crowd of equal spreads is pooled too.
            self.expansion = replace(self.expansion, tolerance=tolerance * (1 + 1e-9))
            self.add(galaxies)
        elif len(self.exact) > 64:
            self.exact = [Exact.concatenate(self.exact)]
        return self

    def total(self, group: int | None, power: int) -> Pools:
        """Those of one group, or of all."""
        total = Pools.empty(self.expansion.centre.size)
        for key, pools in self.pools.items():
            if key[1] == power and group in (None, key[0]):
                total.merge(pools)
        return total

    def likelihood(self, group: int | None = None, power: int = 0) -> Likelihood:
        likelihood = self.total(group, power).likelihood(self.expansion.centre)
        if not self.sampling:
            return likelihood
        part = self.total(0, power).likelihood(self.expansion.centre)
        return likelihood._replace(
            scatter=part.scatter * likelihood.weights.sum() / max(part.weights.sum(), 1)
        )

    def _pools(self, group: int, power: int) -> Pools:
        if (group, power) not in self.pools:
            self.pools[group, power] = Pools.empty(self.expansion.centre.size)
        return self.pools[group, power]


def of_rows(rows: Floats, weights: Floats) -> Likelihood:
    size = rows.shape[1]
    return Likelihood(rows, weights, np.zeros((size, size)), np.zeros((0, size)), np.zeros(0))


def gram(rows: Floats, weights: Floats) -> Floats:
    """The sum of weight times the outer product of each row."""
    unit = weights.max(initial=0) or 1.0  # Weights of any size must fit in single precision.
    scaled = rows * np.sqrt(weights / unit).astype(rows.dtype)[:, None]
    return np.multiply(scaled.T @ scaled, unit, dtype=np.float64)
