"""Time to load a catalog, as a ratio to a general-purpose reader on the same file.

python benchmarks/read_speed.py [ROWS]
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from astropy.io import ascii

from unsmear import read_catalog


def catalogs(rows):
    """Each layout's name, its text, and the options with which astropy reads it."""
    rng = np.random.default_rng(0)
    cells = [[f"{value:.5f}" for value in rng.uniform(0.02, 3, rows)] for _ in range(3)]
    columns = {"id": list(map(str, 10**12 + np.arange(rows))), "z": cells[0], "z_err": cells[1]}

    def text(columns, separator=","):
        lines = [columns, *zip(*columns.values(), strict=True)]
        return "\n".join(map(separator.join, lines)) + "\n"

    commas, spaces = {"format": "csv"}, {"format": "basic"}
    yield "commas", text(columns), commas
    yield "spaces", text(columns, "  "), spaces
    yield (
        "quoted",
        text({name: [f'"{c}"' for c in column] for name, column in columns.items()}),
        commas,
    )
    yield "names for IDs", text(columns | {"id": [f"J{i}" for i in columns["id"]]}), commas
    gaps = [
        cell if kept else "" for cell, kept in zip(cells[0], rng.random(rows) > 0.05, strict=True)
    ]
    yield "5% blank", text(columns | {"z": gaps}), commas
    yield "decimal commas", text(columns, ";").replace(".", ","), commas | {"delimiter": ";"}
    yield "15 columns", text(columns | {f"mag_{band}": cells[2] for band in "abcdefghijkl"}), commas


def seconds(read):
    """Wall and CPU time of the best of three runs."""
    runs = []
    for _ in range(3):
        start = np.array([time.perf_counter(), time.process_time()])
        read()
        runs.append([time.perf_counter(), time.process_time()] - start)
    return np.min(runs, axis=0)


def main(rows=1_000_000):
    print(f"{rows:,} rows. astropy leaves numbers with decimal commas as text.")
    print(f"{'layout':16}{'MB':>6}{'unsmear s':>11}{'(CPU s)':>9}{'astropy s':>11}{'speed-up':>10}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "catalog.txt"
        for layout, text, options in catalogs(rows):
            path.write_text(text)
            assert len(read_catalog(path)) == rows
            ours, cpu = seconds(partial(read_catalog, path))
            theirs, _ = seconds(partial(ascii.read, path, guess=False, **options))
            print(
                f"{layout:16}{len(text) / 1e6:6.0f}{ours:11.2f}{cpu:9.2f}"
                f"{theirs:11.2f}{theirs / ours:10.1f}"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
