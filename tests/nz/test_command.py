"""`unsmear nz`."""

import json

import numpy as np
import pytest

import unsmear
from unsmear.cli.app import main
from unsmear.nz.mock import mock_survey


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey = mock_survey(600, references=200, seed=1)
    table = np.column_stack([survey.z, survey.z_err, survey.true_z, survey.kind])
    np.savetxt("pz.csv", table, delimiter=",", header="z,z_err,truth,kind", comments="")
    np.savetxt("known.csv", survey.reference, header="z_spec", comments="")
    return survey


def summary_of(capsys, words):
    main(["nz", "pz.csv", "--seed", "1", "--json", *words.split()])
    return json.loads(capsys.readouterr().out)


def test_json_is_the_summary_of_the_library(capsys, survey):
    printed = summary_of(
        capsys,
        "--pdfs likelihood --edges 0 8 8 --groups 0.5 1 --prior dirichlet --alpha 2 --kernel 0.4 "
        "--reference known.csv --reference-weight 0.5 --chains 2 --draws 100",
    )
    fit = unsmear.infer_nz(
        survey.catalog(groups=[0.5, 1], true_z=None),
        edges=np.arange(9),
        prior=unsmear.Dirichlet(2, kernel=0.4),
        reference=survey.reference,
        reference_weight=0.5,
        chains=2,
        draws=100,
        seed=1,
    )
    assert printed | {"notes": []} == fit.summary() | {"notes": []}


def test_the_report_gives_the_answer_first_and_remarks_on_stderr(capsys):
    words = "nz pz.csv --pdfs likelihood --strata kind --groups 1 2 --true-z truth --draws 100"
    main([*words.split(), "--galaxies", "out.csv"])
    out, err = capsys.readouterr()
    assert out.startswith("The population of 600 galaxies has mean redshift")
    assert all(word in out for word in ("Stacking", "Group", "Stratum", "truth in 68%", "R-hat"))
    assert "statistical only" in err
    assert len(np.loadtxt("out.csv", delimiter=",", skiprows=1)) == 600


def test_calibration_and_clustering_come_from_files(capsys):
    table = np.column_stack([[0.25, 0.75, 1.25], [0.6, 0.8, 0.3], [0.1] * 3])
    np.savetxt("wz.csv", table, delimiter=",", header="z,signal,error", comments="")
    np.savetxt("cov.txt", 0.01 * np.eye(3))
    words = "--pdfs posterior --calibration pz.csv --calibration-true-z truth --draws 20"
    first = summary_of(capsys, f"{words} --clustering wz.csv")
    second = summary_of(capsys, f"{words} --clustering wz.csv --clustering-covariance cov.txt")
    assert first["calibration"]["galaxies"] == 600
    assert first["mean_z"]["value"] == pytest.approx(
        second["mean_z"]["value"], abs=first["mean_z"]["sd"]
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "--pdfs"),
        ("--pdfs posterior", "--method stack"),
        ("--method stack --edges 2 1 10", "LO < HI"),
        ("--pdfs likelihood --alpha 2", "--prior dirichlet"),
        ("--pdfs likelihood --reference-weight 0.5", "--reference FILE"),
        ("--pdfs likelihood --galaxies ./pz.csv", "is an input"),
        ("--pdfs likelihood --galaxies nowhere/g.csv", "Cannot write"),
        ("--pdfs likelihood --galaxies g.doc", ".csv or .hdf5"),
    ],
)
def test_bad_options_exit_2_and_touch_no_file(capsys, tmp_path, words, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit) as stop:
        main(["nz", "pz.csv", *words.split()])
    assert stop.value.code == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
