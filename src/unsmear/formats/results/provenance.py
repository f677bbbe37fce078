"""How a result came about: the version, the settings, the inputs and a way to repeat it."""

import hashlib
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

_LISTED_VALUES = 101
_HASHED_ROWS = 4096


@dataclass(frozen=True)
class Call:
    """The call that made a fit, with the data as its first argument.

    The command line adds its `command`, and the `inputs` that `describe_file` gives.
    """

    function: str = ""
    given: Mapping[str, Any] = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)
    command: str = ""
    inputs: tuple[dict[str, Any], ...] = ()

    @classmethod
    def of(cls, function: Any, *args: Any, **kwargs: Any) -> Call:
        signature = inspect.signature(function)
        defaults = {name: one.default for name, one in list(signature.parameters.items())[1:]}
        given = signature.bind(*args, **kwargs).arguments
        # Where the work ran changes no result, and a cluster's address is no one else's business.
        for settings in (given, defaults):
            settings.pop("scheduler", None)
        return cls(function.__name__, given, defaults)

    def provenance(self, data: object, seed: int) -> dict[str, Any]:
        given = {**self.given, "seed": seed}
        settings = {name: given.get(name, default) for name, default in self.defaults.items()}
        first, *keywords = given
        words = [first, *(f"{name}={_source(given[name]) or name}" for name in keywords)]
        python = f"unsmear.{self.function}({', '.join(words)})" if self.function else ""
        return {
            "version": version("unsmear"),
            "command": self.command or python,
            "seed": int(seed),
            "settings": plain(settings),
            "inputs": list(self.inputs),
            "data_sha256": checksum(data),
        }


def plain(value: Any) -> Any:
    """A setting as JSON. Data, and whatever else is too bulky, leave only their checksum."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {name: plain(one) for name, one in value.items()}
    if callable(value):
        return {"type": "function", "name": getattr(value, "__name__", type(value).__name__)}
    if is_dataclass(value):
        shown = {one.name: getattr(value, one.name) for one in fields(value) if one.repr}
        return {"type": type(value).__name__, **plain(shown)}
    array = np.asarray(value)
    if array.dtype == object:
        return {"type": type(value).__name__, "sha256": checksum(value)}
    if array.size <= _LISTED_VALUES:
        return array.tolist()
    return {"type": f"{array.size:,} values", "sha256": checksum(array)}


def _source(value: Any) -> str | None:
    """Python for a setting; None if it is too bulky, and a variable's name must stand for it."""
    if value is None or isinstance(value, str | int | float | np.number):
        return repr(value.item() if isinstance(value, np.generic) else value)
    if is_dataclass(value):
        stated = {
            one.name: _source(getattr(value, one.name))
            for one in fields(value)
            if not np.array_equal(np.array(getattr(value, one.name), object), one.default)  # type: ignore[arg-type]
        }
        words = ", ".join(f"{name}={text}" for name, text in stated.items())
        return None if None in stated.values() else f"unsmear.{type(value).__name__}({words})"
    if isinstance(value, tuple | list) and len(value) <= 12:
        return repr(plain(value))
    return None


def checksum(data: object) -> str:
    """SHA-256 of every array that `data` holds, as it was read."""
    digest = hashlib.sha256()
    for array in _arrays(data):
        for start in range(0, len(array), _HASHED_ROWS):  # A catalog may be mapped from disk.
            rows = array[start : start + _HASHED_ROWS]
            digest.update((rows.astype(str) if rows.dtype == object else rows).tobytes())
    return digest.hexdigest()


def _arrays(value: object) -> Iterator[np.ndarray[Any, Any]]:
    if isinstance(value, np.ndarray):
        yield np.atleast_1d(value)
    elif isinstance(value, list | tuple):
        for one in value:
            yield from _arrays(one)
    elif hasattr(value, "__dict__"):
        yield from _arrays([one for name, one in vars(value).items() if name[0] != "_"])
