"""Time each feature through the library and the command line, on a small and a large input.

The library is timed in a process that has already imported and compiled what it needs. The
command is timed whole, start-up included. Where a command must also fit, the fit is a tiny one.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import feature_inputs as inputs

import unsmear
from unsmear.report.figures.style import offscreen

TINY_MODEL = {"shape": "gaussian", "fwhm": 8, "baseline": "constant", "noise": "white"}
LINE_MODELS = {
    "default": {},
    "Voigt": {"shape": "voigt"},
    "Poisson": {"noise": "poisson"},
    "multiplet": {"multiplet": [(0, 1), (15, 0.5)]},
}
PROFILES = {
    "Voigt": [lambda u: 0.5 * 2 ** (-4 * u**2) + 0.5 / (1 + 4 * u**2)],
    "multiplet": [lambda u: 2 ** (-4 * u**2) + 0.5 * 2 ** (-4 * (u - 15 / 8) ** 2)],
}
MANY = {
    "columns.csv": {"each": "column"},
    "long.csv": {"ids": "id"},
    "rows.parquet": {},
    "cube.fits": {},
}
FORMS = ("Gaussians", "two-sided", "mixtures", "grid", "bins", "quantiles", "samples")
EXPORTS = {"lines": ("csv", "fits"), "nz": ("csv", "qp", "sacc", "cosmosis", "hyperrank")}
POINTS, GALAXIES = (200, 1000), (2000, 100_000)
CUTS = [-2, 0.5, 1, 9]


def flags(options):
    """Keywords as the command line spells them."""
    text = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    return re.sub(r"[][(),]", "", text)


# A feature takes a size, writes its input, and returns a call of the library and a command.


def start_up(words, _size):
    return None, words


def read(suffix, points):
    path = Path(f"spectrum{points}.{suffix}")
    inputs.SPECTRUM_WRITERS[suffix](path, inputs.spectrum(points))
    return partial(unsmear.read_spectrum, path), f"lines {path} --range 0 99 {flags(TINY_MODEL)}"


def many(layout, spectra):
    inputs.write_many(path := Path(f"{spectra}{layout}"), layout, spectra)

    def call():
        found, model = unsmear.read_spectra(path, **MANY[layout]), unsmear.LineModel(**TINY_MODEL)
        unsmear.count_lines_in_each(found, model, out=tempfile.mkdtemp(dir="."))

    return call, f"lines {path} {flags(MANY[layout] | TINY_MODEL)} --out {path}.run"


def count(model, points):
    path, stated = f"{model}{points}.csv", LINE_MODELS[model]
    inputs.write_csv(path, inputs.spectrum(points, *PROFILES.get(model, [])))

    def call():
        return unsmear.count_lines(unsmear.read_spectrum(path), unsmear.LineModel(**stated), seed=1)

    return call, f"lines {path} --seed 1 {flags(stated)}"


@cache
def catalog_file(form, galaxies):
    inputs.write_catalog(path := f"{form}{galaxies}.hdf5", form, galaxies)
    return path


def infer(form, galaxies, **reading):
    path, reading = catalog_file(form, galaxies), {"pdfs": "likelihood", **reading}

    def call():
        return unsmear.infer_nz(unsmear.read_catalog(path, **reading), seed=1)

    return call, f"nz {path} --seed 1 {flags(reading)}"


def calibrate(galaxies):
    path, known = catalog_file("Gaussians", galaxies), catalog_file("Gaussians", 1500)
    read = partial(unsmear.read_catalog, pdfs="likelihood")

    def call():
        calibration = unsmear.Calibration(read(known, true_z="true_z"))
        unsmear.infer_nz(read(path), calibration=calibration, seed=1)

    options = {"pdfs": "likelihood", "calibration": known, "calibration_true_z": "true_z"}
    return call, f"nz {path} --seed 1 {flags(options)}"


@cache
def result(kind, size):
    call, _ = count("default", size) if kind == "lines" else infer("Gaussians", size, groups=CUTS)
    (fit := call()).save(path := f"{kind}{size}.nc")
    return fit, path


def plot(kind, figure, size):
    fit, _ = result(kind, size)

    def call():
        with offscreen():
            fit.plot(figure).savefig("figure.png")

    return call, None


def report(kind, size):
    fit, path = result(kind, size)
    return partial(fit.report, "report.html"), f"report {path}"


def save(kind, size):
    fit, _ = result(kind, size)
    # A new result, which has yet to draw the curves that it saves.
    return lambda: replace(fit).save("again.nc"), None


def load(kind, size):
    _, path = result(kind, size)
    return lambda: unsmear.load(path).summary(), None


def export(kind, to, size):
    fit, path = result(kind, size)
    out = f"export.{ {'qp': 'hdf5', 'csv': 'csv'}.get(to, 'fits') }"
    command = f"export {path} --to {to} --out {out} --overwrite"
    return partial(fit.export, out, to=to, overwrite=True), command


def features():
    """Each feature's name, its function, its sizes and their unit."""
    for words in ("--version", "--help", "lines --help", "nz --help"):
        yield f"start-up: {words}", partial(start_up, words), [0], ""
    for suffix in inputs.SPECTRUM_WRITERS:
        large = 100_000 if suffix == "xlsx" else 1_000_000
        yield f"read: {suffix}", partial(read, suffix), (1000, large), "points"
    for layout in MANY:
        yield f"many, blank: {layout}", partial(many, layout), (20, 2000), "spectra"
    for model in LINE_MODELS:
        yield f"lines: {model}", partial(count, model), POINTS, "points"
    for form in FORMS:
        yield f"nz: {form}", partial(infer, form), GALAXIES, "galaxies"
    yield "nz: 3 groups", partial(infer, "Gaussians", groups=CUTS), GALAXIES, "galaxies"
    yield "nz: calibration", calibrate, (2000, 20_000), "galaxies"
    for kind, sizes, unit, figures in (
        ("lines", POINTS, "points", ("spectrum", "corner")),
        ("nz", GALAXIES, "galaxies", ("nz", "groups")),
    ):
        for figure in figures:
            yield f"plot {kind}: {figure}", partial(plot, kind, figure), sizes, unit
        for step in (report, save, load):
            yield f"{step.__name__} {kind}", partial(step, kind), sizes, unit
        for to in EXPORTS[kind]:
            yield f"export {kind}: {to}", partial(export, kind, to), sizes, unit


def run(command):
    words = [sys.executable, "-m", "unsmear", *command.split()]
    if (done := subprocess.run(words, capture_output=True, text=True)).returncode:
        sys.exit(f"unsmear {command}\n{done.stderr}")


def seconds(call, clock):
    start = clock()
    call()
    return f"{clock() - start:.3f}"


def cpu_time():
    return time.process_time() + sum(os.times()[2:4])


def main(pattern, clock):
    print("| feature | small; large | library s, small | large | command s, small | large |")
    print("|---" * 6 + "|")
    for name, feature, sizes, unit in features():
        if not re.search(pattern, name):
            continue
        library, commands = ["", ""], ["", ""]
        for k, size in enumerate(sizes):
            call, command = feature(size)
            if call and k == 0:
                call()
            library[k] = seconds(call, clock) if call else ""
            commands[k] = seconds(partial(run, command), clock) if command else ""
        shown = f"{'; '.join(f'{size:,}' for size in sizes)} {unit}" * bool(unit)
        print(f"| {' | '.join([name, shown, *library, *commands])} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the features' names")
    parser.add_argument("--cpu", action="store_true", help="CPU time in place of wall time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(arguments.only, cpu_time if arguments.cpu else time.perf_counter)
