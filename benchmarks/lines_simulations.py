"""How often the default line model is right on simulated spectra, beside an lmfit BIC ladder.

Usage: python benchmarks/lines_simulations.py [SPECTRA PER ROW]
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from lmfit_ladder import lmfit_lines
from scipy.ndimage import gaussian_filter1d

import unsmear

X = np.arange(250.0)
AREA_PER_HEIGHT_AND_FWHM = np.sqrt(np.pi / np.log(16))
FIGURES = ("position", "height", "area", "fwhm")


def blank(rng):
    return []


def faint(rng):
    return [(rng.uniform(30, 220), 6.0, rng.uniform(4, 16))]


def blend(rng):
    centre, fwhm = rng.uniform(60, 190), rng.uniform(8, 16)
    heights = rng.permutation([30.0, 30 * rng.uniform(0.7, 1)])
    return [(centre - 0.4 * fwhm, heights[0], fwhm), (centre + 0.4 * fwhm, heights[1], fwhm)]


def uneven_blend(rng):
    return [(x, height, fwhm * np.exp(rng.normal(0, 0.1))) for x, height, fwhm in blend(rng)]


def separate(rng):
    fwhm = rng.uniform(4, 12)
    centres = np.array([50, 125, 200]) + rng.uniform(-12, 12, 3)
    return [(centre, 8 * 6 ** rng.random(), fwhm) for centre in centres]


# Each row: its lines as (position, height in sigma, FWHM), and whether its noise is smoothed.
ROWS = {
    "blank, white noise": (blank, False),
    "blank, smoothed noise": (blank, True),
    "one line, 6 sigma high": (faint, False),
    "two lines 0.8 FWHM apart, 30 sigma high": (blend, False),
    "three separate lines, 8 to 48 sigma high": (separate, False),
    "the same in smoothed noise": (separate, True),
    "the blend, with widths that scatter by 10%": (uneven_blend, False),
}


def simulate(rng, lines, smoothed):
    noise = rng.standard_normal(X.size + 40)
    if smoothed:
        noise = gaussian_filter1d(noise, rng.uniform(0.6, 2))
    y = noise[20:-20] / noise.std() + np.polyval(rng.normal(0, 3, 3), X / 125 - 1)
    return y + sum(height * 2 ** (-4 * ((X - x) / fwhm) ** 2) for x, height, fwhm in lines)


def unsmear_lines(y, seed):
    """Each line as a 68% interval for each of FIGURES."""
    fit = unsmear.count_lines(unsmear.Spectrum(X, y), seed=seed, threads=1)
    estimates = [[getattr(line, name) for name in FIGURES] for line in fit.lines]
    return [[(each.low, each.high) for each in line] for line in estimates]


def score(found, lines):
    """Whether just the true lines were found, and then which intervals hold the truth."""
    pairs = list(zip(found, lines, strict=False))
    if len(found) != len(lines) or any(abs(np.mean(f[0]) - x) > w / 2 for f, (x, _, w) in pairs):
        return False, []
    return True, [
        [
            low <= true <= high
            for (low, high), true in zip(
                f, (x, h, h * w * AREA_PER_HEIGHT_AND_FWHM, w), strict=True
            )
        ]
        for f, (x, h, w) in pairs
    ]


def trial(task):
    row, seed = task
    make_lines, smoothed = ROWS[row]
    rng = np.random.default_rng([list(ROWS).index(row), seed])
    lines = make_lines(rng)
    y = simulate(rng, lines, smoothed)
    # The ladder never removes a line, so it may stop at one too many, and score the same.
    theirs = lmfit_lines(y, degree=3, most=len(lines) + 1)
    return score(unsmear_lines(y, seed), lines), score(theirs, lines)


def cells(scores):
    covered = [line for _, lines in scores for line in lines]
    shares = ", ".join(f"{share:.0%}" for share in np.mean(covered, axis=0)) if covered else ""
    return f"{np.mean([right for right, _ in scores]):.0%}", shares


def print_row(name, scores):
    ours, theirs = map(cells, zip(*scores, strict=True))
    print(f"| {name} | {ours[0]} | {theirs[0]} | {ours[1]} | {theirs[1]} |", flush=True)


if __name__ == "__main__":
    spectra = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    print(f"| {spectra} spectra each | right | lmfit right | coverage | lmfit coverage |")
    print("|---" * 5 + "|")
    every = []
    with ProcessPoolExecutor() as pool:
        for row in ROWS:
            every += pool.map(trial, [(row, seed) for seed in range(spectra)])
            print_row(row, every[-spectra:])
    print_row("all", every)
