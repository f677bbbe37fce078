"""Time and peak memory of counting lines, against the length of the spectrum.

Usage: python benchmarks/lines_scaling.py [POINTS ...]
"""

import multiprocessing
import resource
import sys
import time

import numpy as np

import unsmear


def long_spectrum(points):
    """A line every 100 points, 8 to 60 sigma high, whose FWHM grows from 4 points to 8."""
    rng, x = np.random.default_rng(points), np.arange(float(points))
    centres = np.arange(50, points, 100) + rng.uniform(-35, 35, points // 100)
    y = 20 * np.sin(x / 900) + rng.standard_normal(points)
    for centre in centres:
        near, fwhm = slice(max(int(centre) - 40, 0), int(centre) + 40), 4 + 4 * centre / points
        y[near] += 8 * 7.5 ** rng.random() * 2 ** (-4 * ((x[near] - centre) / fwhm) ** 2)
    return unsmear.Spectrum(x, y), centres


def measure(points):
    unsmear.count_lines(long_spectrum(100)[0], seed=0)  # loads the kernels
    spectrum, centres = long_spectrum(points)
    start = time.perf_counter()
    fit = unsmear.count_lines(spectrum, seed=1)
    seconds = time.perf_counter() - start
    close = np.abs([line.position.value for line in fit.lines] - centres[:, None]) < 2
    found = close.any(axis=1).sum()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    cells = f"{points:,}", f"{found} of {centres.size}", fit.count - found, len(fit.sections)
    return "| {} | {} | {} | {} ".format(*cells) + f"| {seconds:.2f} | {megabytes:.0f} |"


if __name__ == "__main__":
    print("| points | lines found | false | sections | seconds | peak MB |\n" + "|---" * 6 + "|")
    for points in map(int, sys.argv[1:] or (100, 1_000, 10_000, 100_000)):
        with multiprocessing.get_context("spawn").Pool(1) as pool:  # for a peak of its own
            print(pool.apply(measure, [points]), flush=True)
