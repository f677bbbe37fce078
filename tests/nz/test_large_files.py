"""Large files stay on disk, and are read by threads or by a Dask cluster's workers."""

import gc
import json
import os
import pickle
import signal
import tracemalloc

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.table import Table
from distributed import Client, LocalCluster
from nz.surveys import gridded

from unsmear import InputError, infer_nz, read_catalog
from unsmear.cli.app import main
from unsmear.formats import catalogs, parquet
from unsmear.formats.catalogs import matching
from unsmear.nz import census, parts

SIZE, NODES = 6000, np.linspace(0, 3, 61)
rng = np.random.default_rng(0)
Z = np.sort(rng.normal(rng.gamma(3, 0.25, SIZE).clip(max=2.5), 0.15))
COLUMNS = {
    "id": 10**17 + rng.permutation(SIZE),
    "pdf": gridded(Z, 0.15, NODES).astype(np.float32),
    "bin": np.where(Z > 0.7, b"far", b"near"),
    "w": rng.uniform(0.5, 1, SIZE),
}
COLUMNS["pdf"][1234] = np.nan
OPTIONS = {"pdfs": "likelihood", "grid": NODES, "groups": "bin", "weights": "w"}


def write(path, columns, rows=slice(None)):
    columns = {name: values[rows] for name, values in columns.items()}
    if path.suffix == ".pq":
        table = pa.table({name: list(values) for name, values in columns.items()})
        pq.write_table(table, path, row_group_size=2500)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(columns)
    else:
        Table(columns).write(path)
    return path


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(catalogs, "_MOST_HELD_BYTES", 0)
    monkeypatch.setattr(parts, "MOST_ROWS", 700)
    monkeypatch.setattr(parquet, "_BATCH_VALUES", 10_000)
    monkeypatch.setattr(census, "SUBSAMPLE", 2048)


def assert_holds_the_columns(catalog):
    assert len(pickle.dumps(catalog)) < 8 * SIZE, "It holds its rows."
    found = catalog.read()
    np.testing.assert_array_equal(found.form.values, COLUMNS["pdf"])
    np.testing.assert_array_equal(found.ids, COLUMNS["id"])
    np.testing.assert_array_equal(found.groups, COLUMNS["bin"].astype(str))
    np.testing.assert_array_equal(found.weights, COLUMNS["w"])


@pytest.mark.parametrize("suffix", ["h5", "pq", "fits"])
def test_a_file_is_read_in_chunks_in_any_order(tmp_path, suffix):
    catalog = read_catalog(write(tmp_path / f"a.{suffix}", COLUMNS), **OPTIONS)
    assert_holds_the_columns(catalog)
    pieces = list(catalog.pieces())
    tracemalloc.start()
    pieces[3].read()
    gc.collect()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < COLUMNS["pdf"].nbytes / 2
    for i in (7, 2, 4, 4, 8, 0):
        chunk = pieces[i].read()
        np.testing.assert_array_equal(chunk.form.values, COLUMNS["pdf"][chunk.rows])


@pytest.mark.parametrize(
    ("of_file", "of_dataset"),
    [
        ({"userblock_size": 1024}, {}),
        ({"userblock_size": 1024}, {"data": None, "fillvalue": 0.5}),
        ({"libver": "latest"}, {"dtype": ">f8"}),
        ({}, {"dtype": "f2"}),
        ({}, {"compression": "gzip"}),
    ],
)
@pytest.mark.parametrize("linked", [False, True])
def test_any_storage_of_hdf5_gives_what_h5py_reads(tmp_path, of_file, of_dataset, linked):
    with h5py.File(path := tmp_path / "a.h5", "w", **of_file) as file:
        stored = {"data": COLUMNS["pdf"], "dtype": "f4"} | of_dataset
        expected = file.create_dataset("pdf", COLUMNS["pdf"].shape, **stored)[:]
    if linked:
        with h5py.File(path := tmp_path / "b.h5", "w") as file:
            file["pdf"] = h5py.ExternalLink("a.h5", "pdf")
    np.testing.assert_array_equal(read_catalog(path, grid=NODES).read().form.values, expected)


def test_rows_that_are_not_yet_flushed_are_read(tmp_path):
    with h5py.File(write(tmp_path / "a.h5", COLUMNS), "r+") as file:
        (pdfs := file["pdf"])[-1] = 7
        found = read_catalog(tmp_path / "a.h5", **OPTIONS).read().form.values
        np.testing.assert_array_equal(found, pdfs[:])


