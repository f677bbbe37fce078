"""JCAMP-DX, VAMAS and Spe files, written here from their specifications."""

import io
from itertools import groupby

import jcamp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from unsmear import InputError, read_spectrum

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
# Small values, so that repeats are common, among large ones.
ordinates = st.lists(st.integers(-2, 2) | st.integers(-(10**9), 10**9), min_size=6, max_size=60)
COUNTS = [5, 9, 40, 41, 42, 12, 7, 7, 7, 3]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(text, **options):
        path = tmp_path_factory.getbasetemp() / "instrument.dat"
        path.write_text(text, newline="\r\n")
        return read_spectrum(path, **options)

    return read


def lettered(value, positive, negative):
    digits = str(abs(value))
    return (negative if value < 0 else positive)[int(digits[0])] + digits[1:]


def encode_line(values, form):
    if form in ("AFFN", "PAC"):
        return "".join(
            f"{v:+d}" if form == "PAC" else f" {v:.10E}".replace("E+", "E") for v in values
        )
    tokens = [lettered(v, "@ABCDEFGHI", "@abcdefghi") for v in values]
    if "DIF" in form:
        steps = [lettered(d, "%JKLMNOPQR", "%jklmnopqr") for d in np.diff(values)]
        tokens[1:] = steps
        if "MIXED" in form and len(values) > 3:
            tokens[2] = lettered(values[2], "@ABCDEFGHI", "@abcdefghi")
    if "DUP" in form:
        runs = [(token, len(list(run))) for token, run in groupby(tokens)]
        tokens = [token + (lettered(n, " STUVWXYZs", "") if n > 1 else "") for token, n in runs]
    return "".join(tokens)


def encode(values, form, width=12):
    """After differences, each line begins with the last value of the one before."""
    step = width - ("DIF" in form)
    starts = range(0, len(values), step)
    return "\n".join(f"{100 + 2 * i}{encode_line(values[i : i + width], form)}" for i in starts)


def jcamp_block(values, form="DIFDUP", title="one"):
    return (
        f"##TITLE={title}\n##JCAMP-DX=4.24 $$ remark\n##XUNITS=1/CM\n##YUNITS=TRANSMITTANCE\n"
        f"##XFACTOR=1\n##YFACTOR=0.5\n##FIRSTX=100\n##LASTX={98 + 2 * len(values)}\n"
        f"##NPOINTS={len(values)}\n##XYDATA=(X++(Y..Y))\n{encode(values, form)}\n##END=\n"
    )


@seeded
@given(ordinates, st.sampled_from(["AFFN", "PAC", "SQZ", "SQZDUP", "DIF", "DIFDUP", "MIXEDDIF"]))
def test_jcamp_in_every_compression(read, values, form):
    spectrum = read(jcamp_block(values, form))
    assert_array_equal(spectrum.y, np.array(values) / 2)
    assert_allclose(spectrum.x, 100 + 2 * np.arange(len(values)))
    assert spectrum.transmittance
    assert spectrum.x_unit == "1/cm"


@pytest.mark.parametrize("form", ["PAC", "SQZ", "DIF", "DIFDUP"])
def test_jcamp_agrees_with_the_jcamp_package(read, form):
    text = jcamp_block(COUNTS * 3, form)
    assert_array_equal(read(text).y, jcamp.read(io.StringIO(text))["y"])


def test_jcamp_linked_blocks(read):
    peaks = "##TITLE=peaks\n##NPOINTS=1\n##PEAK TABLE=(XY..XY)\n1,2\n##END=\n"
    link = "##TITLE=all\n##JCAMP-DX=5.0\n##DATA TYPE=LINK\n" + peaks + "{}##END=\n"
    assert_array_equal(read(link.format(jcamp_block(COUNTS))).y, np.array(COUNTS) / 2)
    both = link.format(jcamp_block(COUNTS) + jcamp_block(COUNTS[::-1], title="two"))
    with pytest.raises(InputError, match=r"0 \(one\), 1 \(two\)"):
        read(both)
    assert read(both, block="two").y[0] == 1.5
    with pytest.raises(InputError, match="no sampled spectrum"):
        read(link.format(""))


def test_jcamp_ntuples_give_the_real_part(read):
    pages = "".join(
        f"##PAGE=N={n}\n##DATA TABLE=(X++({part}..{part})), XYDATA\n{encode(values, 'DIF')}\n"
        for n, part, values in [(1, "R", COUNTS), (2, "I", COUNTS[::-1])]
    )
    spectrum = read(
        "##TITLE=t\n##JCAMP-DX=5.0\n##NTUPLES=NMR SPECTRUM\n##SYMBOL=X, R, I, N\n"
        "##VAR_DIM=10, 10, 10, 2\n##UNITS=HZ, ARBITRARY UNITS, ARBITRARY UNITS,\n"
        f"##FIRST=90, 5, 3, 1\n##LAST=0, 3, 5, 2\n##FACTOR=1, 4, 2, 1\n"
        f"{pages}##END NTUPLES=\n##END=\n"
    )
    assert_array_equal(spectrum.x, np.arange(0, 100, 10))
    assert_array_equal(spectrum.y, 4 * np.array(COUNTS[::-1]))
    assert spectrum.x_unit == "Hz"


