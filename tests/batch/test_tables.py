"""What a run over many spectra gives."""

import csv
import json
from inspect import signature

import numpy as np
import pytest
from batch_helpers import QUICK, QUICK_FLAGS, X, positions, save_columns, spectra
from numpy.testing import assert_allclose

from unsmear import InputError, Spectrum, count_lines, count_lines_in_each, read_spectra
from unsmear.cli.app import main

YS = spectra(6)
SPECTRA = [Spectrum(X, y) for y in YS]


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_keywords_are_those_of_one_spectrum():
    one, many = (signature(f).parameters for f in (count_lines, count_lines_in_each))
    assert all(many[name].default == one[name].default for name in list(one)[1:] if name != "draws")


def test_each_row_is_the_fit_that_its_seed_repeats():
    options = {"max_lines": 2, "upper_limits": [5.0], "precision": 0.5}
    result = count_lines_in_each({"one": SPECTRA[1], "two": SPECTRA[2]}, QUICK, seed=1, **options)
    row = result.summary()["spectra"][1]
    fit = count_lines(SPECTRA[2], QUICK, seed=row["seed"], draws=250, **options)
    assert (row["spectrum"], row["count"], row["lines"]) == ("two", 2, fit.summary()["lines"])
    assert row["probability"] == fit.counts[2].probability
    assert row["log_evidence_1"] == fit.counts[1].log_evidence
    assert row["height_limit_5"] == fit.upper_limits[0].height
    assert result.lines["area_sd"][-1] == fit.lines[-1].area.sd


def test_a_result_follows_the_seed_and_not_the_order_company_or_threads():
    def answers(chosen, **options):
        result = count_lines_in_each({k: SPECTRA[k] for k in chosen}, QUICK, **options)
        return {row["spectrum"]: row for row in result.summary()["spectra"]}

    first, second = answers([0, 1, 2], seed=5, threads=1), answers([2, 4, 1], seed=5, threads=3)
    assert (first["1"], first["2"]) == (second["1"], second["2"])
    assert len({row["seed"] for row in first.values()}) == 3
    assert answers([1], seed=6)["1"]["lines"] != first["1"]["lines"]


def test_bad_spectra_are_recorded_and_the_rest_go_on(tmp_path, capsys):
    ys = {"good": YS[2], "nan": np.nan * X, "zero": 0 * X, "flat": 0 * X + 3, "also": YS[1]}
    files = [save_columns(tmp_path / f"{name}.csv", [y], ["y"]) for name, y in ys.items()]
    np.savetxt(short := tmp_path / "short.csv", np.column_stack([X, YS[0]])[:20])
    (broken := tmp_path / "broken.fits").write_text("SIMPLE  = T")
    files += [short, broken, tmp_path / "gone.csv"]
    options = ["--upper-limits", "60", "--seed", "1", "--json", "--out", str(tmp_path / "run")]
    main(["lines", *map(str, files), *QUICK_FLAGS, *options])

    printed, table = capsys.readouterr(), rows(tmp_path / "run/spectra.csv")
    statuses = ["fitted", *["blank"] * 3, "fitted", "failed", *["unreadable"] * 2]
    assert [row["status"] for row in table] == statuses
    assert [row["count"] for row in table] == ["2", "", "", "", "1", "", "", ""]
    assert "upper limit" in table[5]["error"] and "does not exist" in table[7]["error"]
    assert "error: broken.fits" in printed.err
    summary = json.loads(printed.out)
    assert summary["statuses"] == {"fitted": 2, "blank": 3, "unreadable": 2, "failed": 1}
    assert [row["count"] for row in summary["spectra"]] == [2, None, None, None, 1, *[None] * 3]


def test_the_table_of_lines_holds_the_truth_and_names_stay_text(tmp_path, capsys):
    names = ["a", "=1+1", "@b", "[red]c[/]", "-d", "e"]
    path = save_columns(tmp_path / "a.csv", YS, names)
    main(
        [
            "lines",
            str(path),
            "--each",
            "column",
            *QUICK_FLAGS,
            "--seed",
            "1",
            "--out",
            str(tmp_path),
        ]
    )
    lines = [row for row in rows(tmp_path / "lines.csv") if row["status"] == "required"]
    assert [row["spectrum"] for row in lines] == ["'=1+1", "'@b", "'@b", "'-d", "e", "e"]
    assert [row["line"] for row in lines] == list("112112")
    truth = [x for k in range(6) for x in positions(k)]
    assert_allclose([float(row["position"]) for row in lines], truth, atol=5 * 0.07)
    printed = capsys.readouterr().out
    assert "[red]c[/]" in printed and "6 fitted" in printed

    result = count_lines_in_each(read_spectra(path, each="column"), QUICK, seed=1)
    is_required = result.lines["status"] == "required"
    assert result.lines["area"][is_required].tolist() == [float(row["area"]) for row in lines]


def test_upper_limits_are_printed(tmp_path, capsys):
    path = save_columns(tmp_path / "a.csv", YS[:2])
    options = ["--each", "column", "--upper-limits", "35.5", "--out", str(tmp_path)]
    main(["lines", str(path), *QUICK_FLAGS, *options, "--seed", "1"])
    printed = [line.split() for line in capsys.readouterr().out.splitlines()]
    for row in rows(tmp_path / "spectra.csv"):
        limits = [f"{float(row[f'{name}_limit_35.5']):.3g}" for name in ("height", "area")]
        assert [row["spectrum"], "35.5", *limits] in printed


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (SPECTRA, {"precision": -1}, "precision must be"),
        (SPECTRA, {"seed": -1}, "seed must be"),
        (SPECTRA, {"threads": 0}, "threads must be"),
        ([Spectrum(X, 0 * X)], {}, "0 is blank"),
        (SPECTRA[0], {}, "call count_lines"),
        (["a.csv"], {}, "read_spectra"),
        ([], {}, "one or more"),
    ],
)
def test_bad_input_is_named(given, options, cause):
    with pytest.raises(InputError, match=cause):
        count_lines_in_each(given, QUICK, **options)
