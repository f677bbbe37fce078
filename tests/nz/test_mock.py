"""The mock survey, and `unsmear simulate nz`."""

import numpy as np
import pytest
from scipy import stats

from unsmear.cli.app import main
from unsmear.nz.mock import mock_survey


def test_outliers_replace_their_share_of_the_observations():
    honest, spoilt = mock_survey(seed=1), mock_survey(outliers=0.1, seed=1)
    changed = spoilt.z != honest.z
    assert stats.binomtest(changed.sum(), 20_000, 0.1).pvalue > 1e-3
    assert stats.kstest(spoilt.z[changed], stats.uniform(0, 3).cdf).pvalue > 1e-3
    np.testing.assert_array_equal(spoilt.true_z, honest.true_z)


def test_a_shallow_reference_sample_is_the_bright_part_of_the_survey():
    survey = mock_survey(references=3000, reference_depth=22.5, seed=2)
    assert stats.ks_2samp(survey.reference, survey.true_z[survey.magnitude < 22.5]).pvalue > 1e-3
    assert stats.ks_2samp(survey.reference, survey.true_z).pvalue < 1e-10


def test_the_command_writes_the_survey(tmp_path):
    main(f"simulate nz --galaxies 50 --errors 0.1 0.3 --seed 4 --out {tmp_path}/a.csv".split())
    survey = mock_survey(50, errors=(0.1, 0.3), seed=4)
    table = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    for name in ("z", "z_err", "magnitude", "true_z"):
        np.testing.assert_allclose(table[name], getattr(survey, name), rtol=1e-7)
    reference = np.loadtxt(tmp_path / "a.reference.csv", skiprows=1)
    np.testing.assert_allclose(reference, survey.reference, rtol=1e-7)


@pytest.mark.parametrize(
    "words",
    ["--outliers 5", "--errors 0.2 0.1", "--galaxies 0", "--reference-depth 30", "--seed=-1"],
)
def test_bad_options_write_nothing(words, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["simulate", "nz", "--out", str(tmp_path / "a.csv"), *words.split()])
    assert capsys.readouterr().err.startswith("unsmear: ")
    assert not list(tmp_path.iterdir())
