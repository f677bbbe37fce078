"""Time to the ln evidence of 1 to 4 lines, each to 0.02, beside nautilus.

Usage: python benchmarks/lines_speed.py [2|3 ...]   (the textbook spectra to run; default both)
"""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import nautilus
import numpy as np
from threadpoolctl import threadpool_limits

import unsmear

PRECISION, COUNTS = 0.02, (4, 3, 2, 1)  # the slowest first, to keep every core busy


def nautilus_evidence(task):
    lines, count = task
    spectrum, model = unsmear.textbook_problem(lines)
    sd = model.fwhm / np.sqrt(8 * np.log(2))
    constant = -np.log(np.sqrt(2 * np.pi) * spectrum.sigma).sum()

    def ordered(cube):
        positions = 1 - np.cumprod((1 - cube[:, :count]) ** (1 / np.arange(count, 0, -1)), axis=1)
        return np.hstack([positions, cube[:, count:]])

    def log_likelihood(rows):
        positions, areas, level = np.hsplit(rows, [count, 2 * count])
        profiles = np.exp(-0.5 * ((spectrum.x - positions[..., None]) / sd) ** 2)
        mean = level + np.einsum("rl,rlx->rx", areas, profiles) / (sd * np.sqrt(2 * np.pi))
        return constant - 0.5 * np.sum(((spectrum.y - mean) / spectrum.sigma) ** 2, axis=1)

    settings = {"n_live": 500, "n_networks": 1, "vectorized": True, "seed": 1}
    sampler = nautilus.Sampler(ordered, log_likelihood, n_dim=2 * count + 1, **settings)
    with threadpool_limits(1):
        sampler.run(n_eff=PRECISION**-2, discard_exploration=True)
    return sampler.log_z


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def compare(lines):
    problem = unsmear.textbook_problem(lines)

    def ours(seed):
        return unsmear.count_lines(*problem, max_lines=4, precision=PRECISION, seed=seed)

    ours(0)  # compiles
    runs = [timed(lambda seed=seed: ours(seed)) for seed in range(1, 8)]
    seconds = np.mean([each for _, each in runs])
    with ProcessPoolExecutor(min(os.cpu_count(), len(COUNTS))) as pool:
        tasks = [(lines, count) for count in COUNTS]
        theirs, their_seconds = timed(lambda: list(pool.map(nautilus_evidence, tasks)))
    gaps = [runs[0][0].counts[k].log_evidence - z for k, z in zip(COUNTS, theirs, strict=True)]
    print(
        f"{lines} lines: unsmear {seconds:.2f} s, nautilus {their_seconds:.0f} s, "
        f"{their_seconds / seconds:.0f} times faster; they agree to {np.abs(gaps).max():.3f}"
    )


if __name__ == "__main__":
    for lines in sys.argv[1:] or (2, 3):
        compare(int(lines))
