"""`unsmear lines` and `unsmear demo`."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from line_helpers import X, gaussian, noise

from unsmear import LineModel, LogUniform, Spectrum, count_lines, read_model
from unsmear.cli.app import main

Y = (gaussian(60, 20, 8) + gaussian(45, 10, 8) + noise(0)).round(4)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "spectrum.csv"
    np.savetxt(path, np.column_stack([X, Y]), "%.4f", ",", header="x,y", comments="")
    return str(path)


def test_flags_file_and_keywords_state_the_same_model(file, tmp_path, capsys):
    settings = ['shape = "gaussian"', "fwhm = 99", "multiplet = [[0, 1], [-15, 0.5]]"]
    (tmp_path / "model.toml").write_text("\n".join([*settings, "height = {log = [1, 100]}"]))
    flags = [
        "--fwhm",
        "4",
        "12",
        "--exclude",
        "100",
        "110",
        "--exclude",
        "150",
        "160",
        "--seed",
        "3",
        "--json",
    ]
    main(["lines", file, "--model", str(tmp_path / "model.toml"), *flags])
    printed = json.loads(capsys.readouterr().out)
    model = LineModel(
        shape="gaussian",
        fwhm=(4, 12),
        multiplet=[(0, 1), (-15, 0.5)],
        height=LogUniform(1, 100),
        exclude=[(100, 110), (150, 160)],
    )
    expected = count_lines(Spectrum(X, Y), model, seed=3).summary()
    assert printed | {"notes": []} == expected | {"notes": []}
    assert printed["count"] == 1


def test_the_answer_comes_first(file, capsys):
    main(["lines", file, "--multiplet", "0", "1", "-15", "0.5", "--upper-limits", "150"])
    printed = capsys.readouterr().out
    assert printed.startswith("1 line is required")
    assert "At 150, with 95% probability" in printed


def test_a_model_file_finds_its_profile_beside_it(tmp_path):
    (tmp_path / "shape.csv").write_text("x,y\n-2,0\n-1,1\n0,3\n1,2\n2,1\n3,0\n")
    (tmp_path / "model.toml").write_text('\ufeffshape = "shape.csv"\r\n', encoding="utf-8")
    assert read_model(tmp_path / "model.toml").shape.y == (0, 1, 3, 2, 1, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("width = 3", "no setting 'width'"), ("fwhm = [1,\nx", "line 2"), ('noise = "pink"', "pink")],
)
def test_a_bad_model_file_exits_2(file, tmp_path, capsys, text, cause):
    (tmp_path / "model.toml").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        main(["lines", file, "--model", str(tmp_path / "model.toml")])
    assert cause in capsys.readouterr().err


def test_a_simulated_spectrum_gives_back_its_truth(tmp_path, capsys):
    file = str(tmp_path / "mock.csv")
    options = "--areas 0.9 0.5 0.7 --spacing 0.3 --seed 1"
    main(["simulate", "lines", "--out", file, *options.split()])
    capsys.readouterr()
    main(["lines", file, "--json", "--seed", "1"])
    lines = json.loads(capsys.readouterr().out)["lines"]
    truth = json.loads((tmp_path / "mock.truth.json").read_text())
    for line, position, area in zip(lines, truth["positions"], truth["areas"], strict=True):
        assert abs(line["position"]["value"] - position) < 4 * line["position"]["sd"]
        assert abs(line["area"]["value"] - area) < 4 * line["area"]["sd"]


def test_compare_prints_every_estimator(file, capsys):
    stated = "--shape gaussian --fwhm 8 --position 0 199 --height 0 50 --baseline constant"
    main(
        [
            "lines",
            file,
            *f"{stated} --noise white --max-lines 3 --precision 1 --seed 1 --compare".split(),
        ]
    )
    printed = capsys.readouterr().out
    assert printed.startswith("The evidence has a clear maximum at 2 lines.")
    assert "Laplace is not valid for 3" in printed


def test_demo_answers_both_questions(capsys):
    main(["demo"])
    printed = capsys.readouterr().out
    assert "2 lines are required" in printed and "has mean redshift 0.9" in printed


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from unsmear.cli.app import main\n"
        "for words in [], ['lines'], ['nz'], ['demo']: main([*words, '--help'])\n"
        "assert not {'numpy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_long_run_shows_progress_and_stops_at_ctrl_c(file):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "unsmear", "lines", file, "--precision", "1e-6"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(terminal)
        shown = b""
        while b"Counting lines" not in shown:
            shown += os.read(screen, 1000)
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
    os.close(screen)