def test_jcamp_pairs(read):
    pairs = "; ".join(f"{i * i}, {count}" for i, count in enumerate(COUNTS))
    spectrum = read(
        f"##TITLE=t\n##JCAMP-DX=4.24\n##NPOINTS=10\n##XYPOINTS=(XY..XY)\n{pairs}\n##END="
    )
    assert_array_equal([spectrum.x, spectrum.y], [np.arange(10) ** 2, COUNTS])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("100EM", "100EP", "line 12 fails its check"),
        ("100EM", "100E$M", "line 11 is not"),
        ("##FIRSTX=100\n", "", "##FIRSTX"),
        ("##XFACTOR=1", "##DATA TYPE=NMR FID", "free induction decay"),
    ],
)
def test_damaged_jcamp(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(jcamp_block(COUNTS * 3).replace(old, new))


def vamas(blocks, mode="NORM", regular=True, technique="XPS", variables=0, comments=0):
    is_map, is_profile, ions = mode.startswith("MAP"), mode.endswith("DP"), technique == "ISS"
    unknown = ["1E37"]
    lines = ["VAMAS Surface Chemical Analysis Standard Data Transfer Format 1988 May 4"]
    lines += ["lab", "model", "operator", "experiment", comments, *[""] * comments]
    lines += [mode, "REGULAR" if regular else "IRREGULAR", 1, *[1, 8, 8] * is_map]
    lines += [variables, *["Time", "s"] * variables, 0, 0, 0, 0, len(blocks)]
    for name, counts in blocks.items():
        lines += [name, "sample", 2020, 1, 2, 3, 4, 5, 0, comments, *["7"] * comments, technique]
        lines += [*[1, 1] * is_map, *[0] * variables, "Al", *[18, 1, 1] * (ions or is_profile)]
        lines += [1486.6, *unknown * 3, *unknown * 2 * is_map, 54, 0, "FAT", 20]
        lines += [*[2] * (technique == "AES diff"), 1, 4.5, 0, *unknown * 4, "C", "1s", -1]
        x = 280 + 0.5 * np.arange(len(counts))
        columns = [counts, np.ones(len(counts))] if regular else [x, counts]
        if regular:
            lines += ["Binding Energy", "eV", 280, 0.5, 2, "Counts", "d", "Transmission", "d"]
        else:
            lines += [2, "Binding Energy", "eV", "Counts", "d"]
        lines += ["pulse counting", 0.1, 1, 0]
        lines += [*[*unknown * 6, "cyclic"] * (is_profile and not ions), 0, 0, 0, 1, "p", "d", 3]
        lines += [2 * len(counts), 0, 1, 0, 1, *np.column_stack(columns).flat]
    return "\n".join(map(str, [*lines, "end of experiment"]))


@seeded
@given(
    ordinates,
    st.sampled_from(["NORM", "MAP", "MAPDP", "SDP"]),
    st.booleans(),
    st.sampled_from(["XPS", "UPS", "AES diff", "ISS"]),
    st.integers(0, 2),
    st.integers(0, 2),
)
def test_vamas_in_every_mode(read, counts, mode, regular, technique, variables, comments):
    text = vamas({"Wide": COUNTS, "C 1s/2": counts}, mode, regular, technique, variables, comments)
    spectrum = read(text, block="c 1s")
    assert_array_equal([spectrum.x, spectrum.y], [280 + np.arange(len(counts)) / 2, counts])
    assert (spectrum.x_unit, spectrum.transmittance) == ("eV", False)


def test_vamas_offers_binding_energy(read):
    text = vamas({"a": COUNTS}).replace("Binding", "Kinetic")
    assert read(text).x[0] == 280
    assert_allclose(read(text, x="binding energy").x[-1], 1486.6 - 280)


def spe(counts, calibration="", first=0):
    data = "".join(f"{count:8d}\n" for count in counts)
    return f"$SPEC_ID:\nsoil\n$DATA:\n{first} {first + len(counts) - 1}\n{data}{calibration}"


@seeded
@given(ordinates, st.integers(0, 5), st.floats(-5, 5), st.floats(0.1, 3), st.floats(0, 1e-4))
def test_spe_calibration(read, counts, first, a, b, c):
    spectrum = read(spe(counts, f"$ENER_FIT:\n0 9\n$MCA_CAL:\n3\n{a} {b} {c} keV\n", first))
    channel = first + np.arange(len(counts))
    assert_allclose(spectrum.x, a + b * channel + c * channel**2, atol=1e-12)
    assert_array_equal(spectrum.y, counts)
    assert spectrum.x_unit == "keV"


def test_spe_without_a_full_calibration(read):
    assert_array_equal(read(spe(COUNTS, "$ENER_FIT:\n1 2\n")).x, 1 + 2 * np.arange(10))
    assert_array_equal(read(spe(COUNTS, "$MCA_CAL:\n1 2 0\n$ENDRECORD")).x, 1 + 2 * np.arange(10))
    assert_array_equal(read(spe(COUNTS, "$MCA_CAL:\n3\n0 0 0\n")).x, np.arange(10))
    assert_array_equal(read(spe(COUNTS, "$ENER_FIT:\n1 2\n"), x="channel").x, np.arange(10))


def test_a_typo_in_vamas_or_spe_names_its_line(read):
    for text in (
        vamas({"a": COUNTS}).replace("\n41.0\n", "\n4l\n"),
        spe(COUNTS).replace("41", "4l"),
    ):
        line = [line.strip() for line in text.split("\n")].index("4l") + 1
        with pytest.raises(InputError, match=f"line {line}: '4l'"):
            read(text)


@pytest.mark.parametrize(
    "text",
    [jcamp_block(COUNTS * 3), vamas({"a": COUNTS}), spe(COUNTS)],
    ids=["jcamp", "vamas", "spe"],
)
def test_a_file_cut_anywhere_is_refused_or_whole(read, text):
    whole = read(text)
    refused = 0
    for length in range(80, len(text)):
        try:
            assert_array_equal(read(text[:length]).y, whole.y)
        except InputError:
            refused += 1
    assert refused > (len(text) - 80) / 2
