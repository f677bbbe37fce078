"""Text tables give the same numbers however they were saved."""

import gzip

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from unsmear import InputError, read_spectrum
from unsmear.formats.table import read_table
from unsmear.formats.text.cells import CellError, to_numbers

X = np.round(400 + 0.5 * np.arange(30), 1)
Y = np.round(np.random.default_rng(0).uniform(10, 2000, 30), 2)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def rows(pattern="{},{}\n", x=X, y=Y):
    return "".join(pattern.format(*pair) for pair in zip(x, y, strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "table.txt").write_bytes(text.encode(encoding))
        return tmp_path / "table.txt"

    return save


def assert_whole(spectrum):
    assert_array_equal(spectrum.x, X)
    assert_array_equal(spectrum.y, Y)


TITLES = ["", "Raman run 7\n\n", "# made by hand\n", "Operator: A\nPoints 30\nLaser{0}532\n\n"]
FOOTERS = ["", "\n\n", "End of data\n", "\nTotal{0}17{0}3\n", "# done\n", "{0}{0}\n{0}{0}\n"]


@seeded
@given(
    values=st.lists(
        st.tuples(*[st.floats(-1e6, 1e6, allow_subnormal=False)] * 2), min_size=8, max_size=40
    ),
    separator=st.sampled_from([",", ", ", ";", "\t", "|", " ", "   "]),
    number=st.sampled_from(["{:.4f}", "{:.2f}", "{:.6e}", "{:+.5E}", '"{:.5f}"']),
    commas=st.booleans(),
    title=st.sampled_from(TITLES),
    footer=st.sampled_from(FOOTERS),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    order=st.permutations(range(3)),
    interruption=st.sampled_from(["", "\n", "  \n", "# paused\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
)
def test_every_way_of_saving_gives_the_same_table(
    tmp_path_factory,
    values,
    separator,
    number,
    commas,
    title,
    footer,
    case,
    order,
    interruption,
    ending,
    encoding,
):
    columns = [np.arange(len(values)) / 4, *zip(*values, strict=True)]
    cells = [[number.format(value) for value in column] for column in columns]
    names = ["wavelength", "flux", "größe"]
    lines = [separator.join(row[i] for i in order) + "\n" for row in zip(*cells, strict=True)]
    if commas and "," not in separator:
        lines = [line.replace(".", ",") for line in lines]
    lines.insert(3, interruption)
    header = separator.join(case(names[i]) for i in order) + "\n"
    text = title.format(separator) + header + "".join(lines) + footer.format(separator)
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.replace("\n", ending).encode(encoding))

    table = read_table(path)
    for name, column in zip(names, cells, strict=True):
        assert_array_equal(table.numbers(name), [float(cell.strip('"')) for cell in column])


@seeded
@given(
    row=st.integers(0, 29),
    column=st.integers(0, 1),
    typo=st.sampled_from(["1.2.3", "4O1.5", "12x", "1_5", "--3", "3-4", "~12"]),
    separator=st.sampled_from(",;\t "),
    title=st.sampled_from(TITLES),
)
def test_a_typo_names_its_line(tmp_path_factory, row, column, typo, separator, title):
    cells = np.column_stack([X, Y]).astype(str)
    cells[row, column] = typo
    title = title.format(separator)
    path = tmp_path_factory.getbasetemp() / "typo.csv"
    path.write_text(title + "\n".join(map(separator.join, [["x", "y"], *cells])))
    with pytest.raises(InputError, match=f"line {title.count(chr(10)) + row + 2}: "):
        read_spectrum(path)


@seeded
@given(st.text('0123456789.,;-e \t\n"#xy|', max_size=200) | st.binary(max_size=60).map(bytes.hex))
def test_any_text_is_read_or_refused_cleanly(tmp_path_factory, noise):
    path = tmp_path_factory.getbasetemp() / "noise.txt"
    for text in (noise, noise + "\n" + rows(), rows() + noise):
        path.write_text(text)
        try:
            spectrum = read_spectrum(path)
        except InputError as error:
            assert "damaged" not in str(error)  # That is how a stray exception would be reported.
        else:
            assert np.isfinite(spectrum.y).all()


@seeded
@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("\u202f", ","), ("'", "."), ("", ",")]),
)
def test_grouped_thousands(cents, marks):
    written = [f"{c / 100:,.2f}".translate(dict(zip(b",.", marks, strict=True))) for c in cents]
    assert_array_equal(to_numbers(written, ""), np.array(cents) / 100)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1.5D+03", 1500),
        ("−2.5", -2.5),
        ("\uff11\uff12\uff0e\uff15", 12.5),
        ("5.", 5),
        (".5", 0.5),
        ("1,234,567", 1234567),
    ]
    + [(blank, np.nan) for blank in ("", " ", "NA", "#N/A", "#DIV/0!", "--", "INDEF", "1.#QNAN")],
)
def test_cells(cell, value):
    assert_array_equal(to_numbers([cell], "."), [value])


