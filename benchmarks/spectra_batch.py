"""Many spectra: speed and accuracy beside an lmfit BIC ladder, and growth with their number.

Both sides are told the same model and use the same cores. unsmear's time includes starting its
processes, so it fits as many spectra as a small cube holds. lmfit's are forked and start at once,
so it fits only the first few of those, on which both are scored.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from astropy.io import fits
from lines_simulations import FIGURES, X, blank, blend, faint, score, separate
from lmfit_ladder import lmfit_lines
from threadpoolctl import threadpool_limits

import unsmear
from unsmear.base.workers import usable_cores

SINGLE = ((0, 1),)
# Seven hyperfine members in three groups, as in N2H+ (1-0), at 7 points to 1 km/s.
HYPERFINE = tuple(
    (7 * offset, weight / 7)
    for offset, weight in zip(
        (-8.01, -0.61, 0, 0.96, 5.55, 5.98, 6.94), (3, 3, 7, 5, 3, 5, 1), strict=True
    )
)
MOST_LINES = 6
SMALL_MODEL = ["--shape", "gaussian", "--fwhm", "4", "--baseline", "none", "--noise", "known"]


def mixed(rng):
    return (blank, faint, blend, separate)[rng.integers(4)](rng)


def weak(rng):
    return [(rng.uniform(30, 220), rng.uniform(2, 4), rng.uniform(4, 16))]


def clouds(rng):
    centres = rng.uniform(90, 120) + np.cumsum(rng.uniform(8, 20, rng.integers(4)))
    return [(centre, 4 * 5 ** rng.random(), rng.uniform(4, 8)) for centre in centres]


# Each row: its lines as (position, height in sigma, FWHM), its baseline's degree, its multiplet.
ROWS = {
    "0 to 3 Gaussians, some blended; linear baseline": (mixed, 1, SINGLE),
    "no line; constant baseline": (blank, 0, SINGLE),
    "one Gaussian, 2 to 4 sigma high; constant baseline": (weak, 0, SINGLE),
    "0 to 3 hyperfine multiplets; constant baseline": (clouds, 0, HYPERFINE),
}


def simulate(rng, lines, degree, multiplet):
    y = rng.standard_normal(X.size) + np.polyval(rng.normal(0, 3, degree + 1), X / 125 - 1)
    return y + sum(
        ratio * height * 2 ** (-4 * ((X - x - offset) / fwhm) ** 2)
        for x, height, fwhm in lines
        for offset, ratio in multiplet
    )


def ours(ys, degree, multiplet, cores):
    baseline = ("constant", "linear")[degree]
    model = unsmear.LineModel(
        shape="gaussian", widths="free", baseline=baseline, noise="white", multiplet=multiplet
    )
    spectra = [unsmear.Spectrum(X, y) for y in ys]
    result = unsmear.count_lines_in_each(spectra, model, seed=1, threads=cores)
    return [
        [[(line[name]["low"], line[name]["high"]) for name in FIGURES] for line in one["lines"]]
        for one in result.summary()["spectra"]
    ]


def theirs(ys, degree, multiplet, cores, by_hand):
    fit = partial(lmfit_lines, degree=degree, most=MOST_LINES, multiplet=multiplet, by_hand=by_hand)
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(cores) as pool:
        return pool.map(fit, ys, chunksize=4)


def clocks():
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def timed(method, ys, degree, multiplet, cores):
    """What it found, and the ms for each spectrum."""
    method(ys[:1], degree, multiplet, 1)  # Compiles, if need be.
    start = time.perf_counter()
    return method(ys, degree, multiplet, cores), 1000 * (time.perf_counter() - start) / len(ys)


def compare(spectra, scored, cores):
    print(
        "| spectra | ms each | lmfit's models | ratio | by hand | ratio "
        "| right | lmfit right | by hand |\n" + "|---" * 9 + "|"
    )
    for number, (row, (make_lines, degree, multiplet)) in enumerate(ROWS.items()):
        rng = np.random.default_rng(number)
        truths = [make_lines(rng) for _ in range(spectra)]
        ys = [simulate(rng, lines, degree, multiplet) for lines in truths]
        lines, own = timed(ours, ys, degree, multiplet, cores)
        found, cells = [lines[:scored]], [f"{own:.1f}"]
        for by_hand in (False, True):
            peer = partial(theirs, by_hand=by_hand)
            lines, ms = timed(peer, ys[:scored], degree, multiplet, cores)
            found.append(lines)
            cells += [f"{ms:.1f}", f"{ms / own:.1f}"]
        for lines in found:
            right = [score(*pair)[0] for pair in zip(lines, truths, strict=False)]
            cells.append(f"{np.mean(right):.1%}")
        print(f"| {row} | {' | '.join(cells)} |", flush=True)


def write_cube(path, spectra):
    """Spectra of 64 channels, half of them with a line, in rows of 10 pixels."""
    rng = np.random.default_rng(spectra)
    heights, centres = rng.choice([0, 10], spectra), rng.uniform(15, 50, spectra)
    cube = heights * 2 ** (-4 * ((np.arange(64)[:, None] - centres) / 4) ** 2)
    cube = (cube + rng.standard_normal(cube.shape)).astype(np.float32).reshape(64, -1, 10)
    cards = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CTYPE3": "VRAD", "CRVAL3": 0}
    fits.writeto(path, cube, fits.Header(cards | {"CDELT1": -0.001, "CDELT2": 0.001}))


def measured(command):
    """Wall time, CPU time, and the peak MB of the command's own process and of all of them."""
    start, peak = clocks(), np.zeros(2)
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while process.poll() is None:
        with suppress(psutil.Error):
            sizes = [one.memory_info().rss / 1e6 for one in (process, *process.children(True))]
            peak = np.maximum(peak, [sizes[0], sum(sizes)])
        time.sleep(0.1)
    if process.returncode:
        sys.exit(process.stderr.read().decode())
    return *(clocks() - start), *peak


def grow(sizes, cores):
    print("| spectra in a cube | s | ms each | CPU ms each | peak MB | with workers |")
    print("|---" * 6 + "|")
    for spectra in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_cube(cube := Path(folder) / "cube.fits", spectra)
            options = ["--sigma", "1", "--seed", "1", "--threads", str(cores), "--out", folder]
            command = [sys.executable, "-m", "unsmear", "lines", cube, *SMALL_MODEL, *options]
            wall, cpu, own, whole = measured(command)
        each = f"{1000 * wall / spectra:.1f} | {1000 * cpu / spectra:.1f}"
        print(f"| {spectra:,} | {wall:.1f} | {each} | {own:.0f} | {whole:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spectra", type=int, default=5000, help="in each row; 0 for none")
    parser.add_argument("--scored", type=int, default=1000, help="those that lmfit fits too")
    parser.add_argument(
        "--sizes", type=int, nargs="*", default=[10, 100, 1000, 10_000], help="multiples of 10"
    )
    parser.add_argument("--cores", type=int, default=usable_cores())
    arguments = parser.parse_args()
    if arguments.spectra:
        compare(arguments.spectra, arguments.scored, arguments.cores)
        print()
    if arguments.sizes:
        grow(arguments.sizes, arguments.cores)
