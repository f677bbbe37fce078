"""Time and peak memory of the default n(z) posterior in 100 bins, as the catalog grows.

Gaussian PDFs are read from an HDF5 file up to 10^7 galaxies, and generated on the fly above that.
qp stacks the largest file's PDFs on 101 points, in chunks as RAIL does. Gridded PDFs are set
beside one plain read of their file. Each row is a fresh process, and the system is told to drop
the file from its cache first. Imports and cached compilation count towards memory, but not time.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import h5py
import numpy as np

EDGES, NODES = np.linspace(0, 5, 101), np.linspace(0, 5, 301)
CHUNK, MOST_IN_A_FILE = 50_000, 10**7
REPEATS = 5


def gaussians(number, size=CHUNK):
    rng = np.random.default_rng(number)
    errors = rng.uniform(0.05, 0.2, size)
    return {"z": rng.normal(rng.gamma(3, 0.3, size), errors), "z_err": errors}


def gridded(number, size=CHUNK):
    z, errors = (values[:, None].astype("f4") for values in gaussians(number, size).values())
    return {"pdf": np.exp(-0.5 * ((NODES.astype("f4") - z) / errors) ** 2)}


def chunk_sizes(galaxies):
    return [min(CHUNK, galaxies - start) for start in range(0, galaxies, CHUNK)]


def write(path, columns_of, galaxies):
    chunks = (columns_of(*pair) for pair in enumerate(chunk_sizes(galaxies)))
    if path.suffix == ".parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        with pq.ParquetWriter(path, pa.schema({"pdf": pa.list_(pa.float32(), NODES.size)})) as file:
            for chunk in chunks:
                vectors = pa.FixedSizeListArray.from_arrays(chunk["pdf"].ravel(), NODES.size)
                file.write_table(pa.table({"pdf": vectors}))
        return
    with h5py.File(path, "w") as file:
        for number, chunk in enumerate(chunks):
            for name, values in chunk.items():
                column = file.require_dataset(name, (galaxies, *values.shape[1:]), values.dtype)
                column[number * CHUNK : number * CHUNK + len(values)] = values


def with_unsmear(source, **options):
    """`source` is a file, or the number of galaxies to generate."""
    import unsmear

    def generated(number):
        columns = gaussians(number, sizes[number])
        return unsmear.Catalog.from_gaussians(**columns, pdfs="likelihood")

    if isinstance(source, Path):
        catalog = unsmear.read_catalog(source, pdfs="likelihood", **options)
    else:
        catalog = unsmear.Catalog.from_chunks(generated, sizes := chunk_sizes(source))
    fit = unsmear.infer_nz(catalog, edges=EDGES, seed=1)
    if any("compressed" in warning or "converged" in warning for warning in fit.warnings):
        raise RuntimeError(fit.warnings)
    return f"mean {fit.mean_z.value:.5f} ± {fit.mean_z.sd:.5f}, ESS {fit.diagnostics.min_ess:,.0f}"


def with_qp(path):
    import qp

    stack = np.zeros(EDGES.size)
    with h5py.File(path) as file:
        for start in range(0, len(file["z"]), 10_000):
            loc, scale = (file[name][start : start + 10_000][:, None] for name in ("z", "z_err"))
            stack += qp.Ensemble(qp.stats.norm, {"loc": loc, "scale": scale}).pdf(EDGES).sum(axis=0)
    return f"mean {EDGES @ stack / stack.sum():.5f}"


def plain_read(path):
    if path.suffix == ".parquet":
        import pyarrow.parquet as pq

        for batch in pq.ParquetFile(path, pre_buffer=False).iter_batches(10_000):
            batch[0].flatten().to_numpy()
    else:
        with h5py.File(path) as file:
            for start in range(0, len(file["pdf"]), 10_000):
                file["pdf"][start : start + 10_000]
    return f"{path.stat().st_size / 1e9:.2f} GB"


def measured(function, small, source, options):
    function(small, **options)
    if isinstance(source, Path):
        with source.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start, cpu = time.perf_counter(), time.process_time()
    answer = function(source, **options)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return seconds, cpu, int(status["VmHWM"].split()[0]) * 1024 / 1e9, answer


def row(name, galaxies, function, small, source, **options):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds, cpu, peak, answer = process.submit(
            measured, function, small, source, options
        ).result()
    print(
        f"| {name} | {galaxies:,} | {seconds:.2f} | {cpu:.2f} | {peak:.2f} | {answer} |", flush=True
    )
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--powers", type=int, nargs="*", default=[4, 5, 6, 7, 8], help="of ten")
    parser.add_argument("--gridded", type=int, default=2_000_000, help="galaxies; 0 for none")
    arguments = parser.parse_args()
    if sys.platform != "linux":
        sys.exit("Peak memory and the file cache are handled as on Linux.")
    print(f"{os.cpu_count()} cores; the population's mean is 0.9, less its tail beyond z = 5\n")
    print("| job | galaxies | seconds | CPU seconds | peak GB | answer |\n" + "|---" * 6 + "|")
    ratios, sizes = [], [10**power for power in arguments.powers]
    with tempfile.TemporaryDirectory() as folder:
        small, path = Path(folder, "small.h5"), Path(folder, "large.h5")
        write(small, gaussians, 40_000)
        for galaxies in sizes:
            if galaxies > MOST_IN_A_FILE:
                row("posterior, generated", galaxies, with_unsmear, small, galaxies)
                continue
            write(path, gaussians, galaxies)
            ours = row("posterior, HDF5", galaxies, with_unsmear, small, path)
            if galaxies == max(size for size in sizes if size <= MOST_IN_A_FILE):
                theirs = row("qp's stack, HDF5", galaxies, with_qp, small, path)
                ratios.append(
                    f"The posterior takes {ours / theirs:.2f} times as long as qp's stack."
                )
        for kind, suffix in (("HDF5", ".h5"), ("Parquet", ".parquet")) * bool(arguments.gridded):
            small, path, galaxies = (
                small.with_suffix(suffix),
                path.with_suffix(suffix),
                arguments.gridded,
            )
            write(small, gridded, 40_000)
            write(path, gridded, galaxies)
            multiples = sorted(  # The disk's speed wanders far more than the processor's.
                row(f"posterior, gridded {kind}", galaxies, with_unsmear, small, path, grid=NODES)
                / row(f"one read, gridded {kind}", galaxies, plain_read, small, path)
                for _ in range(REPEATS)
            )
            ratios.append(
                f"Gridded PDFs in {kind} take {np.median(multiples):.1f} times one read "
                f"({multiples[0]:.1f} to {multiples[-1]:.1f})."
            )
            path.unlink()
    print("", *ratios, sep="\n")


if __name__ == "__main__":
    main()
