"""Opening a file: what kind it is, and one error for every way that can fail."""

import glob
import gzip
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from unsmear.base.errors import InputError

type FileName = str | os.PathLike[str]

_GZIP = b"\x1f\x8b"
_HDF5, _HDF5_STARTS = b"\x89HDF\r\n", [0, *(512 << k for k in range(8))]  # after a user block
_SIGNATURES = {
    b"SIMPLE  =": "fits",
    b"PAR1": "parquet",
    b"\x93NUMPY": "numpy",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    **{bytes([0x80, protocol]): "pickle" for protocol in range(2, 6)},
}
_CONTROL = re.compile("[\0-\b\x0e-\x1a]")
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]


def matching_files(path: Path) -> list[Path]:
    """The files that a pattern such as part*.hdf5 names, in order. Any other path names itself."""
    path = path.expanduser()
    if path.exists() or glob.escape(str(path)) == str(path):
        return [path]
    if not (found := sorted(glob.glob(str(path), recursive=True))):  # noqa: PTH207
        raise InputError(f"No file matches {path}.")
    return list(map(Path, found))


def file_kind(path: Path) -> str:
    """The kind of file, from its first bytes: instruments and people choose suffixes freely."""
    with reading(path), open_bytes(path) as file:
        start = file.read(max(_HDF5_STARTS) + len(_HDF5))
    if not start:
        raise InputError(f"{path} is empty.")
    if any(start.startswith(_HDF5, place) for place in _HDF5_STARTS):
        return "hdf5"
    kind = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), "text")
    if kind == "pickle":
        raise pickle_refusal(path)
    return "numpy" if kind == "workbook" and path.suffix.lower() == ".npz" else kind


def pickle_refusal(source: object) -> InputError:
    return InputError(
        f"{source} holds pickled objects. Pickles can run code and are never loaded; save the data "
        "as plain arrays, in .hdf5, FITS, Parquet or text."
    )


def read_text(path: Path, most_bytes: int = -1) -> str:
    """The file's text, with every line ending in a line feed."""
    from charset_normalizer import from_bytes

    with reading(path), open_bytes(path) as file:
        # Tables of numbers look like no language, so no reading is rejected as too odd.
        found = from_bytes(
            file.read(most_bytes),
            cp_isolation=_ENCODINGS,
            threshold=100,
            preemptive_behaviour=False,
        )
    text = str(found.best()).rstrip("\0\x1a")
    if len(_CONTROL.findall(start := text[:10_000])) > 4 + len(start) / 50:
        raise InputError(
            f"{path} is a binary file in a format that unsmear does not read. Export it as text, "
            "xlsx, FITS, HDF5, Parquet or JCAMP-DX."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", " ")  # Fixed-width exports pad with NUL.


def line_count(path: Path) -> int:
    """Without holding the file in memory."""
    with reading(path), open_bytes(path) as file:
        return sum(piece.count(b"\n") for piece in iter(lambda: file.read(1 << 20), b""))


def describe_file(path: Path) -> dict[str, Any]:
    with reading(path), path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return {"name": str(path), "bytes": path.stat().st_size, "sha256": digest}


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Report whatever a library raises on a missing or damaged file as an `InputError`."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{source} does not exist.") from error
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot open {source}: {error.strerror}.") from error
    except Exception as error:  # The libraries share no narrower base class.
        raise InputError(f"{source} is cut short or damaged: {error}") from error


def optional_library(module: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        raise InputError(f"Reading {purpose} needs {package}: pip install {package}") from error


def open_bytes(path: Path) -> BufferedIOBase:
    """The file's content, through gzip if it is compressed."""
    with path.open("rb") as file:
        compressed = file.read(2) == _GZIP
    return gzip.open(path) if compressed else path.open("rb")
