"""How often PDFs hold the true redshift."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.nz.chunk import Chunk

_ONE_SIGMA, _TWO_SIGMA = 0.6827, 0.95


@dataclass(frozen=True)
class Coverage:
    """`pit` holds each PDF's CDF at the true redshift, which is uniform for honest PDFs."""

    pit: Floats

    @classmethod
    def of(cls, masses: Floats, cells: Floats, true_z: Floats) -> Self:
        cell = (np.searchsorted(cells, true_z) - 1).clip(0, cells.size - 2)
        above = ((cells[cell + 1] - true_z) / np.diff(cells)[cell]).clip(0, 1)
        cumulative, each = np.cumsum(masses, axis=1), np.arange(true_z.size)
        return cls((cumulative[each, cell] - above * masses[each, cell]) / cumulative[:, -1])

    def within(self, level: float) -> float:
        """The share of true redshifts inside the central interval of this probability."""
        return float(np.mean(np.abs(self.pit - 0.5) < level / 2))

    def kolmogorov_smirnov(self) -> tuple[float, float]:
        """The largest distance from a uniform CDF, and its asymptotic p-value."""
        from scipy.special import kolmogorov

        size = self.pit.size
        distance = np.abs(np.sort(self.pit) - (np.arange(size) + 0.5) / size).max() + 0.5 / size
        return float(distance), float(kolmogorov(distance * (size**0.5 + 0.12 + 0.11 / size**0.5)))

    def summary(self) -> dict[str, Any]:
        distance, p_value = self.kolmogorov_smirnov()
        return {
            "galaxies": self.pit.size,
            "within_68": self.within(_ONE_SIGMA),
            "within_95": self.within(_TWO_SIGMA),
            "outliers": 1 - self.within(0.999),
            "ks_distance": distance,
            "ks_p_value": p_value,
            "pit_histogram": np.histogram(self.pit.clip(0, 1), 20, (0, 1))[0].tolist(),
        }


def coverage_of(
    known: Chunk, cells: Floats, masses: Callable[[Chunk], Floats], pool: Executor
) -> Coverage:
    """That of the PDFs which `masses` gives in the cells."""

    def pit(piece: Chunk) -> Floats:
        assert piece.true_z is not None
        return Coverage.of(masses(piece), cells, piece.true_z).pit

    return Coverage(np.concatenate(list(pool.map(pit, known.split(512)))))


def stated_coverage(known: Chunk, pool: Executor) -> Coverage:
    """The coverage of the PDFs as the catalog states them."""
    assert known.true_z is not None
    inner = np.unique(np.quantile(known.true_z, np.linspace(0, 1, 300)))
    even = np.linspace(inner[0], inner[-1], 300)
    cells = np.concatenate([[-1e3], np.union1d(inner, even), [1e3]])
    return coverage_of(known, cells, lambda piece: piece.form.masses(cells), pool)
