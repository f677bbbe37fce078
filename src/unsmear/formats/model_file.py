"""A line model written in TOML."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from unsmear.base.errors import InputError
from unsmear.formats.files import FileName, read_text, reading
from unsmear.formats.spectra import read_spectrum
from unsmear.lines.model import LineModel, Shape
from unsmear.lines.priors import LogUniform, as_prior, bounds
from unsmear.lines.shapes import Profile

_KEYS = [field.name for field in fields(LineModel) if field.name != "scales"]


def read_model(path: FileName) -> LineModel:
    """A `LineModel` from TOML, with its fields as keys. `{log = [low, high]}` is a `LogUniform`."""
    path = Path(path).expanduser()
    with reading(path):
        stated = {key.lower(): value for key, value in _parsed(path).items()}
        for key, value in stated.items():
            if key not in _KEYS:
                raise InputError(f"There is no setting {key!r}. Choose from {', '.join(_KEYS)}.")
            if isinstance(value, dict):
                stated[key] = _log_uniform(key, value)
        if "shape" in stated:
            stated["shape"] = read_shape(str(stated["shape"]), path.parent)
        return LineModel(**stated)


def read_shape(name: str, folder: Path = Path()) -> Any:
    """A shape's name as it is, or the profile tabulated in the file of that name."""
    if name in get_args(Shape):
        return name
    if not (folder / name).is_file():
        raise InputError(f"shape is one of {', '.join(get_args(Shape))} or a file, not {name!r}.")
    table = read_spectrum(folder / name)
    return Profile(table.x, table.y)


def _parsed(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        example = 'Write each setting as in shape = "voigt" or fwhm = [0.1, 2].'
        raise InputError(f"{path} is not TOML: {error}. {example}") from None


def _log_uniform(key: str, table: dict[str, Any]) -> LogUniform:
    if list(table) != ["log"]:
        raise InputError(f"The only table that {key} takes is {{log = [low, high]}}.")
    return LogUniform(*bounds(as_prior(key, table["log"])))