def test_many_files_give_the_answer_of_one(tmp_path):
    for name, rows in {
        "a.h5": slice(1),
        "b.pq": slice(1, 3333),
        "c.fits": slice(3333, None),
    }.items():
        write(tmp_path / f"part_{name}", COLUMNS, rows)
    assert_holds_the_columns(many := read_catalog(str(tmp_path / "part_*"), **OPTIONS))
    one = read_catalog(write(tmp_path / "whole.h5", COLUMNS), **OPTIONS)
    split, whole = (infer_nz(catalog, draws=250, seed=1) for catalog in (many, one))
    assert split.warnings[0] == whole.warnings[0] and str(COLUMNS["id"][1234]) in split.warnings[0]
    for name, group in whole.groups.items():
        # 4 standard errors of the difference of two medians, each from an ESS of 500 or more.
        assert abs(split.groups[name].mean_z.value - group.mean_z.value) < 0.32 * group.mean_z.sd
    with pytest.raises(InputError, match="No file matches"):
        read_catalog(tmp_path / "none_*")


def test_a_join_streams_unless_the_orders_differ(tmp_path, monkeypatch):
    own, beside = (
        {name: COLUMNS[name] for name in names} for names in (["id", "pdf"], ["id", "bin", "w"])
    )
    files = [
        write(tmp_path / "a.h5", own, slice(1000)),
        write(tmp_path / "b.h5", own, slice(1000, None)),
    ]
    shuffled = write(tmp_path / "shuffled.fits", beside, rng.permutation(SIZE))
    np.testing.assert_array_equal(
        read_catalog(files, join=shuffled, **OPTIONS).read().weights, COLUMNS["w"]
    )
    monkeypatch.setattr(matching, "_MOST_REORDERED", 100)
    monkeypatch.setattr(matching, "_COMPARED", 900)
    assert_holds_the_columns(
        read_catalog(files, join=write(tmp_path / "same.pq", beside), **OPTIONS)
    )
    with pytest.raises(InputError, match="same order"):
        read_catalog(files, join=shuffled, **OPTIONS)


def test_a_file_that_changes_is_refused(tmp_path):
    catalog = read_catalog(write(tmp_path / "a.h5", COLUMNS), **OPTIONS)
    write(tmp_path / "a.h5", COLUMNS, slice(5000))
    with pytest.raises(InputError, match="has changed"):
        infer_nz(catalog)


def test_a_sorted_file_that_starts_with_failures_shows_its_layout(tmp_path):
    z = np.r_[np.full(20_000, -99), Z]
    columns = {"z_q16": z - 0.1 * (z > -9), "z_q50": z, "z_q84": z + 0.1 * (z > -9)}
    assert "quantiles" in read_catalog(write(tmp_path / "a.h5", columns)).notes[-1]


def test_a_cluster_gives_the_same_answer_though_a_worker_is_killed(tmp_path, capsys, monkeypatch):
    path = write(tmp_path / "a.pq", COLUMNS)
    catalog = read_catalog(path, **OPTIONS)
    infer_nz(catalog, draws=10)  # A run that compiles rounds differently.
    expected = infer_nz(catalog, draws=50, seed=1).summary()

    def watch_reads(fatal_read):
        """Runs on each worker, which then logs its reads, and dies in the middle of one."""
        from unsmear.nz.parts import Part

        read = Part.read

        def logged(part):
            with (tmp_path / "reads").open("a") as log:
                print(os.getpid(), file=log)
            if len((tmp_path / "reads").read_text().split()) >= fatal_read:
                try:
                    (tmp_path / "killed").touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)
                except FileExistsError:
                    pass
            return read(part)

        Part.read = logged

    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        client.run(watch_reads, 14)  # Of 27, so in the second pass.
        with monkeypatch.context() as here:
            here.setattr(parts.Part, "read", None)
            fit = infer_nz(catalog, draws=50, seed=1, scheduler=client)
        assert (tmp_path / "killed").exists()
        assert len(set((tmp_path / "reads").read_text().split())) == 2
        assert fit.summary() == expected
        assert pickle.loads(pickle.dumps(fit)).record.provenance["seed"] == 1

        words = (
            f"nz {path} --pdfs likelihood --grid 0 3 --groups bin --weights w --draws 50 --seed 1"
        )
        main([*words.split(), "--json", "--scheduler", cluster.scheduler_address])
        assert json.loads(capsys.readouterr().out)["groups"] == expected["groups"]
