"""Tables from npy and npz files. Nothing here unpickles."""

from pathlib import Path

import numpy as np

from unsmear.formats.columns import Column, Table
from unsmear.formats.files import pickle_refusal


def numpy_tables(path: Path) -> list[Table]:
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        arrays = {"values": stored} if isinstance(stored, np.ndarray) else dict(stored)
    except ValueError as error:
        if "object" in str(error).lower():
            raise pickle_refusal(path) from error
        raise
    columns: dict[str, Column] = {}
    for name, array in arrays.items():
        if array.ndim:
            columns |= {field: array[field] for field in array.dtype.names or ()} or {name: array}
    return [Table(str(path), columns)] if columns else []