def test_a_comma_that_may_be_either_mark_is_not_guessed(saved):
    path = saved("x\ty\n" + "".join(f"{i}\t{i + 1},250\n" for i in range(9)))
    with pytest.raises(InputError, match=r"line 2: '1,250'.*--decimal"):
        read_spectrum(path)
    assert read_spectrum(path, decimal=",").y[0] == 1.25
    assert read_spectrum(path, decimal=".").y[0] == 1250
    with pytest.raises(CellError):
        to_numbers(["1.5", "2,5", "1,250"], "")


def test_points_are_thousands_where_commas_are_decimals(saved):
    path = saved("x;y\n" + "".join(f"{i},5;{i + 1}.250\n" for i in range(9)))
    assert_array_equal(read_spectrum(path).y, 1250 + 1000 * np.arange(9))


def test_one_column_with_decimal_commas(saved):
    assert_array_equal(read_table(saved("z\n0,5\n1,05\n2\n0,75\n"))["z"], [0.5, 1.05, 2, 0.75])


TABS, SPACES = rows("{}\t{}\n"), rows("{} {}\n")
LAYOUTS = {
    "no header": rows(),
    "y first, unnamed": rows(x=Y, y=X),
    "unfamiliar names": "foo,bar\n" + rows(),
    "descending": "x,y\n" + rows(x=X[::-1], y=Y[::-1]),
    "sorted by y": "x,y\n" + rows(x=X[np.argsort(Y)], y=np.sort(Y)),
    "row numbers": ",wavelength,flux\n"
    + "".join(f"{i},{r}\n" for i, r in enumerate(rows().split())),
    "R": '"wavelength" "flux"\n'
    + "".join(f'"{i}" {r}\n' for i, r in enumerate(SPACES.splitlines())),
    "trailing separators": "x,y\n" + rows("{},{},\n"),
    "header with trailing separators": "x,y,,\n" + rows(),
    "notes beside the first rows": "x,y,,Sample:,Si\n" + rows().replace("\n", ",,Laser:,532\n", 3),
    "notes in columns": "a,b,,Sample:,Si\n" + rows("{},{},,,\n").replace(",,,", ",,Laser:,532", 2),
    "first rows shorter": "x,y,w\n" + rows("{},{},1\n").replace(",1\n", "\n", 4),
    "a title that looks like names": "Intensity data\n" + SPACES + "30 rows exported\n",
    "a setting with a decimal comma": "Gain\t2,5\n" + rows("{:.3f}\t{:.3f}\n"),
    "aligned by tabs": "x\ty\n" + TABS.replace("5\t", "5\t\t"),
    "header in a comment": "# flux wavelength\n" + rows(x=Y, y=X),
    "remarks": "x y\n" + rows("{} {}  # as it came\n"),
    "markdown": "| x | y |\n|---|--:|\n" + rows("| {} | {} |\n"),
    "IPAC": "\\fixlen = T\n| flux | wave |\n|double|double|\n| Jy | um |\n"
    + rows(" {} {}\n", Y, X),
    "numbered names": "#   1 FLUX  total\n#   2 WAVE  centre\n" + rows("{} {}\n", Y, X),
    "two header rows": "Run A,Run A\nx,y\n" + rows(),
    "files joined": "x,y\n" + rows(x=X[:9], y=Y[:9]) + "x,y\n" + rows(x=X[9:], y=Y[9:]),
    "count above": "Spectrum 1\n30\n" + SPACES,
    "summary below": "x,y\n" + rows() + "mean,1000.5\n",
    "along rows": "\n".join(" ".join(map(str, line)) for line in (X, Y)),
    "along named rows": "\n".join(",".join(map(str, line)) for line in (["y", *Y], ["x", *X])),
    "title with one number a word": "Measured 2021 3 4 at 12 30\n" + SPACES,
    "settings in comments": "#Acq. time (s)=\t10\n#AxisUnit[0]=\tCnt\n#AxisUnit[1]=\t1/cm\n" + TABS,
    "settings around": "TITLE\t\nXUNITS\t1/CM\nFIRSTX\t400\nNPOINTS\t30\nXYDATA\n"
    + TABS
    + "\n##### Extended Information\n[Comments]\nAccumulation\t16\nGain\t2\n",
    "begin and end marks": "Pixels: 30\n>>>>>Begin Spectral Data<<<<<\n" + TABS + ">>>>>End<<<<<\n",
    "starred header, constant column": '*RAS_DATA_START\n*SPEED "4.0"\n*RAS_INT_START\n'
    + rows("{} {} 1.0000\n")
    + "*RAS_INT_END\n*RAS_DATA_END\n",
    "double hashes": "##NAMES=Quartz\n##LOCALITY=Linopolis, Brazil\n"
    + rows("{}, {}\n")
    + "##END=\n",
    "unit for a name": "Created as New Dataset,Sample 1\ncm-1,%T\n" + rows(),
    "settings below": rows() + "\n\nExposure Time (secs):,0.5\nTemperature (C):,-60\n",
    "no final line end": "x,y\n" + rows().strip() + "\x1a",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(saved, layout):
    assert_whole(read_spectrum(saved(LAYOUTS[layout])))


@pytest.mark.parametrize(
    ("header", "units"),
    [
        ("Wavelength (µm)\tFlux [mJy]\n", ("µm", "mJy")),
        ("Energy / eV\tcounts\n", ("eV", "")),
        ("wavelength_nm\tI/a.u.\n", ("nm", "a.u.")),
        ("# shift (cm-1) signal (V)\n", ("cm-1", "V")),
        ("X-Axis\tSpec.Data 1\nrel. 1/cm\tCCD cts\n", ("rel. 1/cm", "CCD cts")),
        ("Dimension 1 name=Binding Energy [eV]\n\n[Data 1]\n", ("eV", "")),
        ("# %ECSV 1.0\n# - {name: x, unit: nm, datatype: float64}\nx\ty\n", ("nm", "")),
    ],
)
def test_units(saved, header, units):
    spectrum = read_spectrum(saved(header + TABS, "cp1252"))
    assert_whole(spectrum)
    assert (spectrum.x_unit, spectrum.y_unit) == units


@pytest.mark.parametrize("blank", ["", "NaN", "n/a", "#N/A"])
@pytest.mark.parametrize("row", [0, 11, 29])
@pytest.mark.parametrize("column", [0, 1])
def test_blank_cells_are_left_out_and_counted(saved, blank, row, column):
    cells = np.column_stack([X, Y]).astype(str)
    cells[row, column] = blank
    spectrum = read_spectrum(saved("x,y\n" + rows(x=cells[:, 0], y=cells[:, 1])))
    assert_array_equal(spectrum.y, np.delete(Y, row))
    assert "Left out 1 of 30 points" in spectrum.notes[-1]


@pytest.mark.parametrize(
    "between", ["\n", "Scan 2\n", "x,y\n", "\nRegion,2\nx,y\n", "# Region: 2\n# Columns: x y\n"]
)
def test_a_second_scan_is_its_own_block(saved, between):
    path = saved("# Region: 1\n# Columns: x y\n" + rows(y=Y + 1) + between + rows())
    with pytest.raises(InputError, match=r"--block: 0 \(lines 3 to 32\), 1 "):
        read_spectrum(path)
    assert_whole(read_spectrum(path, block=1))


@pytest.mark.parametrize(
    ("line", "spoilt"),
    [
        (0, "abc,1"),
        (9, "abc,1"),
        (9, "lamp changed"),
        (3, "lamp changed\n"),
        (9, "404,5,17,2"),
        (9, "404.5,abc"),
        (29, "414."),
    ],
)
def test_a_spoilt_row_is_never_passed_over(saved, line, spoilt):
    lines = rows().split()
    lines[line] = spoilt
    with pytest.raises(InputError, match=f"line {line + 2}: "):
        read_spectrum(saved("x,y\n" + "\n".join(lines)))


def test_a_table_of_another_width_is_its_own_block(saved):
    path = saved("[Data 1]\n" + SPACES + "\n[Data 2]\n" + rows("{} {} 1 2\n"))
    with pytest.raises(InputError, match=r"0 \(lines 2 to 31\), 1 \(lines 34 to 63\)"):
        read_spectrum(path)
    assert_whole(read_spectrum(path, block=0))


def test_first_rows_of_another_width_are_not_taken_for_titles(saved):
    with pytest.raises(InputError, match="line 1: "):
        read_spectrum(saved(SPACES.replace("\n", " 7\n", 5)))


def test_labels_and_long_ids_survive(saved):
    text = 'id,field,z\n9007199254740993,"deep,\nnorth",0.5\n,Côte\xa0Sud,\n12,"5"" wide",1.5\n'
    table = read_table(saved(text))
    assert table["id"].tolist() == ["9007199254740993", "", "12"]
    assert table["field"].tolist() == ["deep, north", "Côte Sud", '5" wide']
    assert_array_equal(table["z"], [0.5, np.nan, 1.5])


@pytest.mark.parametrize("name", ["%T", "T (%)", "Transmittance"])
def test_transmittance_is_recognised(saved, name):
    assert read_spectrum(saved(f"x,{name}\n" + rows())).transmittance
    assert not read_spectrum(saved("x,T (K)\n" + rows())).transmittance


def test_compressed_text(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(rows().encode()))
    assert_whole(read_spectrum(tmp_path / "a.csv.gz"))


def test_a_sheet_with_notes_offsets_and_numbers_as_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Measured in", 2021])
    sheet = book.create_sheet("Run 1")
    for row in [[], [None, "Calcite"], [None, "Counts", "Shift"], [None, "(cts)", "(cm-1)"]]:
        sheet.append(row)
    for i, (x, y) in enumerate(zip(X, Y / 1000, strict=True)):
        sheet.append([None, f"{y:.5f}".replace(".", ",") if i % 3 else round(y, 3), x])
    book.save(tmp_path / "a.xlsx")
    spectrum = read_spectrum(tmp_path / "a.xlsx")
    assert_array_equal(spectrum.x, X)
    assert_allclose(spectrum.y, Y / 1000, atol=5e-4)
    assert spectrum.x_unit == "cm-1"

    sheet["C9"] = "4o2"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="sheet 'Run 1', line 9: '4o2'"):
        read_spectrum(tmp_path / "a.xlsx")


@pytest.mark.parametrize("space", ["\xa0", "\u202f"])
def test_thousands_may_be_set_off_by_no_break_spaces(tmp_path, space):
    rows = [f"6{space}50{k},5;{k},25" for k in range(8)]
    (tmp_path / "a.csv").write_text("\n".join(["x;y", *rows]), encoding="utf-8")
    assert read_spectrum(tmp_path / "a.csv").x.tolist() == [6500.5 + k for k in range(8)]
