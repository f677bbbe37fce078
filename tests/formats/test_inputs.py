"""The options that the commands share for reading files."""

import subprocess
import sys
from dataclasses import fields
from inspect import signature
from typing import Annotated

import numpy as np
import pytest
from cyclopts import App, Parameter

from unsmear import read_catalog, read_spectra
from unsmear.cli.app import main
from unsmear.cli.inputs import CatalogInput, SpectrumInput


def parse(kind, words):
    app = App(result_action="return_value")

    @app.default
    def command(reading: Annotated[kind | None, Parameter(name="*")] = None):
        return reading

    return app(words.split(), exit_on_error=False)


@pytest.fixture
def table(tmp_path):
    rows = np.column_stack([np.arange(-5, 15), np.linspace(0.1, 2, 20), np.full(20, 0.1)])
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",", header="v,z,z_err")
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("kind", "read"), [(SpectrumInput, read_spectra), (CatalogInput, read_catalog)]
)
def test_options_and_keywords_share_their_names(kind, read):
    keywords = list(signature(read).parameters)[1:]
    assert {field.name for field in fields(kind)} == set(keywords)


def test_spectrum_options(table):
    spectrum = parse(SpectrumInput, "--x v --y 1 --sigma 0.5 --range -3 4").read(table)
    assert spectrum.x.tolist() == list(range(-3, 5))
    assert (spectrum.sigma == 0.5).all()


def test_catalog_options(table):
    reading = parse(CatalogInput, "--groups 0 0.5 2.5 --pdfs likelihood --weights z_err")
    catalog = reading.read([table, table], true_z="z")
    assert (len(catalog), catalog.pdfs) == (40, "likelihood")
    assert catalog.group_edges.tolist() == [0, 0.5, 2.5]
    assert parse(CatalogInput, "--groups v").read(table).read().groups[0] == -5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("lines {}.gone", "does not exist"),
        ("lines {} --x v --y counts", "no column 'counts'"),
        ("lines {} --x v --y z --sigma v", "sigma is negative"),
        ("lines {} --x v --y z --range 50 60", "holds 0 points"),
        ("lines {} --row one", "--row"),
        ("nz {} --method stack --weights w", "no column 'w'"),
        ("nz {} --method stack --groups 0 one", "--groups takes"),
    ],
)
def test_bad_input_exits_2_with_one_message(table, capsys, words, cause):
    with pytest.raises(SystemExit) as stop:
        main([word.format(table) for word in words.split()])
    printed = capsys.readouterr()
    assert (stop.value.code, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert cause in printed.err


def test_only_what_a_file_needs_is_imported(table):
    script = (
        "import sys, unsmear.cli.inputs as inputs; assert 'numpy' not in sys.modules;"
        f"inputs.SpectrumInput(x='v', y='z').read({str(table)!r});"
        "assert not {'astropy', 'h5py', 'numba', 'pyarrow', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
