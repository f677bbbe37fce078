"""Spectra with known lines."""

from collections.abc import Sequence

import numpy as np

from unsmear.lines.model import LineModel
from unsmear.lines.spectrum import Spectrum

FWHM_PER_SD = float(np.sqrt(8 * np.log(2)))


def mock_spectrum(
    positions: Sequence[float],
    areas: Sequence[float],
    *,
    fwhm: float,
    level: float,
    sigma: float,
    points: int = 100,
    seed: int = 42,
) -> Spectrum:
    """Gaussian lines on a constant, with white noise, at evenly spaced points from 0 to 1."""
    x, sd = np.linspace(0, 1, points), fwhm / FWHM_PER_SD
    profiles = np.exp(-0.5 * ((x[:, None] - np.asarray(positions)) / sd) ** 2)
    lines = profiles @ np.asarray(areas, dtype=float) / (sd * np.sqrt(2 * np.pi))
    # The legacy generator's stream is frozen, so a seed names one spectrum for good.
    noise = np.random.RandomState(seed).normal(0, sigma, points)
    return Spectrum(x, level + lines + noise, sigma=sigma)


def textbook_problem(lines: int = 2) -> tuple[Spectrum, LineModel]:
    """The example after Sivia's Data Analysis, section 4.2, with two lines or with three."""
    areas = (0.59620958, 0.71461793, 0.44203064)[:lines]
    positions, sd, level, sigma = {
        2: ((0.18727142, 0.58532681), 0.12, 0.72221982, 0.4),
        3: ((0.25324828, 0.52550946, 0.51777238), 0.10, 0.08860040, 0.2),
    }[lines]
    fwhm = FWHM_PER_SD * sd
    model = LineModel(
        shape="gaussian",
        fwhm=fwhm,
        area=(0, 1),
        position=(0, 1),
        baseline="constant",
        level=(0, 1),
        noise="known",
    )
    return mock_spectrum(positions, areas, fwhm=fwhm, level=level, sigma=sigma), model
