"""Threads, processes and a cluster give one answer, whoever is killed on the way.

Every fit that is compared is made by a new process, which loads the kernels from their cache.
"""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from batch_helpers import QUICK, QUICK_FLAGS, X, save_columns, spectra
from distributed import Client, LocalCluster

from unsmear import Spectrum, count_lines, count_lines_in_each, read_spectra
from unsmear.batch import dispatch
from unsmear.batch.outcome import InMemory

YS = spectra(30)
TABLES = ("spectra.csv", "lines.csv")
# The command as a user's script, with no `__main__` guard, that takes processes for so few spectra.
SCRIPT = """
from unsmear.batch import dispatch
from unsmear.cli.app import main

dispatch.MOST_ON_THREADS = 0
main()
"""


def arguments(table, out):
    return ["lines", table, "--each", "column", *QUICK_FLAGS, "--threads", "2", "--out", out]


def tables(folder):
    return [(folder / name).read_text() for name in TABLES]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def records(folder):
    journal = folder / "journal.jsonl"
    return journal.read_text().count("\n") if journal.exists() else 0


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    count_lines(Spectrum(X, YS[2]), QUICK)  # Fills the cache.
    return save_columns(tmp_path_factory.mktemp("table") / "a.csv", YS)


@pytest.fixture(scope="module")
def expected(table):
    out = table.with_name("undisturbed")
    command = [sys.executable, "-m", "unsmear", *arguments(table, out), "--seed", "7"]
    subprocess.run(command, check=True, capture_output=True)
    return tables(out)


def test_a_killed_run_leaves_no_workers_and_resumes(table, expected, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with psutil.Popen([sys.executable, script, *arguments(table, tmp_path), "--seed", "7"]) as run:
        wait_until(lambda: records(tmp_path) >= 3)
        workers = run.children()
        run.kill()
    assert len(workers) >= 2 and not (tmp_path / "lines.csv").exists()

    command = [sys.executable, "-m", "unsmear", *arguments(table, tmp_path)]
    resumed = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "Resuming" in resumed.stderr and records(tmp_path) == len(YS)
    assert tables(tmp_path) == expected
    wait_until(lambda: not any(o.is_running() and o.status() != "zombie" for o in workers))


def test_a_spectrum_that_kills_its_process_fails_alone(monkeypatch, table):
    class Fatal:
        def read(self):
            os._exit(1)

    monkeypatch.setattr(dispatch, "MOST_ON_THREADS", 0)
    tasks = [("fatal", Fatal()), *((k, InMemory(Spectrum(X, YS[k]))) for k in range(8))]
    outcomes = dict(dispatch.fit_each(tasks, len(tasks), QUICK, 1, {}, 2, None))
    assert outcomes.pop("fatal").status == "failed"
    assert {k: one.count for k, one in outcomes.items()} == {k: k % 3 for k in range(8)}


def test_a_spectrum_that_cannot_be_sent_fails_alone(monkeypatch):
    monkeypatch.setattr(dispatch, "MOST_ON_THREADS", 0)
    tasks = [(k, InMemory(Spectrum(X, 0 * X))) for k in range(300)]
    tasks[200] = 200, InMemory(threading.Lock())
    outcomes = list(dispatch.fit_each(tasks, len(tasks), QUICK, 1, {}, 2, None))
    assert sorted(k for k, _ in outcomes) == list(range(300))
    assert [k for k, one in outcomes if one.status != "blank"] == [200]


def test_a_cluster_that_loses_a_worker_gives_the_same_answer(table, expected, tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as background,
    ):
        found, before = read_spectra(table, each="column"), client.run(os.getpid)
        run = background.submit(
            count_lines_in_each, found, QUICK, seed=7, scheduler=client, out=tmp_path
        )
        wait_until(lambda: records(tmp_path) >= 3 or run.done())
        psutil.Process(before[max(before, key=lambda a: len(client.processing()[a]))]).kill()
        assert records(tmp_path) < len(YS)
        run.result()
        assert tables(tmp_path) == expected

        address = ["--scheduler", cluster.scheduler_address, "--seed", "7"]
        command = [sys.executable, "-m", "unsmear", *arguments(table, tmp_path / "cli"), *address]
        subprocess.run(command, check=True, capture_output=True)
        assert tables(tmp_path / "cli") == expected
