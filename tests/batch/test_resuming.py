"""A stopped run goes on where it was, and only as it was."""

import os
import shutil
from dataclasses import replace

import pytest
from batch_helpers import QUICK, X, save_columns, spectra

from unsmear import InputError, Profile, Spectrum, count_lines_in_each, load, read_spectra
from unsmear.batch import outcome

YS = spectra(4)


def run(home, model=QUICK, reading=(), files=("a.csv", "b.csv"), **options):
    found = read_spectra([home / name for name in files], each="column", **dict(reading))
    return count_lines_in_each(found, model, out=home / "run", **options)


def contents(home):
    return {path.name: path.read_bytes() for path in (home / "run").iterdir()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    home = tmp_path_factory.mktemp("finished")
    save_columns(home / "a.csv", YS[:2])
    save_columns(home / "b.csv", YS[2:])
    run(home)
    return home


@pytest.fixture
def finished(original, tmp_path):
    """A copy, whose files have other paths and dates."""
    return shutil.copytree(original, tmp_path / "copy", copy_function=shutil.copy)


@pytest.fixture
def fits_made(monkeypatch):
    made, count_lines = [], outcome.count_lines

    def counted(*arguments, **options):
        made.append(options["seed"])
        return count_lines(*arguments, **options)

    monkeypatch.setattr(outcome, "count_lines", counted)
    return made


def test_a_torn_record_is_fitted_again_and_nothing_else(finished, fits_made):
    before = contents(finished)
    (finished / "run/journal.jsonl").write_bytes(before.pop("journal.jsonl")[:-30])
    (finished / "run/lines.csv").unlink()
    run(finished, threads=1)
    assert len(fits_made) == 1
    assert before.items() <= contents(finished).items()
    run(finished, files=["b.csv", "a.csv"])
    assert len(fits_made) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 2**40}, r"seed was \d+ and is now 1099511627776"),
        ({"model": replace(QUICK, fwhm=5)}, "fwhm was 4.0 and is now 5.0"),
        ({"model": replace(QUICK, shape=Profile([0, 1, 2], [0, 1, 0]))}, "shape was"),
        ({"precision": 0.05}, "precision was not set and is now 0.05"),
        ({"reading": {"range": (0, 50)}}, "range was not set"),
        ({"reading": {"sigma": 2}}, "sigma was not set"),
        ({"files": ["a.csv"]}, "no longer has 'b.csv'"),
        ({"files": ["a.csv", "b.csv", "c.csv"]}, "now also has 'c.csv'"),
    ],
)
def test_a_change_is_refused_by_name_and_nothing_is_lost(finished, change, cause):
    before = contents(finished)
    with pytest.raises(InputError, match=cause):
        run(finished, **change)
    assert contents(finished) == before


def test_changed_content_is_seen_under_the_same_size_and_date(finished):
    status = (path := finished / "b.csv").stat()
    path.write_text(path.read_text().replace("7", "8", 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(InputError, match=r"'b\.csv' has changed"):
        run(finished)


def test_a_mistyped_name_may_be_dropped(tmp_path, fits_made):
    save_columns(tmp_path / "a.csv", YS[:1])
    run(tmp_path, files=["a.csv", "typo.csv"])
    assert run(tmp_path, files=["a.csv"]).spectra["status"].tolist() == ["fitted"]
    assert len(fits_made) == 1


def test_a_folder_of_tables_is_no_saved_result(original):
    with pytest.raises(InputError, match="tables of many spectra"):
        load(original / "run")


def test_spectra_in_memory_resume_too(tmp_path, fits_made):
    for _ in range(2):
        count_lines_in_each([Spectrum(X, YS[0])], QUICK, out=tmp_path)
    assert len(fits_made) == 1
    with pytest.raises(InputError, match="'0' has changed"):
        count_lines_in_each([Spectrum(X, YS[0], sigma=1)], QUICK, out=tmp_path)


def test_a_false_start_does_not_bind_the_folder(tmp_path):
    with pytest.raises(InputError, match="runs must be"):
        count_lines_in_each([Spectrum(X, YS[1])], QUICK, runs=0, out=tmp_path)
    assert count_lines_in_each([Spectrum(X, YS[1])], QUICK, out=tmp_path).spectra["count"] == [1]


@pytest.mark.parametrize("name", ["lines.csv", "maps.fits", "journal.jsonl"])
def test_the_users_own_files_are_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="another --out"):
        count_lines_in_each([Spectrum(X, YS[0])], QUICK, out=tmp_path)
    assert (tmp_path / name).read_text() == "mine"
