"""A long table of several spectra is never taken for one, nor one spectrum for several."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from unsmear import InputError, read_spectra, read_spectrum
from unsmear.cli.app import main

rng = np.random.default_rng(1)
X, OWNER = np.tile(np.arange(40.0), 4), np.repeat(np.arange(4), 40)
Y, UNEVEN = rng.normal(size=X.size), X + rng.uniform(0, 0.5, X.size)
WORDS = np.array(["a", "b", "c", "d"])[OWNER]
AS_IS, BY_X, SHUFFLED = np.arange(X.size), np.argsort(UNEVEN), rng.permutation(X.size)


@pytest.fixture
def table(tmp_path):
    def save(columns, order=AS_IS):
        pd.DataFrame({**columns, "y": Y}).iloc[order].to_csv(tmp_path / "a.csv", index=False)
        return tmp_path / "a.csv"

    return save


@pytest.mark.parametrize(
    ("name", "labels", "x", "order"),
    [
        ("id", OWNER, X, AS_IS),
        ("id", OWNER, UNEVEN, BY_X),
        ("id", OWNER, X + 35 * OWNER, AS_IS),
        ("star", WORDS, X, SHUFFLED),
        ("star", WORDS, -UNEVEN, AS_IS),
        ("star", OWNER // 2, UNEVEN, AS_IS),
        ("star", OWNER // 2, X, BY_X),
        ("kelvin", 77.5 + OWNER, X, BY_X),
    ],
)
def test_spectra_that_a_column_tells_apart_are_not_pooled(table, name, labels, x, order):
    path = table({name: labels, "x": x}, order)
    for read in (read_spectrum, read_spectra):
        with pytest.raises(InputError, match=f"--ids {name} to fit each"):
            read(path)
    spectra = read_spectra(path, ids=name)
    assert_allclose(np.sort(spectra[0].y), np.sort(Y[labels == labels[order[0]]]))
    for pooled in (read_spectrum(path, pool=True), read_spectra(path, pool=True)[0]):
        assert len(pooled) == X.size and f"differ in {name!r}" in pooled.notes[0]


@pytest.mark.parametrize("order", [AS_IS, BY_X, SHUFFLED], ids=["as is", "by x", "shuffled"])
@pytest.mark.parametrize(
    "columns",
    [
        {"x": X},
        {"x": X, "name": ["Vega"] * X.size},
        {"x": X, "id": AS_IS},
        {"x": X, "sigma": 1.0 + OWNER},
        {"x": X, "region": np.where(X % 10 < 3, "line", "continuum")},
        {"x": UNEVEN, "exposures": rng.integers(3, 6, X.size)},
        {"x": X + 35 * OWNER, "order": OWNER},
    ],
    ids=lambda columns: list(columns)[-1],
)
def test_repeated_scans_and_the_parts_of_one_spectrum_are_one(table, columns, order):
    spectrum = read_spectrum(table(columns, order))
    assert len(spectrum) == X.size and len(spectrum.notes) == 1


def test_the_command_names_the_remedy(table, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["lines", str(table({"my star": WORDS, "x": X}))])
    assert "--ids 'my star'" in capsys.readouterr().err


@pytest.mark.parametrize("labels", [OWNER, WORDS])
def test_columns_of_several_spectra_each_are_not_pooled(table, labels):
    path = table({"x": X, "star": labels, "y2": -Y})
    with pytest.raises(InputError, match="told apart by 'star'"):
        read_spectra(path, each="column")
    assert len(read_spectra(path, each="column", y="y*", pool=True)) == 2
