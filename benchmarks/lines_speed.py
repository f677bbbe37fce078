"""Time to the ln evidence of 1 to 4 lines, each to 0.02, beside nautilus and dynesty.

dynesty would need tens of thousands of live points, so it runs with 300, and its time is scaled by
the square of its error over 0.02.

Usage: python benchmarks/lines_speed.py [2|3 ...]   (the textbook spectra to run; default both)
"""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import dynesty
import nautilus
import numpy as np
from threadpoolctl import threadpool_limits

import unsmear

PRECISION, COUNTS = 0.02, (4, 3, 2, 1)  # the slowest first, to keep every core busy


def textbook_functions(lines, count):
    """The prior's transform and the likelihood, for rows of parameters."""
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

    return ordered, log_likelihood


def nautilus_evidence(task):
    (ordered, log_likelihood), count = textbook_functions(*task), task[1]
    settings = {"n_live": 500, "n_networks": 1, "vectorized": True, "seed": 1}
    sampler = nautilus.Sampler(ordered, log_likelihood, n_dim=2 * count + 1, **settings)
    with threadpool_limits(1):
        sampler.run(n_eff=PRECISION**-2, discard_exploration=True)
    return sampler.log_z


def dynesty_seconds(task):
    (ordered, log_likelihood), count = textbook_functions(*task), task[1]
    sampler = dynesty.NestedSampler(
        lambda row: log_likelihood(row[None])[0],
        lambda cube: ordered(cube[None])[0],
        2 * count + 1,
        nlive=300,
        sample="rwalk" if count > 2 else "unif",
        rstate=np.random.default_rng(1),
    )
    with threadpool_limits(1):
        _, seconds = timed(lambda: sampler.run_nested(print_progress=False))
    return seconds * (sampler.results.logzerr[-1] / PRECISION) ** 2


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
    cores = min(os.cpu_count(), len(COUNTS))
    # Forked, so that the peers are not charged for their imports.
    with ProcessPoolExecutor(cores, get_context("fork")) as pool:
        tasks = [(lines, count) for count in COUNTS]
        theirs, their_seconds = timed(lambda: list(pool.map(nautilus_evidence, tasks)))
        scaled = sum(pool.map(dynesty_seconds, tasks)) / cores
    gaps = [runs[0][0].counts[k].log_evidence - z for k, z in zip(COUNTS, theirs, strict=True)]
    print(
        f"{lines} lines: unsmear {seconds:.2f} s, nautilus {their_seconds:.0f} s, "
        f"{their_seconds / seconds:.0f} times faster; they agree to {np.abs(gaps).max():.3f}. "
        f"dynesty, scaled: {scaled:.0f} s, {scaled / seconds:.0f} times."
    )


if __name__ == "__main__":
    for lines in sys.argv[1:] or (2, 3):
        compare(int(lines))
