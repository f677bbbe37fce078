"""--out, `unsmear report` and `unsmear export`."""

import hashlib
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from unsmear import load
from unsmear.cli.app import main
from unsmear.nz.mock import mock_survey

SPECTRUM, CATALOG = "my <b>spectrum.csv", "catalog.csv"
RUNS = {
    "lines": ["lines", SPECTRUM, "--shape", "gaussian", "--noise", "white"],
    "nz": ["nz", CATALOG, "--pdfs", "likelihood", "--draws", "100"],
}


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch, line_fit):
    monkeypatch.chdir(tmp_path)
    data, survey = line_fit.spectrum, mock_survey(500, seed=1)
    layout = {"delimiter": ",", "comments": ""}
    np.savetxt(SPECTRUM, np.column_stack([data.x, data.y]), header="x,<i>y", **layout)
    np.savetxt(CATALOG, np.column_stack([survey.z, survey.z_err]), header="z,z_err", **layout)


def refusal(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(list(words))
    assert stop.value.code == 2
    return capsys.readouterr().err


@pytest.mark.parametrize("job", RUNS)
def test_the_recorded_command_repeats_the_run(job, capsys):
    main([*RUNS[job], "--json", "--out", "deep/out"])
    printed, saved = json.loads(capsys.readouterr().out), load("deep/out")
    assert saved.summary() == printed
    (source,) = saved.provenance["inputs"]
    assert source["sha256"] == hashlib.sha256(Path(RUNS[job][1]).read_bytes()).hexdigest()
    page = Path("deep/out/report.html").read_text(encoding="utf-8")
    assert f"--seed {printed['seed']}" in page and "<b>" not in page and "<i>" not in page
    main(shlex.split(saved.provenance["command"])[1:])
    assert json.loads(capsys.readouterr().out) == printed


def test_report_needs_only_the_result(capsys):
    main([*RUNS["lines"], "--out", "out"])
    printed, page = capsys.readouterr().out, Path("out/report.html").read_bytes()
    for name in (SPECTRUM, "out/report.html"):
        Path(name).unlink()
    main(["report", "out"])
    assert capsys.readouterr().out == printed and Path("out/report.html").read_bytes() == page


@pytest.mark.parametrize("job", RUNS)
def test_a_bad_folder_fails_before_the_fit(job, capsys, monkeypatch):
    engine = {"lines": "count_lines", "nz": "infer_nz"}[job]
    monkeypatch.setattr(f"unsmear.results.{job}.{engine}", lambda *_, **__: pytest.fail("fitted"))
    assert "is a file" in refusal(capsys, *RUNS[job], "--out", CATALOG)
    assert "Cannot write" in refusal(capsys, *RUNS[job], "--out", f"{CATALOG}/inside")
    Path(RUNS[job][1]).rename("report.html")
    assert "is an input" in refusal(capsys, job, "report.html", *RUNS[job][2:], "--out", ".")


def test_an_export_replaces_neither_input_nor_result(capsys):
    main([*RUNS["nz"], "--out", "."])
    Path(CATALOG).rename("moved.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    export = ["export", "result.nc", "--to", "csv", "--overwrite", "--out"]
    assert "is an input" in refusal(capsys, *export, "moved.csv")
    assert "is a result" in refusal(capsys, *export, "result.nc")
    assert "must end in .html" in refusal(capsys, "report", "result.nc", "--out", "moved.csv")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    main([*export, SPECTRUM])
    assert Path(SPECTRUM).read_text().startswith("sample,label,z_low")


def test_the_demo_ends_by_naming_two_reports(capsys):
    main(["demo", "--out", "demo"])
    pages = [line.removeprefix("Report: ") for line in capsys.readouterr().out.splitlines()[-2:]]
    assert [load(Path(page).with_name("result.nc")).kind for page in pages] == ["lines", "nz"]
    assert all(Path(page).is_file() for page in pages)


def test_a_run_without_out_imports_nothing_for_files_or_figures():
    code = (
        "import sys; from unsmear.cli.app import main\n"
        f"for words in {list(RUNS.values())}: main(words)\n"
        "assert not {'matplotlib', 'jinja2', 'h5netcdf'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize("job", RUNS)
def test_a_closed_pipe_does_not_cost_the_result(job):
    command = [sys.executable, "-m", "unsmear", *RUNS[job], "--out", "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        run.stdout.close()
    assert load("run/result.nc").record.kind == job


def test_a_pattern_names_the_spectrum_and_a_report_makes_its_folder():
    main(["lines", "my*.csv", *RUNS["lines"][2:], "--out", "out"])
    assert load("out").provenance["inputs"][0]["name"] == SPECTRUM
    main(["report", "out", "--out", "new/folder"])
    assert Path("new/folder/report.html").read_bytes() == Path("out/report.html").read_bytes()


def test_a_model_that_is_not_toml_is_told_so(capsys):
    Path("model.toml").write_text("shape = voigt")
    assert "is not TOML" in refusal(capsys, *RUNS["lines"], "--model", "model.toml")


@pytest.mark.parametrize("job", RUNS)
def test_a_mock_is_not_written_under_another_format_s_name(job, capsys):
    assert "must end in .csv" in refusal(capsys, "simulate", job, "--out", "mock.fits")
    assert not list(Path().glob("mock*"))
