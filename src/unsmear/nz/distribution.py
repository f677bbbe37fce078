"""A redshift distribution on the output bins, with its uncertainty."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.estimate import Estimate
from unsmear.nz.basis import Basis

# A tally is linear in n(z), so tallies of parts add up. It holds the mass in each bin and then:
INSIDE, FIRST_MOMENT, SECOND_MOMENT, TOTAL = range(-4, 0)


def tally_matrix(basis: Basis, edges: Floats) -> Floats:
    """(function, bins + 4): the tally of each basis function."""
    return np.hstack([basis.masses(edges), basis.moments(edges).T, np.ones((basis.size, 1))])


@dataclass(frozen=True)
class Distribution:
    """The fraction of galaxies in each bin; everything but `outside` is within the edges.

    `draws` is (chain, draw, bin) and `moment_draws` is (chain, draw, 2): mean redshift and width.
    `outside` is the share of galaxies beyond the edges.
    """

    draws: Floats
    moment_draws: Floats
    mean: Floats
    sd: Floats
    mean_z: Estimate
    width: Estimate
    outside: Estimate
    galaxies: int

    @classmethod
    def from_tallies(cls, tallies: Floats, galaxies: int) -> Self:
        inside = np.maximum(tallies[..., INSIDE], 1e-300)
        mean_z = tallies[..., FIRST_MOMENT] / inside
        width = np.sqrt(np.maximum(tallies[..., SECOND_MOMENT] / inside - mean_z**2, 0))
        outside = np.clip(1 - inside / np.maximum(tallies[..., TOTAL], 1e-300), 0, 1).round(12)
        draws = tallies[..., :INSIDE] / inside[..., None]
        return cls(
            draws=draws,
            moment_draws=np.stack([mean_z, width], axis=-1),
            mean=draws.mean(axis=(0, 1)),
            sd=draws.std(axis=(0, 1)),
            mean_z=Estimate.from_draws(mean_z),
            width=Estimate.from_draws(width),
            outside=Estimate.from_draws(outside),
            galaxies=galaxies,
        )

    @property
    def has_errors(self) -> bool:
        return self.draws[..., 0].size > 1

    def centred_on(self, exact: Self) -> Self:
        """The same errors about values that are known without sampling."""

        def moved(name: str) -> Estimate:
            value, sd = getattr(exact, name).value, getattr(self, name).sd
            return Estimate(value, sd, max(value - sd, min(value, 0)), value + sd)

        estimates: dict[str, Any] = {name: moved(name) for name in ("mean_z", "width", "outside")}
        return replace(self, mean=exact.mean, **estimates)

    def values(self) -> dict[str, Any]:
        """The summary of one that has no errors."""
        return {
            "mean": self.mean.tolist(),
            "mean_z": self.mean_z.value,
            "width": self.width.value,
            "outside": self.outside.value,
        }

    def summary(self) -> dict[str, Any]:
        return {
            "galaxies": self.galaxies,
            "mean": self.mean.tolist(),
            "sd": self.sd.tolist(),
            "mean_z": asdict(self.mean_z),
            "width": asdict(self.width),
            "outside": asdict(self.outside),
        }


@dataclass(frozen=True)
class Distributions:
    """Those of the whole sample and of its parts. Their draws are joint."""

    whole: Distribution
    groups: dict[str, Distribution]
    strata: dict[str, Distribution]
